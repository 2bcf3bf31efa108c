#include <cmath>

#include "core/text.h"
#include "features/dataset.h"
#include "features/placement.h"
#include "table/read_table.h"

namespace rankstream {
namespace features {
namespace {

using table::ColumnHint;

table::Request request_for(std::size_t room, const Communicator& processes) {
  return {.room = room, .parts = processes.count(), .part = processes.number()};
}

// The flags that describe a file's layout are meant for the data, not for its labels.
Table read_labels(const std::filesystem::path& path, const ReadOptions& options, const Schema* like,
                  std::size_t rows, Communicator& processes) {
  const Dialect& dialect = options.dialect;
  table::Request request = request_for(side_room(options.memory_limit, processes), processes);
  request.dialect = {.decimal = dialect.decimal, .missing = dialect.missing};
  request.hints = [&](const Table& table) {
    const auto kind = like != nullptr ? std::optional(like->target_kind) : std::nullopt;
    return std::vector<ColumnHint>(table.columns.size(),
                                   {.kind = kind, .keep_spellings = true, .must_list = true});
  };
  const io::Bytes bytes = io::open_file(path, request.room);
  const auto parse = [&] {
    return table::parse_table(bytes.clone(), request, io::source_name(path));
  };
  Table labels = parse();
  // A column of words does not show whether its first is a name. The number of rows does.
  if (!labels.lines.empty() &&
      labels.rows() + (labels.named ? 1 : 0) == rows + (labels.named ? 0 : 1)) {
    request.dialect.header = !labels.named;
    labels = parse();
  }
  require_same_shape(labels, processes);
  return labels;
}

// The first reading takes 007 for a number and NA for a gap, as the model needs.
void read_copied(io::Bytes bytes, table::Request request, const Table& first,
                 CopiedColumns& copied) {
  for (const std::string& choice : copied.choices) {
    for (const std::size_t column : find_columns(first, choice, "`copy`")) {
      if (column == absent)
        refuse("{}: has no entries in the column {} of `copy`.", first.source, in_quotes(choice));
      copied.columns.push_back(column);
    }
  }
  copied.table = first;
  if (first.lines.empty() || first.sparse) return;
  request.dialect.header = first.named;
  request.dialect.missing.emplace();
  request.hints = [&](const Table& table) {
    std::vector<ColumnHint> hints(table.columns.size());
    for (const std::size_t column : copied.columns)
      hints.at(column) = {.kind = Kind::text, .must_list = true};
    return hints;
  };
  copied.table = table::parse_table(std::move(bytes), request, first.source);
  if (copied.table.rows() != first.rows()) {
    refuse(
        "{}: has lines that are rows in one reading and not in another, so `copy` cannot pair its "
        "cells with the answers. Remove the lines that are not data.",
        first.source);
  }
}

Dataset::Contents read_contents(const std::filesystem::path& path, const table::Request& request,
                                const ReadOptions& options, Communicator& processes,
                                CopiedColumns* copied = nullptr) {
  io::Bytes bytes = io::open_file(path, request.room);
  io::Bytes again = copied != nullptr ? bytes.clone() : io::Bytes();
  Dataset::Contents data{
      .table = table::parse_table(std::move(bytes), request, io::source_name(path)),
      .from_file = true,
      .memory_limit = options.memory_limit};
  require_same_shape(data.table, processes);
  if (copied != nullptr) read_copied(std::move(again), request, data.table, *copied);
  return data;
}

}  // namespace

std::string CopiedColumns::cell(std::size_t row, std::size_t k) const {
  const double value = table.at(row, columns[k]);
  if (std::isnan(value)) return {};
  const table::Column& column = table.columns[columns[k]];
  return column.kind == Kind::text ? column.levels[static_cast<std::size_t>(value)]
                                   : fmt::format("{}", value);
}

Dataset read_like(const std::filesystem::path& path, const Schema& schema,
                  const ReadOptions& options, bool answered, Communicator& processes,
                  CopiedColumns* copied) {
  table::Request request = request_for(side_room(options.memory_limit, processes), processes);
  request.dialect = options.dialect;
  request.answered = answered;
  if (!request.dialect.missing) request.dialect.missing = schema.spelling.missing;
  for (const Field& field : schema.fields) request.names.push_back(field.name);
  request.widths = {schema.fields.size(), schema.fields.size() - schema.targets.size(),
                    schema.inputs.size()};
  request.hints = [&](const Table& table) {
    std::vector<ColumnHint> hints(table.columns.size());
    const Match match = match_columns(schema, table);
    for (std::size_t i = 0; i < match.inputs.size(); ++i) {
      if (match.inputs[i] == absent) continue;
      const Field& field = schema.fields[schema.inputs[i]];
      hints[match.inputs[i]] = {field.kind,
                                false,
                                schema.spelling.decimal,
                                schema.spelling.date_order,
                                field.typical,
                                true,
                                field.knows};
    }
    for (const std::size_t column : match.targets)
      hints[column] = {.kind = schema.target_kind,
                       .keep_spellings = true,
                       .decimal = schema.spelling.decimal,
                       .must_list = true};
    return hints;
  };
  Dataset::Contents data = read_contents(path, request, options, processes, copied);
  Roles roles;
  if (options.labels) {
    data.labels = read_labels(*options.labels, options, &schema, data.table.rows(), processes);
  } else {
    roles.targets = match_columns(schema, data.table).targets;
  }
  return assemble(std::move(data), roles);
}

Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                      Communicator& processes) {
  table::Request request =
      request_for(main_room(memory_for(options.memory_limit, processes)), processes);
  request.dialect = options.dialect;
  request.hints = [&](const Table& table) {
    std::vector<table::ColumnHint> hints(table.columns.size());
    const Roles roles = assign_roles(table, options, options.labels.has_value(), true);
    for (const std::size_t column : roles.targets)
      hints[column] = {.keep_spellings = true, .must_list = true};
    for (const std::size_t column : roles.categorical) hints[column].kind = Kind::text;
    return hints;
  };
  Dataset::Contents data = read_contents(path, request, options, processes);
  data.schema.spelling = {.decimal = options.dialect.decimal,
                          .date_order = options.dialect.date_order,
                          .missing = options.dialect.missing};
  const Roles roles = assign_roles(data.table, options, options.labels.has_value(), true);
  for (const std::size_t column : roles.categorical) {
    if (data.table.columns[column].kind == Kind::text) continue;
    refuse("{}: `categorical` applies to CSV files only. Save the table as CSV.",
           data.table.source);
  }
  if (options.labels) {
    data.labels = read_labels(*options.labels, options, nullptr, data.table.rows(), processes);
    pin_columns(*data.labels, target_columns(data, {}).columns, processes);
  } else if (data.table.images && options.targets.empty()) {
    refuse("{}: holds images, not a table with a target column. Give their labels with `labels`.",
           data.table.source);
  }
  std::vector<std::size_t> wanted = roles.targets;
  if (roles.weights) wanted.push_back(*roles.weights);
  if (!wanted.empty()) pin_columns(data.table, wanted, processes);
  return assemble(std::move(data), roles);
}

}  // namespace features

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  Communicator alone;
  return features::read_training(path, options, alone);
}

Dataset read_dataset(const std::filesystem::path& path, const Dataset& training,
                     const ReadOptions& options) {
  Communicator alone;
  return features::read_like(path, training.contents().schema, options, false, alone);
}

}  // namespace rankstream
