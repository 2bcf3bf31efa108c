#include "features/schema.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>

#include "core/text.h"
#include "io/unicode.h"

namespace rankstream::features {
namespace {

using Positions = std::vector<std::size_t>;

Positions sequence(std::size_t first, std::size_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

// Exact names first, then names in any case. Repeated names pair off in their order.
Match match_names(const Schema& schema, const Table& table) {
  Positions places(schema.fields.size(), absent);
  std::vector<bool> taken(table.columns.size());
  for (const auto key : {io::tidy, io::fold}) {
    std::multimap<std::string, std::size_t> free;
    for (std::size_t j = 0; j < taken.size(); ++j) {
      if (!taken[j]) free.emplace(key(table.columns[j].name), j);
    }
    for (std::size_t field = 0; field < places.size(); ++field) {
      if (places[field] != absent) continue;
      const std::string name = key(schema.fields[field].name);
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

// These three give places among all of a table's columns, which `held` turns into its own.

Match match_positions(const Schema& schema, std::size_t width) {
  const std::size_t inputs = schema.inputs.size();
  const std::size_t outputs = schema.target_names.size();
  Match match{schema.inputs, schema.targets};
  for (Positions* fields : {&match.inputs, &match.targets}) {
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
  return {.inputs = Positions(inputs, absent)};
}

// A LIBSVM file for a network that was trained on another format: indices count the inputs.
Match match_indices(const Schema& schema, const Table& table) {
  const std::size_t features = table.width() - 1;
  Match match{.inputs =
                  schema.places.empty()
                      ? sequence(0, schema.inputs.size())
                      : match_positions(schema, schema.width() - schema.targets.size()).inputs};
  for (std::size_t& place : match.inputs) place = place < features ? place : absent;
  if (schema.target_names.size() == 1) match.targets = {features};
  return match;
}

// Both are from LIBSVM, so their names are their places, counted from 0 or from 1.
Match match_libsvm(const Schema& schema, const Table& table) {
  const std::size_t ours = schema.fields[0].name == "0" ? 0 : 1;
  const std::size_t theirs = table.columns[0].name == "0" ? 0 : 1;
  Match match{.targets = {table.width() - 1}};
  for (const std::size_t field : schema.inputs) {
    const std::size_t place = schema.place_of(field) + ours - theirs;
    match.inputs.push_back(place < table.width() - 1 ? place : absent);
  }
  return match;
}

Match held(const Table& table, Match match, std::size_t shift = 0) {
  for (Positions* places : {&match.inputs, &match.targets}) {
    for (std::size_t& place : *places) {
      if (place != absent) place = table.column_at(place + shift).value_or(absent);
    }
  }
  if (std::ranges::count(match.targets, absent) > 0) match.targets.clear();
  return match;
}

bool came_from_libsvm(const Schema& schema) {
  return schema.named && schema.fields.back().name == "label" &&
         (schema.fields[0].name == "0" || schema.fields[0].name == "1");
}

// A CSV file may have such a first and last name too, and others in between.
bool is_plain_libsvm(const Schema& schema) {
  const std::size_t label = schema.fields.size() - 1;
  const std::size_t first = schema.fields[0].name == "0" ? 0 : 1;
  for (std::size_t field = 0; field < label; ++field) {
    if (schema.fields[field].name != std::to_string(schema.place_of(field) + first)) return false;
  }
  return schema.targets == Positions{label};
}

std::optional<std::size_t> column_number(std::string_view text, std::size_t width) {
  const std::size_t number = take_count(text).value_or(0);
  return text.empty() && number >= 1 && number <= width ? std::optional(number - 1) : std::nullopt;
}

Positions held_between(const Table& table, std::size_t first, std::size_t last) {
  if (table.places.empty()) return sequence(first, last - first + 1);
  Positions found;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    if (table.place_of(j) >= first && table.place_of(j) <= last) found.push_back(j);
  }
  return found.empty() ? Positions{absent} : found;
}

Positions find_item(const Table& table, std::string_view item, const Message& option) {
  for (const auto key : {io::tidy, io::fold}) {
    Positions found;
    const std::string wanted = key(item);
    for (std::size_t j = 0; j < table.columns.size() && !wanted.empty(); ++j) {
      if (key(table.columns[j].name) == wanted) found.push_back(j);
    }
    if (found.size() > 1) {
      refuse("{}: columns {} and {} are both named {}. Give {} a column's number.", table.source,
             found[0] + 1, found[1] + 1, in_quotes(item), option);
    }
    if (!found.empty()) return found;
  }
  item = trim(item);
  const std::size_t dash = std::min(item.find('-'), item.size());
  const auto first = column_number(item.substr(0, dash), table.width());
  const auto last =
      dash < item.size() ? column_number(item.substr(dash + 1), table.width()) : first;
  return first && last && *first <= *last ? held_between(table, *first, *last) : Positions{};
}

std::string name_list(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const table::Column& column : table.columns) names.push_back(in_quotes(column.name));
  return some_of(names);
}

}  // namespace

std::string Schema::field_name(std::size_t field) const {
  return fields[field].name.empty() ? fmt::format("column {}", place_of(field) + 1)
                                    : fields[field].name;
}

Match match_columns(const Schema& schema, const Table& table) {
  if (table.open_ended && !came_from_libsvm(schema))
    return held(table, match_indices(schema, table));
  if (table.open_ended && is_plain_libsvm(schema)) return held(table, match_libsvm(schema, table));
  if (schema.named && table.named) return match_names(schema, table);
  // pandas writes its index as a first column without a name.
  const std::size_t index =
      table.named && table.columns.size() > 1 && table.columns[0].name.empty() ? 1 : 0;
  return held(table, match_positions(schema, table.width() - index), index);
}

void require_inputs(const Schema& schema, const Table& table, const Match& match) {
  if (table.open_ended && came_from_libsvm(schema) && schema.fields[0].name == "1" &&
      table.columns[0].name == "0") {
    refuse(
        "{}: counts its features from 0, but the training file counted from 1. Write both alike.",
        table.source);
  }
  const bool fits =
      !table.places.empty() && match_positions(schema, table.width()).inputs[0] != absent;
  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    const Field& field = schema.fields[schema.inputs[i]];
    const std::size_t place = match.inputs[i];
    if (place == absent) {
      if (!table.open_ended && !fits)
        lacking.push_back(in_quotes(schema.field_name(schema.inputs[i])));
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

void warn_of_index_base(const Schema& schema, const Table& table, Warnings& warnings) {
  const std::size_t inputs = schema.inputs.size() + schema.width() - schema.fields.size();
  if (table.open_ended && !came_from_libsvm(schema) && table.columns[0].name != "0" &&
      table.width() <= inputs) {
    warnings.add(
        "{}: uses neither index 0 nor {}, and is taken to count from 1. If it counts from 0, add "
        "0:0 to a row.",
        table.source, inputs);
  }
}

Positions find_columns(const Table& table, const std::string& choice, const Message& option) {
  if (choice.starts_with('\0')) {
    if (const auto place = column_number(choice.substr(1), table.width()))
      return held_between(table, *place, *place);
    refuse("{}: has only {}. Give {} one of them.", table.source, counted(table.width(), "column"),
           option);
  }
  Positions all = find_item(table, choice, option);  // A name may itself contain commas.
  if (!all.empty()) return all;
  std::string_view rest = choice;
  do {
    const std::string_view item = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    const Positions found = find_item(table, item, option);
    if (found.empty()) {
      refuse("{}: has no column {} for {}. Give a number from 1 to {}{}.", table.source,
             in_quotes(item), option, table.width(),
             table.named ? message(", or one of {}", name_list(table))
                         : Message("; if the first row holds names, add `header=true`"));
    }
    all.insert(all.end(), found.begin(), found.end());
  } while (!rest.empty());
  return all;
}

}  // namespace rankstream::features
