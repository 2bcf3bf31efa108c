#include "features/match.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/text.h"
#include "features/index_base.h"
#include "io/unicode.h"

namespace rankstream::features {
namespace {

using Places = std::vector<std::size_t>;

Places sequence(std::size_t first, std::size_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), first);
  return places;
}

// Exact names first, then names in any case. Repeated names pair off in their order. A data frame
// without names calls its columns 0, 1, 2 and so on.
Match match_names(const Schema& schema, const Table& table) {
  Places places(schema.fields.size(), absent);
  std::vector<bool> taken(table.columns.size());
  for (const auto key : {io::tidy, io::fold}) {
    std::multimap<std::string, std::size_t> free;
    for (std::size_t j = 0; j < taken.size(); ++j) {
      if (!taken[j]) free.emplace(table.named ? key(table.columns[j].name) : std::to_string(j), j);
    }
    for (std::size_t field = 0; field < places.size(); ++field) {
      if (places[field] != absent) continue;
      const std::string name =
          schema.named ? key(schema.fields[field].name) : std::to_string(field);
      const auto found = free.lower_bound(name);
      if (found == free.end() || found->first != name) continue;
      places[field] = found->second;
      taken[found->second] = true;
      free.erase(found);
    }
  }
  Match match;
  for (const std::size_t field : schema.inputs) match.inputs.push_back(places[field]);
  for (const std::size_t field : schema.targets) match.targets.push_back(places[field]);
  if (std::ranges::count(match.targets, absent) > 0) match.targets.clear();
  return match;
}

// This gives places among all of a table's columns, which `held` turns into its own.
Match match_positions(const Schema& schema, std::size_t width) {
  const std::size_t inputs = schema.inputs.size();
  const std::size_t outputs = schema.target_names.size();
  Match match{schema.inputs, schema.targets};
  for (Places* fields : {&match.inputs, &match.targets}) {
    for (std::size_t& field : *fields) field = schema.place_of(field);
  }
  if (width == schema.width()) return match;
  if (width + schema.targets.size() == schema.width()) {
    for (std::size_t& place : match.inputs) {
      place -= static_cast<std::size_t>(
          std::ranges::count_if(match.targets, [&](std::size_t target) { return target < place; }));
    }
    return {.inputs = match.inputs};
  }
  // The columns that a sparse table happened to use are no layout that a user would give.
  if (schema.places.empty() && width == inputs) return {.inputs = sequence(0, inputs)};
  if (schema.places.empty() && width == inputs + outputs)
    return {sequence(0, inputs), sequence(inputs, outputs)};
  return {.inputs = Places(inputs, absent)};
}

Match held(const Table& table, Match match, std::size_t shift = 0) {
  match.has_zeros = match.has_zeros || std::ranges::count(match.inputs, absent) == 0;
  for (Places* places : {&match.inputs, &match.targets}) {
    for (std::size_t& place : *places) {
      if (place != absent) place = table.column_at(place + shift).value_or(absent);
    }
  }
  if (std::ranges::count(match.targets, absent) > 0) match.targets.clear();
  return match;
}

// A CSV file may have such a first and last name too, and others in between.
bool came_from_libsvm(const Schema& schema) {
  const std::size_t label = schema.fields.size() - 1;
  if (!schema.named || label == 0 || schema.fields[label].name != "label") return false;
  const std::size_t first = schema.fields[0].name == "0" ? 0 : 1;
  for (std::size_t field = 0; field < label; ++field) {
    if (schema.fields[field].name != std::to_string(schema.place_of(field) + first)) return false;
  }
  return schema.targets.empty() || schema.targets == Places{label};
}

// A header that counts from 0 gives places, which need not be the model's indices.
bool goes_by_index(const Schema& schema, const Table& table) {
  return table.open_ended || !table.named ||
         (table.columns[0].name == "0" && schema.fields[0].name == "1");
}

// The place of each input in rows that hold the inputs alone.
Places feature_places(const Schema& schema) {
  return schema.places.empty()
             ? sequence(0, schema.inputs.size())
             : match_positions(schema, schema.width() - schema.targets.size()).inputs;
}

bool is_indexed_by_name(const Schema& schema) {
  return schema.named && schema.fields.back().name == "label" &&
         (schema.fields[0].name == "0" || schema.fields[0].name == "1");
}

}  // namespace

Match match_columns(const Schema& schema, const Table& table) {
  if (came_from_libsvm(schema) && goes_by_index(schema, table))
    return held(table, match_to_libsvm_model(schema, table));
  if (table.open_ended && !is_indexed_by_name(schema))
    return held(table, match_libsvm_rows(schema, feature_places(schema), table));
  const bool both_named = schema.named && table.named;
  if (both_named || (schema.named && table.numbered) || (schema.numbered && table.named)) {
    Match match = match_names(schema, table);
    match.has_zeros = table.open_ended;
    const auto lacking = static_cast<std::size_t>(std::ranges::count(match.inputs, absent));
    // Integers may be names, or only have counted the columns of another frame.
    const bool unrelated = (schema.numbered || table.numbered) && lacking == match.inputs.size();
    if (lacking == 0 || (both_named && !unrelated)) return match;
  }
  // pandas writes its index as a first column without a name.
  const std::size_t index =
      table.named && table.columns.size() > 1 && table.columns[0].name.empty() ? 1 : 0;
  Match match = held(table, match_positions(schema, table.width() - index), index);
  if (both_named) {
    match.doubt = message(
        "{}: has none of the names of the training columns, so its columns are "
        "taken in their order. Rename them if that is wrong.",
        table.source);
  }
  return match;
}

void require_inputs(const Schema& schema, const Table& table, const Match& match) {
  if (!match.problem.text.empty()) refuse("{}", match.problem);
  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    const Field& field = schema.fields[schema.inputs[i]];
    const std::size_t place = match.inputs[i];
    if (place == absent) {
      if (!match.has_zeros) lacking.push_back(in_quotes(schema.field_name(schema.inputs[i])));
    } else if (!table.columns[place].problem.text.empty()) {
      refuse("{}", table.columns[place].problem);
    } else if ((table.columns[place].kind == Kind::text) != (field.kind == Kind::text)) {
      refuse("{}, {}: holds {}, but held {} in training. Give the columns as they were then.",
             table.source, table.column_name(place), field.kind == Kind::text ? "numbers" : "text",
             field.kind == Kind::text ? "text" : "numbers");
    }
  }
  if (lacking.empty()) return;
  if (schema.named && table.named) {
    refuse("{}: lacks {} that the model needs: {}. It has {}. Add or rename them.", table.source,
           counted(lacking.size(), "column"), some_of(lacking), name_list(table));
  }
  refuse(
      "{}: has {}, but the model takes {} and was trained on a table of {}. Give the same columns "
      "in the same order, with or without the target.",
      table.source, counted(table.width(), "column"),
      counted(schema.inputs.size() + schema.width() - schema.fields.size(), "input"),
      counted(schema.width(), "column"));
}

bool differs_in_kind(const Schema& schema, const Table& table) {
  const Places columns = match_columns(schema, table).inputs;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const bool text = schema.fields[schema.inputs[i]].kind == Kind::text;
    if (columns[i] == absent ? text && table.has_new_types
                             : text != (table.columns[columns[i]].kind == Kind::text))
      return true;
  }
  return false;
}

std::vector<table::Fence> fences_on(const Schema& schema, const Places& columns) {
  std::vector<table::Fence> fences;
  for (const auto& [input, low, high] : schema.fences) {
    if (columns[input] != absent) fences.push_back({columns[input], low, high});
  }
  return fences;
}

}  // namespace rankstream::features
