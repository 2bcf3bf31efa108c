#include "spec/dataset.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>

#include "core/pages.h"
#include "core/text.h"
#include "spec/placement.h"
#include "table/read_table.h"

namespace rankstream {

namespace spec {
namespace {

void take_notes(Dataset::Contents& data, const Table& table) {
  if (!table.description.empty())
    data.notes.push_back(
        fmt::format("{}: {}; {}", table.source, table.description, counted(table.rows(), "row")));
  data.warnings.insert(data.warnings.end(), table.warnings.begin(), table.warnings.end());
}

Table view_table(const std::string& name, ArrayView view) {
  const bool null = std::visit([](auto* start) { return start == nullptr; }, view.data);
  if ((null && view.rows > 0 && view.columns > 0) || view.stride < view.columns)
    refuse("{}: the pointer is null or the stride is less than the columns. Check the view.", name);
  return table::numeric_table(name, view);
}

void take_weights(Dataset::Contents& data, std::optional<std::size_t> column) {
  const Table& table = data.table;
  if (column) {
    table.columns[*column].require_usable();
    if (table.columns[*column].kind != Kind::number)
      refuse("{}, {}: holds no numbers, so it cannot give the weights.", table.source,
             table.column_name(*column));
    for (std::size_t i = 0; i < table.rows(); ++i) data.weights.push_back(table.at(i, *column));
  }
  if (!data.weights.empty() && data.weights.size() != table.rows())
    refuse("weights: has {} values for {} rows. Give one for each.", data.weights.size(),
           table.rows());
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    if (data.weights[i] >= 0 && std::isfinite(data.weights[i])) continue;
    refuse("{}: the weight is {}. Give every row a finite weight of 0 or more.",
           column ? table.place(i, *column) : fmt::format("weights, row {}", i + 1),
           std::isnan(data.weights[i]) ? "missing" : fmt::format("{}", data.weights[i]));
  }
}

}  // namespace

Dataset assemble(Dataset::Contents data, const std::vector<std::size_t>& targets,
                 const std::vector<std::size_t>& ignored, std::optional<std::size_t> weights) {
  const Table& table = data.table;
  if (data.labels && data.labels->rows() != table.rows()) {
    refuse("{}: has {}, but {} has {}. Give one label for each row, and check both for a header.",
           data.labels->source, counted(data.labels->rows(), "row"), table.source, table.rows());
  }
  take_notes(data, table);
  if (data.labels) take_notes(data, *data.labels);
  take_weights(data, weights);

  DataSpec& spec = data.spec;
  spec.named = table.named;
  spec.numbered = table.numbered;
  spec.places = table.places;
  spec.targets = targets;
  spec.weights = weights.value_or(absent);
  spec.encoding = table.encoding;
  std::vector<bool> is_input(table.columns.size(), true);
  for (const std::size_t column : targets) is_input[column] = false;
  for (const std::size_t column : ignored) is_input[column] = false;
  reserve_huge(spec.fields, table.columns.size());
  spec.inputs.reserve(table.columns.size());
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    spec.fields.push_back({table.columns[j].name, table.columns[j].kind, table.columns[j].reading});
    if (is_input[j]) spec.inputs.push_back(j);
  }
  const TargetColumns columns = data.target_columns();
  for (std::size_t k = 0; k < columns.columns.size(); ++k) {
    spec.target.names.push_back(columns.column(k).name);
    spec.target.kind = columns.column(k).kind;
    spec.target.reading = columns.column(k).reading;
  }
  return Dataset(std::make_shared<const Dataset::Contents>(std::move(data)));
}

Dataset with_every_column(const Dataset& data) {
  const Dataset::Contents& held = data.contents();
  if (held.table.places.empty()) return data;
  Dataset::Contents whole = held;
  whole.table = table::with_every_column(held.table);
  whole.spec.fields = {};
  whole.spec.inputs = whole.kept = {};
  whole.spec.target = {};
  whole.notes = whole.warnings = {};
  whole.reread = {};
  std::vector<std::size_t> targets;
  std::vector<std::size_t> ignored;
  for (std::size_t j = 0; j < held.table.columns.size(); ++j) {
    if (!std::ranges::binary_search(held.spec.inputs, j)) ignored.push_back(held.table.places[j]);
  }
  targets.reserve(held.spec.targets.size());
  for (const std::size_t j : held.spec.targets) targets.push_back(held.table.places[j]);
  return assemble(std::move(whole), targets, ignored);
}

Source open_source(const std::filesystem::path& path, const ReadOptions& options, std::size_t room,
                   const Communicator& processes) {
  Source source{.rows = table::open_table(path, room), .room = room};
  if (options.labels)
    source.labels = table::open_table(*options.labels, side_room(options.memory_limit, processes));
  return source;
}

Dataset::Contents read_source(const Source& source, table::Request request,
                              const table::ColumnRule& for_labels,
                              std::optional<std::size_t> memory_limit, Communicator& processes) {
  request.room = source.room.value_or(unlimited);
  request.parts = processes.count();
  request.part = processes.number();
  Dataset::Contents data{.table = source.rows(request),
                         .weights = source.weights,
                         .from_file = source.room.has_value(),
                         .memory_limit = memory_limit};
  require_same_shape(data.table, processes);
  if (!source.labels) return data;

  // The flags that describe a file's layout are meant for the data, not for its labels.
  request.dialect = {.decimal = request.dialect.decimal, .missing = request.dialect.missing};
  request.names = request.target_names = {};
  request.widths = {};
  request.answered = false;
  if (source.room) request.room = side_room(memory_limit, processes);
  request.rules = [&](const Table& table) { return std::vector(table.columns.size(), for_labels); };
  const Table& labels = data.labels.emplace(source.labels(request));
  // A column of words does not show whether its first is a name. The number of rows does.
  if (!labels.lines.empty() &&
      labels.rows() + (labels.named ? 1 : 0) == data.table.rows() + (labels.named ? 0 : 1)) {
    request.dialect.header = !labels.named;
    data.labels = source.labels(request);
  }
  require_same_shape(*data.labels, processes);
  return data;
}

}  // namespace spec

spec::TargetColumns Dataset::Contents::target_columns(
    const std::vector<std::size_t>& in_table) const {
  if (!labels) return {&table, in_table, weights, &table};
  // pandas writes its index as a first column without a name.
  const std::size_t index =
      labels->named && labels->columns.size() > 1 && labels->columns[0].name.empty() ? 1 : 0;
  const RowList all = rows_in({index, labels->columns.size() - index});
  return {&*labels, {all.begin(), all.end()}, weights, &table};
}

Dataset::Dataset(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Dataset::Dataset(ArrayView features, std::optional<ArrayView> targets,
                 std::span<const double> weights)
    : Dataset(spec::assemble(
          {.table = spec::view_table("features", features),
           .labels = targets ? std::optional(spec::view_table("targets", *targets)) : std::nullopt,
           .weights = {weights.begin(), weights.end()}},
          {})) {}

std::size_t Dataset::rows() const { return contents_->table.rows(); }
const std::vector<std::string>& Dataset::notes() const { return contents_->notes; }
const std::vector<std::string>& Dataset::warnings() const { return contents_->warnings; }

}  // namespace rankstream
