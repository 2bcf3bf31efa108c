#include "compress/differences.h"

#include <cmath>
#include <functional>

#include "compress/bound.h"
#include "compress/packer.h"
#include "io/date.h"
#include "linalg/dense.h"

namespace rankstream::compressing {
namespace {

// Those that move the first layer most.
RowList main_inputs(const model::Model& model) {
  constexpr std::size_t most_shown = 5;
  const std::vector<double> squares(model.encoder.numbers.size() + model.encoder.sparse.size(), 1);
  std::vector<double> influence(model.spec.inputs.size());
  model.members[0].predictor->add_influence(model.encoder, squares, 1, influence);
  for (const encode::WordCode& code : model.encoder.words) influence[code.input] = HUGE_VAL;
  RowList inputs = rows_in({0, influence.size()});
  std::ranges::sort(inputs, {}, [&](std::size_t i) { return std::pair(-influence[i], i); });
  inputs.resize(std::min(inputs.size(), most_shown));
  return inputs;
}

std::string cell_text(const Table& table, std::size_t row, std::size_t column) {
  const double cell = table.at(row, column);
  if (std::isnan(cell)) return {};
  switch (table.columns[column].kind) {
    case table::Kind::text:
      return printable(table.columns[column].levels[static_cast<std::size_t>(cell)]);
    case table::Kind::date: return io::format_date(cell);
    default: return fmt::format("{:.7g}", cell);
  }
}

}  // namespace

void describe_differences(const model::Model& model, const Table& data, const RealRows& rows,
                          ThreadPool& pool, CompressReport& report) {
  constexpr std::size_t most_rows = 10;
  const Predictions answers = answers_for(model, rows, pool);
  const std::vector<double> deviations = deviations_of(rows.answers, answers.values);
  report.rms = root_mean_square(deviations);
  if (!answers.classes.empty()) {
    double same = 0;
    for (std::size_t i = 0; i < answers.rows; ++i)
      same += answers.classes[i] == likeliest(linalg::row(rows.answers, i)) ? 1 : 0;
    report.agreement = same / static_cast<double>(answers.rows);
  }
  const RowList shown = main_inputs(model);
  for (const std::size_t input : shown)
    report.shown_columns.push_back(model.spec.input_name(input));
  RowList order = rows_in({0, answers.rows});
  std::ranges::sort(order, {}, [&](std::size_t i) { return std::pair(-deviations[i], i); });
  const spec::Target& target = model.spec.target;
  for (const std::size_t i : std::span(order).first(std::min(order.size(), most_rows))) {
    const double* own = &answers.values[i * answers.columns];
    std::size_t k = 0;
    while (std::abs(own[k] - rows.answers(i, k)) < deviations[i]) ++k;
    if (target.classes.size() == 2) k = target.positive;
    DifferingRow& row = report.worst.emplace_back(
        DifferingRow{rows.places[i], data.row_name(rows.places[i]), target.output_names()[k],
                     rows.answers(i, k), own[k]});
    for (const std::size_t input : shown) row.cells.push_back(cell_text(rows.table, i, input));
  }
}

}  // namespace rankstream::compressing
