#include "core/text.h"
#include "data/dataset.h"
#include "data/placement.h"
#include "formats/read_table.h"

namespace rankstream {
namespace data {
namespace {

using formats::Wish;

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

}  // namespace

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
      wishes[match.inputs[i]] = {field.kind,
                                 false,
                                 schema.spelling.decimal,
                                 schema.spelling.date_order,
                                 field.typical,
                                 true,
                                 field.knows};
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
  formats::Request request =
      request_for(main_room(memory_for(options.memory_limit, workers)), workers);
  request.dialect = options.dialect;
  request.wishes = [&](const Table& table) {
    std::vector<formats::Wish> wishes(table.columns.size());
    const Roles roles = assign_roles(table, options, options.labels.has_value(), true);
    for (const std::size_t column : roles.targets)
      wishes[column] = {.keep_spellings = true, .must_list = true};
    for (const std::size_t column : roles.categorical) wishes[column].kind = Kind::text;
    return wishes;
  };
  Dataset::Contents data = read_contents(path, request, options, workers);
  data.schema.spelling = {.decimal = options.dialect.decimal,
                          .date_order = options.dialect.date_order,
                          .missing = options.dialect.missing};
  const Roles roles = assign_roles(data.table, options, options.labels.has_value(), true);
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
  std::vector<std::size_t> wanted = roles.targets;
  if (roles.weights) wanted.push_back(*roles.weights);
  if (!wanted.empty()) pin_columns(data.table, wanted, workers);
  return assemble(std::move(data), roles);
}

}  // namespace data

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
