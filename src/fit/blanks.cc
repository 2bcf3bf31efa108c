#include "fit/blanks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "explain/probe.h"
#include "linalg/dense.h"

namespace rankstream::fitting {
namespace {

// A level, or `absent` if a gap does best as it is.
std::size_t stand_in_for(const model::Model& model, const encode::CategoryCode& code) {
  explaining::Probe probe(model);
  const std::size_t rows = probe.background().rows;
  std::map<std::size_t, double> shares;
  std::map<std::size_t, double> cells{{absent, NAN}};
  for (std::size_t i = 0; i < rows; ++i) {
    const auto level = static_cast<std::size_t>(model.background.cells(i, code.input));
    shares[level] += 1 / static_cast<double>(rows);
    cells[level] = probe.background()(i, code.input);
  }
  std::map<std::size_t, std::vector<double>> answers;
  std::vector<double> mean(rows * model.outputs());
  for (const auto& [level, cell] : cells) {
    answers[level] = probe.answers_with(code.input, cell).values;
    linalg::mix(1, mean, shares[level], answers[level]);
  }
  std::size_t best = absent;
  for (const auto& [level, own] : answers) {
    if (level < code.listed() &&
        linalg::distance(own, mean) < linalg::distance(answers[best], mean))
      best = level;
  }
  return best;
}

void choose_stand_ins(std::span<const std::size_t> inputs, ThreadPool& pool, model::Model& model) {
  std::vector<encode::CategoryCode*> codes;
  for (encode::CategoryCode& code : model.encoder.categories) {
    if (!code.levels.empty() && !code.gaps && code.gap_level == absent &&
        std::ranges::count(inputs, code.input) > 0)
      codes.push_back(&code);
  }
  std::vector<std::size_t> levels(codes.size());
  pool.run(codes.size(), [&](std::size_t k) { levels[k] = stand_in_for(model, *codes[k]); });
  for (std::size_t k = 0; k < codes.size(); ++k) codes[k]->gap_level = levels[k];
}

// For each output, by how much a gap moves the background's answers, as a root mean square.
std::vector<double> errors_of_blank(const model::Model& model, std::size_t input) {
  explaining::Probe probe(model);
  const Predictions whole = probe.answers_with(absent, 0);
  const Predictions blank = probe.answers_with(input, NAN);
  std::vector<double> errors(whole.columns);
  for (std::size_t i = 0; i < whole.values.size(); ++i)
    errors[i % errors.size()] +=
        std::pow(blank.values[i] - whole.values[i], 2) / static_cast<double>(whole.rows);
  for (double& error : errors) error = std::sqrt(error);
  return errors;
}

}  // namespace

void prepare_for_blanks(std::span<const std::size_t> inputs, ThreadPool& pool,
                        model::Model& model) {
  if (model.background.cells.rows == 0) return;
  choose_stand_ins(inputs, pool, model);
  if (model.spec.target.task != Task::regress) return;
  std::vector<model::Coverage::Blank>& blanks = model.coverage.blanks;
  for (const std::size_t input : inputs) {
    const auto is_learned = [&](const auto& code) { return code.input == input && code.gaps; };
    if (std::ranges::none_of(model.encoder.numbers, is_learned) &&
        std::ranges::none_of(model.encoder.categories, is_learned))
      blanks.push_back({input});
  }
  pool.run(blanks.size(),
           [&](std::size_t k) { blanks[k].errors = errors_of_blank(model, blanks[k].input); });
}

}  // namespace rankstream::fitting
