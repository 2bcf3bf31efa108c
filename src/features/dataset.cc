#include "features/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"

namespace rankstream {
namespace features {
namespace {

using Positions = std::vector<std::size_t>;

Positions find_all(const Table& table, const std::vector<std::string>& choices,
                   const Message& option, bool may_be_empty = true) {
  Positions all;
  std::vector<bool> seen(table.columns.size());
  for (const std::string& choice : choices) {
    for (const std::size_t column : find_columns(table, choice, option)) {
      if (column == absent && may_be_empty) continue;
      if (column == absent) {
        refuse("{}: no row has an entry in the column {} of {}. Name another.", table.source,
               in_quotes(choice.substr(choice.starts_with('\0') ? 1 : 0)), option);
      }
      if (!seen[column]) all.push_back(column);
      seen[column] = true;
    }
  }
  return all;
}

void check_view(const ArrayView& view, std::string_view name) {
  const bool null = std::visit([](auto* start) { return start == nullptr; }, view.data);
  if ((null && view.rows > 0 && view.columns > 0) || view.stride < view.columns) {
    refuse("{}: the pointer is null or the stride is less than the columns. Check the view.", name);
  }
}

void take_weights(Dataset::Contents& data, std::size_t column) {
  const table::Column& weights = data.table.columns[column];
  weights.require_usable();
  if (weights.kind != Kind::number) {
    refuse("{}, {}: holds no numbers, so it cannot give the weights.", data.table.source,
           data.table.column_name(column));
  }
  for (std::size_t i = 0; i < data.table.rows(); ++i) {
    data.weights.push_back(data.table.at(i, column));
  }
  check_weights(data, column);
}

void take_notes(Dataset::Contents& data, const Table& table) {
  if (!table.description.empty()) {
    data.notes.push_back(
        fmt::format("{}: {}; {}", table.source, table.description, counted(table.rows(), "row")));
  }
  data.warnings.insert(data.warnings.end(), table.warnings.begin(), table.warnings.end());
}

Table view_table(const std::string& name, ArrayView cells) {
  check_view(cells, name);
  return table::numeric_table(name, cells);
}

}  // namespace

void check_weights(const Dataset::Contents& data, std::optional<std::size_t> column) {
  if (!data.weights.empty() && data.weights.size() != data.table.rows()) {
    refuse("weights: has {} values for {} rows. Give one for each.", data.weights.size(),
           data.table.rows());
  }
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    if (data.weights[i] >= 0 && std::isfinite(data.weights[i])) continue;
    refuse("{}: the weight is {}. Give every row a finite weight of 0 or more.",
           column ? data.table.place(i, *column) : fmt::format("weights, row {}", i + 1),
           std::isnan(data.weights[i]) ? "missing" : fmt::format("{}", data.weights[i]));
  }
}

Roles assign_roles(const Table& table, const ReadOptions& options, bool labelled,
                   bool need_target) {
  if (labelled && !options.targets.empty()) {
    refuse("`labels` and `target` both say where the targets are. Give one of them.");
  }

  Roles roles{find_all(table, options.targets, "`target`", false),
              find_all(table, options.ignore, "`ignore`"), find_all(table, options.keep, "`keep`"),
              find_all(table, options.categorical, "`categorical`")};
  if (options.weights) {
    const Positions found = find_all(table, {*options.weights}, "`weights`", false);
    if (found.size() != 1) refuse("`weights` names {} columns. Give one.", found.size());
    roles.weights = found[0];
    roles.ignored.push_back(found[0]);
  }
  const auto is_ignored = [&](std::size_t j) { return std::ranges::count(roles.ignored, j) > 0; };
  if (const auto both = std::ranges::find_if(roles.targets, is_ignored);
      both != roles.targets.end()) {
    refuse("{}, {}: is the target, so it cannot also be ignored or give the weights.", table.source,
           table.column_name(*both));
  }
  for (std::size_t j = table.columns.size();
       j-- > 0 && roles.targets.empty() && need_target && !labelled;) {
    if (!is_ignored(j)) roles.targets = {j};
  }
  return roles;
}

Dataset assemble(Dataset::Contents data, const Roles& roles) {
  const Table& table = data.table;
  if (data.labels && data.labels->rows() != table.rows()) {
    refuse("{}: has {}, but {} has {}. Give one label for each row, and check both for a header.",
           data.labels->source, counted(data.labels->rows(), "row"), table.source, table.rows());
  }
  take_notes(data, table);
  if (data.labels) take_notes(data, *data.labels);

  Schema& schema = data.schema;
  schema.named = table.named;
  schema.numbered = table.numbered;
  schema.places = table.places;
  schema.targets = roles.targets;
  std::vector<bool> is_input(table.columns.size(), true);
  for (const std::size_t column : roles.targets) is_input[column] = false;
  for (const std::size_t column : roles.ignored) is_input[column] = false;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const table::Column& column = table.columns[j];
    schema.fields.push_back({.name = column.name, .kind = column.kind, .literal = column.literal});
    if (is_input[j]) schema.inputs.push_back(j);
  }
  const TargetColumns targets = target_columns(data, roles.targets);
  for (const std::size_t column : targets.columns) {
    schema.target_names.push_back(targets.table->columns[column].name);
    schema.target_kind = targets.table->columns[column].kind;
    schema.literal_target = targets.table->columns[column].literal;
  }
  data.kept = roles.kept;
  data.kept.insert(data.kept.end(), roles.categorical.begin(), roles.categorical.end());
  if (roles.weights) take_weights(data, *roles.weights);
  return Dataset(std::make_shared<const Dataset::Contents>(std::move(data)));
}

