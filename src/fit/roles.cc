#include "fit/roles.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "infer/inputs.h"
#include "spec/columns.h"
#include "spec/directions.h"

namespace rankstream::fitting {
namespace {

// Such a row would drag every answer down. A truly large one has a large target too.
void refuse_wild_exposure(const Dataset::Contents& data, const RowList& rows, std::size_t column) {
  if (std::ranges::count(data.kept, column) > 0) return;
  std::vector<double> exposures;
  for (const std::size_t row : rows) exposures.push_back(data.table.at(row, column));
  const auto usual = exposures.begin() + (std::ssize(exposures) - 1) * 95 / 100;
  std::ranges::nth_element(exposures, usual);
  const spec::TargetColumns targets = data.target_columns();
  std::array<double, 2> exposed{};
  std::array<double, 2> observed{};
  std::size_t first = absent;
  for (const std::size_t row : rows) {
    const double exposure = data.table.at(row, column);
    const std::size_t wild = exposure > 100 * *usual ? 1 : 0;
    if (std::isnan(targets.number(row, 0))) continue;
    exposed.at(wild) += exposure;
    observed.at(wild) += std::abs(targets.number(row, 0));
    if (wild == 1) first = std::min(first, row);
  }
  if (exposed[1] > exposed[0] / 50 && 20 * observed[1] * exposed[0] < observed[0] * exposed[1])
    refuse(
        "{}: the exposure is {}, but nearly all others are at most {}, and its target is no "
        "larger. Correct it, or give the column to `keep` if it is true.",
        data.table.place(first, column), data.table.at(first, column), *usual);
}

void settle_positive(const Dataset::Contents& data, const std::string& label,
                     spec::Target& target) {
  const spec::TargetColumns columns = data.target_columns();
  if (target.classes.size() != 2) {
    refuse("{}: `positive` names one of two classes, but this target {}. Leave it out.",
           columns.name(0),
           target.classes.empty() ? "has none" : fmt::format("has {}", target.classes.size()));
  }
  target.positive = spec::LevelFinder(target.output_names()).find(label);
  if (target.positive == absent) {
    refuse("{}: `positive` is {}, which is no class. Give {} or {}.", columns.name(0),
           in_quotes(label), in_quotes(target.classes[0].text), in_quotes(target.classes[1].text));
  }
}

}  // namespace

std::size_t one_column(const Dataset::Contents& data, const std::string& name,
                       const Message& option) {
  const std::vector<std::size_t> found = spec::find_columns(data.table, name, option);
  if (found.size() != 1 || found[0] == absent)
    refuse("{} names {} columns with values. Give one.", option,
           found.size() > 1 ? found.size() : 0);
  spec::require_no_target(data, found[0], option);
  infer::require_listed(data.table, found[0]);
  return found[0];
}

void settle_exposure(const Dataset::Contents& data, const FitOptions& options, RowList& rows,
                     spec::DataSpec& spec, Warnings& warnings) {
  if (!options.exposure) return;
  const table::Table& table = data.table;
  const std::size_t column = spec.exposure = one_column(data, *options.exposure, "`exposure`");
  spec::require_numeric_input(data, column, "`exposure`");
  if (table.columns[column].kind == table::Kind::date)
    refuse("{}, {}: holds dates, but `exposure` needs amounts, such as years insured.",
           table.source, table.column_name(column));
  const spec::TargetColumns targets = data.target_columns();
  spec::require_numbers(targets);
  Occurrences empty;
  std::erase_if(rows, [&](std::size_t row) {
    if (spec::checked_exposure(table, row, column) > 0) return false;
    for (std::size_t k = 0; k < targets.columns.size(); ++k) {
      if (std::abs(targets.number(row, k)) > 0)
        refuse(
            "{}: the exposure is 0, but the target is {}. Nothing can happen without exposure, so "
            "correct one of them, or drop the row.",
            table.place(row, column), targets.number(row, k));
    }
    empty.add(row);
    return true;
  });
  if (rows.empty())
    refuse("{}, {}: every exposure is 0. Name another column with `exposure`.", table.source,
           table.column_name(column));
  refuse_wild_exposure(data, rows, column);
  if (empty.count > 0)
    warnings.add("{}: skipped {} with an exposure of 0, the first on {}.", table.source,
                 counted(empty.count, "row"), table.row_name(empty.first));
}

std::optional<Task> task_for(const FitOptions& options) {
  if (!options.loss && !options.exposure)
    return options.positive ? options.task.value_or(Task::classify) : options.task;
  if (options.task.value_or(Task::regress) != Task::regress)
    refuse("{} is for numbers, but `task` is {}. Leave one of them out.",
           Message(options.loss ? "`loss`" : "`exposure`"), name_of(*options.task));
  return Task::regress;
}

void settle_directions(const Dataset::Contents& data, const FitOptions& options,
                       spec::DataSpec& spec) {
  if (options.positive) settle_positive(data, *options.positive, spec.target);
  spec::settle_directions(data, options.increasing, options.decreasing, spec);
}

}  // namespace rankstream::fitting
