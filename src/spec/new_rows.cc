#include "spec/new_rows.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "core/text.h"
#include "spec/columns.h"
#include "spec/placement.h"

namespace rankstream {

namespace spec {
namespace {

using table::ColumnRule;

// The first reading takes 007 for a number and NA for a gap, as the model needs.
void read_copied(const Source& source, table::Request request, const Table& first,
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
  request.room = source.room.value_or(unlimited);
  request.dialect.header = first.named;
  request.dialect.missing.emplace();
  request.rules = [&](const Table& table) {
    choose(table);
    std::vector<ColumnRule> rules(table.columns.size());
    for (const std::size_t column : copied.columns) {
      if (!table.is_entry(column)) rules[column] = {.kind = Kind::text, .must_list = true};
    }
    return rules;
  };
  copied.table = source.rows(request);
  if (copied.table.rows() != first.rows()) {
    refuse(
        "{}: has lines that are rows in one reading and not in another, so `copy` cannot pair its "
        "cells with the answers. Remove the lines that are not data.",
        first.source);
  }
}

table::Request request_for(const Purpose& purpose, const Dialect& dialect) {
  const DataSpec& spec = purpose.spec;
  table::Request request{.dialect = dialect,
                         .target_names = spec.target.names,
                         .answered = purpose.answered,
                         .usual_encoding = spec.encoding};
  if (!dialect.missing) request.dialect.missing = spec.missing;
  std::size_t later_entries = 0;
  for (const Field& field : spec.fields) {
    request.names.push_back(field.name);
    if (field.name.ends_with("[0]")) {
      request.names.emplace_back(vector_name(field.name));
    } else if (!vector_name(field.name).empty()) {
      ++later_entries;
    }
  }
  for (const std::size_t width :
       {spec.fields.size(), spec.fields.size() - spec.targets.size(), spec.inputs.size()}) {
    request.widths.push_back(width);
    if (later_entries > 0 && later_entries < width) request.widths.push_back(width - later_entries);
  }
  return request;
}

// A column of fractions has the decimal point unless training met another mark.
table::SharedReading reading_of(const DataSpec& spec, std::size_t input) {
  const Field& field = spec.input(input);
  if (field.kind != Kind::number || !field.reading->binding) return field.reading;
  table::Reading reading = *field.reading;
  if (!reading.decimal && !field.whole) reading.decimal = '.';
  if (spec.extents.empty()) return reading;
  constexpr double reach = 10;
  const auto [lowest, highest] = spec.extents[input];
  reading.sizes = {std::max({lowest, -highest, 0.0}) / reach, std::max(highest, -lowest) * reach};
  return reading;
}

bool is_read_otherwise(const table::Column& column, const Field& field) {
  const auto habits = [](const table::Reading& reading) {
    return std::tuple(reading.decimal.value_or('.'), reading.date_order, reading.zone, reading.unit,
                      reading.literal);
  };
  return column.kind != field.kind || !column.remarks->problem.text.empty() ||
         habits(*column.reading) != habits(*field.reading);
}

}  // namespace

ColumnRule target_rule(const Target& target) { return {target.kind, target.reading, true, true}; }

std::vector<ColumnRule> rules_for(const Purpose& purpose, const Table& table, const Match& match) {
  const DataSpec& spec = purpose.spec;
  std::vector<ColumnRule> rules(table.columns.size());
  // Only cells that are texts have marks.
  const bool spelled =
      table.rows() == 0 || std::ranges::count(table.columns, Kind::text, &table::Column::kind) > 0;
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    if (match.inputs[i] == absent) continue;
    rules[match.inputs[i]] = {spec.input(i).kind,
                              spelled ? reading_of(spec, i) : spec.input(i).reading, false, true,
                              purpose.known.empty() ? nullptr : purpose.known[i]};
  }
  for (const std::size_t column : match.targets) rules[column] = target_rule(spec.target);
  if (match.weights != absent)
    rules[match.weights] = {Kind::number, spec.fields[spec.weights].reading, false, true};
  return rules;
}

std::string CopiedColumns::cell(std::size_t row, std::size_t k) const {
  const double value = table.at(row, columns[k]);
  if (std::isnan(value)) return {};
  const table::Column& column = table.columns[columns[k]];
  return column.kind == Kind::text ? column.levels[static_cast<std::size_t>(value)]
                                   : fmt::format("{}", value);
}

// Rows without names are read in each layout that they may have, since that decides their types.
Dataset read_like(const Source& source, const Purpose& purpose, const ReadOptions& options,
                  Communicator& processes, CopiedColumns* copied) {
  table::Request request = request_for(purpose, options.dialect);
  std::vector<Match> layouts;
  std::vector<double> misfits;
  std::size_t layout = 0;
  request.rules = [&](const Table& table) {
    layouts = find_layouts(purpose.spec, table);
    return rules_for(purpose, table, layouts[std::min(layout, layouts.size() - 1)]);
  };
  const auto read = [&] {
    return read_source(source, request, target_rule(purpose.spec.target), options.memory_limit,
                       processes);
  };
  Dataset::Contents data = read();
  if (layouts.size() > 1) {
    misfits.push_back(misfit(purpose.spec, data.table, layouts[0]));
    for (layout = 1; layout < layouts.size(); ++layout) {
      const Table other = read().table;
      misfits.push_back(misfit(purpose.spec, other, layouts[layout]));
    }
    processes.broadcast(std::as_writable_bytes(std::span(misfits)));
    layout = choose_layout(misfits, layouts, data.from_file);
    if (layout != 0 && layout != absent) data = read();
    data.table.layout = layout;
  }
  data.spec.missing = request.dialect.missing;
  if (copied != nullptr) read_copied(source, request, data.table, *copied);
  if (!purpose.answered) {
    data.reread = [source, options](const DataSpec& other, Communicator& readers) {
      return read_like(source, {other}, options, readers);
    };
  }
  if (!data.labels && data.table.labels) data.labels = *data.table.labels;
  const auto targets =
      data.labels ? std::vector<std::size_t>() : match_columns(purpose.spec, data.table).targets;
  return assemble(std::move(data), targets);
}

Dataset read_like(const std::filesystem::path& path, const Purpose& purpose,
                  const ReadOptions& options, Communicator& processes, CopiedColumns* copied) {
  return read_like(
      open_source(path, options, side_room(options.memory_limit, processes), processes), purpose,
      options, processes, copied);
}

Dataset conform(const Dataset& data, const DataSpec& spec, Communicator& processes) {
  const Dataset::Contents& held = data.contents();
  if (!held.reread) return data;
  const Table& table = held.table;
  const std::vector<Match> layouts = find_layouts(spec, table);
  bool differs =
      layouts.size() > 1 || table.layout || (spec.missing && held.spec.missing != spec.missing) ||
      (held.spec.target.kind != spec.target.kind && !held.spec.target.names.empty()) ||
      (!table.encoding.empty() && !spec.encoding.empty() && table.encoding != spec.encoding);
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const std::size_t column = layouts[0].inputs[i];
    // A text of the spec may have been taken for a vector.
    differs =
        differs || (column == absent ? !table.origins.empty()
                                     : is_read_otherwise(table.columns[column], spec.input(i)));
  }
  return differs ? held.reread(spec, processes) : data;
}

}  // namespace spec

Dataset read_dataset(const std::filesystem::path& path, const Dataset& training,
                     const ReadOptions& options) {
  Communicator alone;
  return spec::read_like(path, {training.contents().spec}, options, alone);
}

}  // namespace rankstream