TargetColumns target_columns(const Dataset::Contents& data, const Positions& in_table) {
  if (!data.labels) return {&data.table, in_table};
  Positions all(data.labels->columns.size());
  std::iota(all.begin(), all.end(), 0);
  // pandas writes its index as a first column without a name.
  if (data.labels->named && all.size() > 1 && data.labels->columns[0].name.empty()) {
    all.erase(all.begin());
  }
  return {&*data.labels, all};
}

Dataset from_tables(Table table, std::optional<Table> labels, const ReadOptions& options,
                    std::span<const double> weights) {
  Dataset::Contents data{.table = std::move(table),
                         .labels = std::move(labels),
                         .weights = {weights.begin(), weights.end()}};
  check_weights(data);
  const Roles roles = assign_roles(data.table, options, data.labels.has_value(), false);
  for (const std::size_t column : roles.categorical) {
    if (data.table.columns[column].kind == Kind::text) continue;
    refuse("{}, {}: is in `categorical`, but not by its exact name. Give that, or its position.",
           data.table.source, data.table.column_name(column));
  }
  return assemble(std::move(data), roles);
}

Dataset with_every_column(const Dataset& data) {
  const Dataset::Contents& held = data.contents();
  if (held.table.places.empty()) return data;
  Dataset::Contents whole = held;
  whole.table = table::with_every_column(held.table);
  whole.schema = {.spelling = held.schema.spelling, .first_filled = held.schema.first_filled};
  whole.notes = whole.warnings = {};
  whole.reread = {};
  Roles roles;
  for (std::size_t j = 0; j < held.table.columns.size(); ++j) {
    if (!std::ranges::binary_search(held.schema.inputs, j))
      roles.ignored.push_back(held.table.places[j]);
  }
  for (const std::size_t j : held.schema.targets) roles.targets.push_back(held.table.places[j]);
  return assemble(std::move(whole), roles);
}

}  // namespace features

Dataset::Dataset(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Dataset::Dataset(ArrayView features, std::optional<ArrayView> targets,
                 std::span<const double> weights)
    : Dataset(features::from_tables(
          features::view_table("features", features),
          targets ? std::optional(features::view_table("targets", *targets)) : std::nullopt, {},
          weights)) {}

std::size_t Dataset::rows() const { return contents_->table.rows(); }

const std::vector<std::string>& Dataset::notes() const { return contents_->notes; }

const std::vector<std::string>& Dataset::warnings() const { return contents_->warnings; }

}  // namespace rankstream
