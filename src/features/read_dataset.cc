#include "features/read_dataset.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/text.h"
#include "features/index_base.h"
#include "features/match.h"
#include "features/placement.h"
#include "table/read_table.h"

namespace rankstream {
namespace features {
namespace {

using table::ColumnHint;
using Hints = std::vector<ColumnHint>;

table::Request request_for(std::size_t room, const Communicator& processes) {
  return {.room = room, .parts = processes.count(), .part = processes.number()};
}

ColumnHint target_hint(const Schema* like) {
  if (like == nullptr) return {.keep_spellings = true, .must_list = true};
  return {.kind = like->target_kind,
          .keep_spellings = true,
          .decimal = like->spelling.decimal,
          .must_list = true,
          .literal = like->literal_target};
}

// The flags that describe a file's layout are meant for the data, not for its labels.
Table read_labels(const std::filesystem::path& path, const ReadOptions& options, const Schema* like,
                  std::size_t rows, Communicator& processes) {
  const Dialect& dialect = options.dialect;
  table::Request request = request_for(side_room(options.memory_limit, processes), processes);
  request.dialect = {.decimal = dialect.decimal, .missing = dialect.missing};
  if (like != nullptr && !dialect.missing) request.dialect.missing = like->spelling.missing;
  request.hints = [&](const Table& table) {
    return Hints(table.columns.size(), target_hint(like));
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
  const auto choose = [&](const Table& table) {
    copied.columns.clear();
    for (const std::string& choice : copied.choices) {
      for (const std::size_t column : find_columns(table, choice, "`copy`")) {
        if (column == absent)
          refuse("{}: has no entries in the column {} of `copy`.", first.source, in_quotes(choice));
        copied.columns.push_back(column);
      }
    }
  };
  if (first.sparse || (first.lines.empty() && !first.named)) {
    choose(copied.table = first);
    return;
  }
  request.dialect.header = first.named;
  request.dialect.missing.emplace();
  request.hints = [&](const Table& table) {
    choose(table);
    Hints hints(table.columns.size());
    for (const std::size_t column : copied.columns) {
      if (!table.is_entry(column)) hints[column] = {.kind = Kind::text, .must_list = true};
    }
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

void hint_inputs(const Schema& schema, const Match& match, Hints& hints) {
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    if (match.inputs[i] == absent) continue;
    const Field& field = schema.fields[schema.inputs[i]];
    hints[match.inputs[i]] = {.kind = field.kind,
                              .decimal = schema.spelling.decimal,
                              .date_order = schema.spelling.date_order,
                              .typical = field.typical,
                              .must_list = true,
                              .knows = field.knows,
                              .literal = field.literal,
                              .null_is_none = field.null_is_none};
  }
}

// `request` refers to `schema` afterwards.
void expect(const Schema& schema, const Dialect& dialect, table::Request& request) {
  request.dialect = dialect;
  if (!dialect.missing) request.dialect.missing = schema.spelling.missing;
  request.target_names = schema.target_names;
  std::size_t later_entries = 0;
  for (const Field& field : schema.fields) {
    request.names.push_back(field.name);
    if (field.name.ends_with("[0]")) {
      request.names.emplace_back(vector_name(field.name));
    } else if (!vector_name(field.name).empty()) {
      ++later_entries;
    }
  }
  for (const std::size_t width :
       {schema.fields.size(), schema.fields.size() - schema.targets.size(), schema.inputs.size()}) {
    request.widths.push_back(width);
    if (later_entries > 0 && later_entries < width) request.widths.push_back(width - later_entries);
  }
  request.hints = [&schema](const Table& table) {
    Hints hints(table.columns.size());
    const Match match = match_columns(schema, table);
    hint_inputs(schema, match, hints);
    for (const std::size_t column : match.targets) hints[column] = target_hint(&schema);
    return hints;
  };
}

Dataset assemble_like(Dataset::Contents data, const Schema& schema) {
  if (!data.labels && data.table.labels) data.labels = *data.table.labels;
  Roles roles;
  if (!data.labels) roles.targets = match_columns(schema, data.table).targets;
  return assemble(std::move(data), roles);
}

bool is_labelled(const Table& table, const ReadOptions& options, bool given_labels) {
  return given_labels || (table.labels && options.targets.empty());
}

// `request` refers to `options` afterwards.
void ask_for_roles(const ReadOptions& options, bool given_labels, const Schema* like,
                   table::Request& request) {
  request.dialect = options.dialect;
  request.hints = [&options, given_labels, like](const Table& table) {
    Hints hints(table.columns.size(), {.plain = like != nullptr && like->fields.empty()});
    if (like != nullptr && !like->fields.empty())
      hint_inputs(*like, match_columns(*like, table), hints);
    const Roles roles =
        assign_roles(table, options, is_labelled(table, options, given_labels), true);
    for (const std::size_t column : roles.targets) hints[column] = target_hint(nullptr);
    for (const std::size_t column : roles.categorical) hints[column].kind = Kind::text;
    return hints;
  };
}

Dataset assemble_training(Dataset::Contents data, const ReadOptions& options,
                          Communicator& processes) {
  const Table& table = data.table;
  data.schema.spelling = {.decimal = options.dialect.decimal,
                          .date_order = options.dialect.date_order,
                          .missing = options.dialect.missing};
  if (table.open_ended) data.schema.spelling.index_base = table.index_base;
  if (table.open_ended && !table.index_base) data.schema.first_filled = first_filled(table);
  const bool labelled = is_labelled(table, options, data.labels.has_value());
  Roles roles = assign_roles(table, options, labelled, true);
  for (const std::size_t column : roles.categorical) {
    if (table.columns[column].kind == Kind::text) continue;
    refuse(
        "{}, {}: is part of a vector or of sparse rows, so it cannot be in `categorical`. Save "
        "it as a column of a table.",
        table.source, table.column_name(column));
  }
  if (labelled) {
    if (!data.labels) data.labels = *table.labels;
    if (table.open_ended) roles.ignored.push_back(table.columns.size() - 1);
    pin_columns(*data.labels, target_columns(data, {}).columns, processes);
  } else if (options.targets.empty() && table.images && data.from_file) {
    refuse("{}: holds images, not a table with a target column. Give their labels with `labels`.",
           table.source);
  } else if (options.targets.empty() && !roles.targets.empty() &&
             table.is_entry(roles.targets[0])) {
    refuse(
        "{}: its last column holds vectors, which are seldom the target. Name the target with "
        "`target`.",
        table.source);
  }
  std::vector<std::size_t> wanted = roles.targets;
  if (roles.weights) wanted.push_back(*roles.weights);
  if (!wanted.empty()) pin_columns(data.table, wanted, processes);
  return assemble(std::move(data), roles);
}

Dataset::Contents contents_of(const HeldRows& rows, const table::Request& request) {
  Dataset::Contents data{
      .table = rows.read(request), .labels = rows.labels, .weights = rows.weights};
  check_weights(data);
  return data;
}

Dataset take_typed(const HeldRows& rows, const ReadOptions& options, const Schema* like) {
  table::Request request;
  ask_for_roles(options, rows.labels.has_value(), like, request);
  Dataset::Contents data = contents_of(rows, request);
  data.reread = [rows, options](const Schema& other, Communicator& /*readers*/) {
    return take_typed(rows, options, &other);
  };
  Communicator alone;
  return assemble_training(std::move(data), options, alone);
}

// A table that is read again keeps the labels of its first reading, which may have been a pipe's.
Dataset read_typed(io::Bytes bytes, const std::string& source, const ReadOptions& options,
                   std::optional<Table> labels, const Schema* like, Communicator& processes) {
  table::Request request = request_for(bytes.room(), processes);
  const bool is_file = !bytes.in_memory();
  const auto again = is_file || bytes.size() < bytes.room() / 8
                         ? std::make_shared<const io::Bytes>(bytes.clone())
                         : nullptr;
  ask_for_roles(options, options.labels.has_value(), like, request);
  Dataset::Contents data{.table = table::parse_table(std::move(bytes), request, source),
                         .labels = std::move(labels),
                         .from_file = true,
                         .memory_limit = options.memory_limit};
  require_same_shape(data.table, processes);
  if (options.labels && !data.labels)
    data.labels = read_labels(*options.labels, options, nullptr, data.table.rows(), processes);
  if (again && (is_file || data.table.has_new_types)) {
    data.reread = [=, labels = data.labels](const Schema& other, Communicator& readers) {
      return read_typed(again->clone(), source, options, labels, &other, readers);
    };
  }
  return assemble_training(std::move(data), options, processes);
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
  request.answered = answered;
  expect(schema, options.dialect, request);
  io::Bytes bytes = io::open_file(path, request.room);
  const bool keeps_bytes = copied != nullptr || !answered;
  const auto again = std::make_shared<const io::Bytes>(keeps_bytes ? bytes.clone() : io::Bytes());
  Dataset::Contents data{
      .table = table::parse_table(std::move(bytes), request, io::source_name(path)),
      .from_file = true,
      .memory_limit = options.memory_limit};
  require_same_shape(data.table, processes);
  if (copied != nullptr) read_copied(again->clone(), request, data.table, *copied);
  if (options.labels)
    data.labels = read_labels(*options.labels, options, &schema, data.table.rows(), processes);
  if (!answered) {
    data.reread = [again, source = data.table.source, labels = data.labels, options](
                      const Schema& like, Communicator& readers) {
      table::Request other = request_for(again->room(), readers);
      expect(like, options.dialect, other);
      return assemble_like({.table = table::parse_table(again->clone(), other, source),
                            .labels = labels,
                            .from_file = true,
                            .memory_limit = options.memory_limit},
                           like);
    };
  }
  return assemble_like(std::move(data), schema);
}

Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                      Communicator& processes) {
  const std::size_t room = main_room(memory_for(options.memory_limit, processes));
  return read_typed(io::open_file(path, room), io::source_name(path), options, {}, nullptr,
                    processes);
}

Dataset take_training(const HeldRows& rows, const ReadOptions& options) {
  return take_typed(rows, options, nullptr);
}

Dataset take_like(const HeldRows& rows, const Schema& schema, const Dialect& dialect) {
  table::Request request;
  expect(schema, dialect, request);
  Dataset::Contents data = contents_of(rows, request);
  data.reread = [rows, dialect](const Schema& like, Communicator& /*readers*/) {
    return take_like(rows, like, dialect);
  };
  return assemble_like(std::move(data), schema);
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
