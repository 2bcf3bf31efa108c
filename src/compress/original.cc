#include "compress/original.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/dense.h"
#include "model/model_file.h"
#include "model/query.h"
#include "spec/summary.h"

namespace rankstream::compressing {

Original original_of(const model::Model& model) {
  model.require_described();
  const auto answer = [&model](const Question& question, ThreadPool& pool) {
    const encode::TableCoder coder(question.table, model.spec, model.encoder,
                                   in_order(question.table));
    Matrix answers{question.table.rows(), model.outputs()};
    in_blocks({0, answers.rows}, model::run_rows(answers.columns), [&](Rows run) {
      std::ranges::copy(
          model::evaluate(model, coder, rows_in({run.first, run.count}), {}, pool).values,
          &answers(run.first, 0));
    });
    return answers;
  };
  return {model.spec, answer, model::saved_bytes(model), &model};
}

RealRows ask_about(const Original& original, const Table& data,
                   const std::vector<std::size_t>& columns, RowList places, ThreadPool& pool) {
  Question question{input_table(data, original.spec, columns, places)};
  for (std::size_t i = 0; i < places.size() && original.model == nullptr && !data.sparse; ++i)
    question.donors.insert(question.donors.end(), columns.size(), places[i]);
  Matrix answers = original.answer(question, pool);
  const Task task = original.spec.target.task;
  for (std::size_t i = 0; i < answers.rows; ++i) {
    const std::span<const double> row = linalg::row(answers, i);
    const auto is_odd = [&](double x) {
      if (std::isnan(x)) return true;
      return task == Task::regress ? std::abs(x) >= spec::largest_input : x < 0 || x > 1.001;
    };
    if (const auto odd = std::ranges::find_if(row, is_odd); odd != row.end())
      refuse("{}, {}: the original answers {}, but must give {}. Mend it, or leave such rows out.",
             data.source, data.row_name(places[i]),
             std::isnan(*odd) ? "NaN" : fmt::format("{}", *odd),
             task == Task::regress ? "a finite number" : "a probability");
    const double sum = std::reduce(row.begin(), row.end());
    if (task == Task::classify && std::abs(sum - 1) > 0.01)
      refuse(
          "{}, {}: the original's probabilities add up to {:.4g}, not to 1. Mend them, or give "
          "`task=regress`.",
          data.source, data.row_name(places[i]), sum);
  }
  return {std::move(places), std::move(question.table), std::move(answers)};
}

// Sums of floats differ in their last digits from one size of batch to another.
void require_repeatable(const Original& original, const Table& data,
                        const std::vector<std::size_t>& columns, const RealRows& rows,
                        ThreadPool& pool) {
  const std::size_t count = std::min<std::size_t>(rows.places.size() * 2 / 3 + 1, 500);
  const RealRows again = ask_about(
      original, data, columns,
      {rows.places.rend() - static_cast<std::ptrdiff_t>(count), rows.places.rend()}, pool);
  for (std::size_t k = 0; k < rows.answers.columns; ++k) {
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (std::size_t i = 0; i < rows.answers.rows; ++i) {
      lowest = std::min(lowest, rows.answers(i, k));
      highest = std::max(highest, rows.answers(i, k));
    }
    const double range = original.spec.target.task == Task::regress ? highest - lowest : 1;
    const double slack = 1e-4 * range + 1e-6 * std::max(highest, -lowest);
    for (std::size_t i = 0; i < count; ++i) {
      const double first = rows.answers(count - 1 - i, k);
      if (std::abs(again.answers(i, k) - first) > slack)
        refuse(
            "{}, {}: the original answers the same row differently, with {:.7g} and then {:.7g}. "
            "Its answer must depend on the row alone: turn off dropout or sampling, and scale by "
            "fixed constants, not by those of the batch.",
            data.source, data.row_name(again.places[i]), first, again.answers(i, k));
    }
  }
}

}  // namespace rankstream::compressing
