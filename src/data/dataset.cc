#include "data/dataset.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "data/placement.h"
#include "formats/read_table.h"

namespace rankstream {
namespace data {
namespace {

using Positions = std::vector<std::size_t>;
using formats::Wish;

struct Roles {
  Positions targets = {};
  Positions ignored = {};
  Positions kept = {};
  Positions categorical = {};
  std::optional<std::size_t> weights = {};
};

Positions find_all(const Table& table, const std::vector<std::string>& choices,
                   std::string_view option) {
  Positions all;
  std::vector<bool> seen(table.columns.size());
  for (const std::string& choice : choices) {
    for (const std::size_t column : find_columns(table, choice, option)) {
      if (!seen[column]) all.push_back(column);
      seen[column] = true;
    }
  }
  return all;
}

// With `need_target`, the last column is the target unless another is named.
Roles assign_roles(const Table& table, const ReadOptions& options, bool need_target) {
  Roles roles{find_all(table, options.targets, "--target"),
              find_all(table, options.ignore, "--ignore"), find_all(table, options.keep, "--keep"),
              find_all(table, options.categorical, "--categorical")};
  if (options.weights) {
    const Positions found = find_columns(table, *options.weights, "--weights");
    if (found.size() != 1) refuse("--weights names {} columns. Give one.", found.size());
    roles.weights = found[0];
    roles.ignored.push_back(found[0]);
  }
  const auto is_ignored = [&](std::size_t j) { return std::ranges::count(roles.ignored, j) > 0; };
  if (const auto both = std::ranges::find_if(roles.targets, is_ignored);
      both != roles.targets.end()) {
    refuse("{}, {}: is the target, so it cannot also be ignored or give the weights.", table.source,
           table.column_name(*both));
  }
  for (std::size_t j = table.columns.size(); j-- > 0 && roles.targets.empty() && need_target;) {
    if (!is_ignored(j)) roles.targets = {j};
  }
  return roles;
}

void check_view(const ArrayView& view, std::string_view name) {
  const bool null = std::visit([](auto* start) { return start == nullptr; }, view.data);
  if ((null && view.rows > 0 && view.columns > 0) || view.stride < view.columns) {
    refuse("{}: the pointer is null or the stride is less than the columns. Check the view.", name);
  }
}

void check_weights(const Dataset::Contents& data, std::optional<std::size_t> column) {
  for (std::size_t i = 0; i < data.weights.size(); ++i) {
    if (data.weights[i] >= 0 && std::isfinite(data.weights[i])) continue;
    refuse("{}: the weight is {}. Give every row a finite weight of 0 or more.",
           column ? data.table.place(i, *column) : fmt::format("weights, row {}", i + 1),
           std::isnan(data.weights[i]) ? "missing" : fmt::format("{}", data.weights[i]));
  }
}

void take_weights(Dataset::Contents& data, std::size_t column) {
  const formats::Column& weights = data.table.columns[column];
  if (!weights.problem.empty()) throw InputError(weights.problem);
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
  if (table.description.empty()) return;
  data.notes.push_back(
      fmt::format("{}: {}; {}", table.source, table.description, counted(table.rows(), "row")));
  data.warnings.insert(data.warnings.end(), table.warnings.begin(), table.warnings.end());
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
  schema.targets = roles.targets;
  std::vector<bool> is_input(table.columns.size(), true);
  for (const std::size_t column : roles.targets) is_input[column] = false;
  for (const std::size_t column : roles.ignored) is_input[column] = false;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    schema.fields.push_back({table.columns[j].name, table.columns[j].kind});
    if (is_input[j]) schema.inputs.push_back(j);
  }
  const TargetColumns targets = target_columns(data, roles.targets);
  for (const std::size_t column : targets.columns) {
    schema.target_names.push_back(targets.table->columns[column].name);
    schema.target_kind = targets.table->columns[column].kind;
  }
  data.kept = roles.kept;
  data.kept.insert(data.kept.end(), roles.categorical.begin(), roles.categorical.end());
  if (roles.weights) take_weights(data, *roles.weights);
  return Dataset(std::make_shared<const Dataset::Contents>(std::move(data)));
}

formats::Request request_for(std::size_t room, const Workers& workers) {
  return {.room = room, .parts = workers.count(), .part = workers.number()};
}

// The flags that describe a file's layout are meant for the data, not for its labels.
Table read_labels(const std::filesystem::path& path, const ReadOptions& options, const Schema* like,
                  std::size_t rows, Workers& workers) {
  const Dialect& dialect = options.dialect;
  formats::Request request = request_for(side_room(options.memory_limit, workers), workers);
  request.dialect = {.decimal = dialect.decimal, .missing = dialect.missing};
  request.wishes = [&](const Table& table) {
    const auto kind = like != nullptr ? std::optional(like->target_kind) : std::nullopt;
    return std::vector<Wish>(table.columns.size(),
                             {.kind = kind, .keep_spellings = true, .must_list = true});
  };
  const formats::Bytes bytes = formats::open_file(path, request.room);
  const auto parse = [&] {
    return formats::parse_table(bytes.clone(), request, formats::source_name(path));
  };
  Table labels = parse();
  // A column of words does not show whether its first is a name. The number of rows does.
  if (!labels.lines.empty() &&
      labels.rows() + (labels.named ? 1 : 0) == rows + (labels.named ? 0 : 1)) {
    request.dialect.header = !labels.named;
    labels = parse();
  }
  require_same_shape(labels, workers);
  return labels;
}

Dataset::Contents read_contents(const std::filesystem::path& path, const formats::Request& request,
                                const ReadOptions& options, Workers& workers) {
  Dataset::Contents data{.table = formats::read_table(path, request),
                         .from_file = true,
                         .memory_limit = options.memory_limit};
  require_same_shape(data.table, workers);
  return data;
}

Table view_table(const std::string& name, ArrayView cells) {
  check_view(cells, name);
  return formats::numeric_table(name, cells);
}

}  // namespace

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
  if (labels && !options.targets.empty()) {
    refuse("--labels and --target both say where the targets are. Give one of them.");
  }
  if (!weights.empty() && weights.size() != table.rows()) {
    refuse("weights: has {} values for {} rows. Give one for each.", weights.size(), table.rows());
  }
  Dataset::Contents data{.table = std::move(table),
                         .labels = std::move(labels),
                         .weights = {weights.begin(), weights.end()}};
  check_weights(data, std::nullopt);
  const Roles roles = assign_roles(data.table, options, false);
  return assemble(std::move(data), roles);
}

Dataset read_like(const std::filesystem::path& path, const Schema& schema,
                  const ReadOptions& options, bool answered, Workers& workers) {
  formats::Request request = request_for(side_room(options.memory_limit, workers), workers);
  request.dialect = options.dialect;
  request.answered = answered;
  if (!request.dialect.missing) request.dialect.missing = schema.spelling.missing;
  for (const Field& field : schema.fields) request.names.push_back(field.name);
  request.widths = {schema.fields.size(), schema.fields.size() - schema.targets.size(),
                    schema.inputs.size()};
  request.wishes = [&](const Table& table) {
    std::vector<Wish> wishes(table.columns.size());
    const Match match = match_columns(schema, table);
    for (std::size_t i = 0; i < match.inputs.size(); ++i) {
      if (match.inputs[i] == absent) continue;
      const Field& field = schema.fields[schema.inputs[i]];
      wishes[match.inputs[i]] = {
          field.kind,    false, schema.spelling.decimal, schema.spelling.date_order,
          field.typical, true};
    }
    for (const std::size_t column : match.targets)
      wishes[column] = {.kind = schema.target_kind,
                        .keep_spellings = true,
                        .decimal = schema.spelling.decimal,
                        .must_list = true};
    return wishes;
  };
  Dataset::Contents data = read_contents(path, request, options, workers);
  Roles roles;
  if (options.labels) {
    data.labels = read_labels(*options.labels, options, &schema, data.table.rows(), workers);
  } else {
    roles.targets = match_columns(schema, data.table).targets;
  }
  return assemble(std::move(data), roles);
}

Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                      Workers& workers) {
  if (options.labels && !options.targets.empty()) {
    refuse("--labels and --target both say where the targets are. Give one of them.");
  }
  formats::Request request =
      request_for(main_room(memory_for(options.memory_limit, workers)), workers);
  request.dialect = options.dialect;
  request.wishes = [&](const Table& table) {
    std::vector<formats::Wish> wishes(table.columns.size());
    const Roles roles = assign_roles(table, options, !options.labels);
    for (const std::size_t column : roles.targets)
      wishes[column] = {.keep_spellings = true, .must_list = true};
    for (const std::size_t column : roles.categorical) wishes[column].kind = Kind::text;
    return wishes;
  };
  Dataset::Contents data = read_contents(path, request, options, workers);
  data.schema.spelling = {.decimal = options.dialect.decimal,
                          .date_order = options.dialect.date_order,
                          .missing = options.dialect.missing};
  const Roles roles = assign_roles(data.table, options, !options.labels);
  for (const std::size_t column : roles.categorical) {
    if (data.table.columns[column].kind == Kind::text) continue;
    refuse("{}: --categorical applies to CSV files only. Save the table as CSV.",
           data.table.source);
  }
  if (options.labels) {
    data.labels = read_labels(*options.labels, options, nullptr, data.table.rows(), workers);
    pin_columns(*data.labels, target_columns(data, {}).columns, workers);
  } else if (data.table.images && options.targets.empty()) {
    refuse("{}: holds images, not a table with a target column. Give their labels with --labels.",
           data.table.source);
  }
  Positions wanted = roles.targets;
  if (roles.weights) wanted.push_back(*roles.weights);
  if (!wanted.empty()) pin_columns(data.table, wanted, workers);
  return assemble(std::move(data), roles);
}

}  // namespace data

Dataset::Dataset(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Dataset::Dataset(ArrayView features, std::optional<ArrayView> targets,
                 std::span<const double> weights)
    : Dataset(data::from_tables(
          data::view_table("features", features),
          targets ? std::optional(data::view_table("targets", *targets)) : std::nullopt, {},
          weights)) {}

std::size_t Dataset::rows() const { return contents_->table.rows(); }

const std::vector<std::string>& Dataset::notes() const { return contents_->notes; }

const std::vector<std::string>& Dataset::warnings() const { return contents_->warnings; }

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  Workers alone;
  return data::read_training(path, options, alone);
}

Dataset read_dataset(const std::filesystem::path& path, const Dataset& training,
                     const ReadOptions& options) {
  Workers alone;
  return data::read_like(path, training.contents().schema, options, false, alone);
}

}  // namespace rankstream
