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

Match match_positions(const Schema& schema, std::size_t width) {
  const std::size_t inputs = schema.inputs.size();
  const std::size_t outputs = schema.target_names.size();
  if (width == schema.fields.size()) return {schema.inputs, schema.targets};
  if (width + schema.targets.size() == schema.fields.size()) {
    Match match{.inputs = schema.inputs};
    for (std::size_t& place : match.inputs) {
      place -= static_cast<std::size_t>(std::ranges::count_if(
          schema.targets, [&](std::size_t target) { return target < place; }));
    }
    return match;
  }
  if (width == inputs) return {.inputs = sequence(0, inputs)};
  if (width == inputs + outputs) return {sequence(0, inputs), sequence(inputs, outputs)};
  return {.inputs = Positions(inputs, absent)};
}

// A LIBSVM file for a network that was trained on another format: indices count the inputs.
Match match_indices(const Schema& schema, const Table& table) {
  const std::size_t features = table.columns.size() - 1;
  Match match{.inputs = sequence(0, std::min(features, schema.inputs.size()))};
  match.inputs.resize(schema.inputs.size(), absent);
  if (schema.target_names.size() == 1) match.targets = {features};
  return match;
}

bool came_from_libsvm(const Schema& schema) {
  return schema.named && schema.fields.back().name == "label" &&
         (schema.fields[0].name == "0" || schema.fields[0].name == "1");
}

std::optional<std::size_t> column_number(std::string_view text, std::size_t width) {
  const std::size_t number = take_count(text).value_or(0);
  return text.empty() && number >= 1 && number <= width ? std::optional(number - 1) : std::nullopt;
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
  const auto first = column_number(item.substr(0, dash), table.columns.size());
  const auto last =
      dash < item.size() ? column_number(item.substr(dash + 1), table.columns.size()) : first;
  return first && last && *first <= *last ? sequence(*first, *last - *first + 1) : Positions{};
}

std::string name_list(const Table& table) {
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const table::Column& column : table.columns) names.push_back(in_quotes(column.name));
  return some_of(names);
}

}  // namespace

std::string Schema::field_name(std::size_t field) const {
  return fields[field].name.empty() ? fmt::format("column {}", field + 1) : fields[field].name;
}

Match match_columns(const Schema& schema, const Table& table) {
  if (table.open_ended && !came_from_libsvm(schema)) return match_indices(schema, table);
  if (schema.named && table.named) return match_names(schema, table);
  // pandas writes its index as a first column without a name.
  const std::size_t index =
      table.named && table.columns.size() > 1 && table.columns[0].name.empty() ? 1 : 0;
  Match match = match_positions(schema, table.columns.size() - index);
  for (Positions* places : {&match.inputs, &match.targets}) {
    for (std::size_t& place : *places) place += place == absent ? 0 : index;
  }
  return match;
}

void require_inputs(const Schema& schema, const Table& table, const Match& match) {
  if (table.open_ended && came_from_libsvm(schema) && schema.fields[0].name == "1" &&
      table.columns[0].name == "0") {
    refuse(
        "{}: counts its features from 0, but the training file counted from 1. Write both alike.",
        table.source);
  }
  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    const Field& field = schema.fields[schema.inputs[i]];
    const std::size_t place = match.inputs[i];
    if (place == absent) {
      if (!table.open_ended) lacking.push_back(in_quotes(schema.field_name(schema.inputs[i])));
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
      table.source, counted(table.columns.size(), "column"), counted(schema.inputs.size(), "input"),
      counted(schema.fields.size(), "column"));
}

void warn_of_index_base(const Schema& schema, const Table& table, Warnings& warnings) {
  if (table.open_ended && !came_from_libsvm(schema) && table.columns[0].name != "0" &&
      table.columns.size() <= schema.inputs.size()) {
    warnings.add(
        "{}: uses neither index 0 nor {}, and is taken to count from 1. If it counts from 0, add "
        "0:0 to a row.",
        table.source, schema.inputs.size());
  }
}

Positions find_columns(const Table& table, const std::string& choice, const Message& option) {
  if (choice.starts_with('\0')) {
    if (const auto place = column_number(choice.substr(1), table.columns.size())) return {*place};
    refuse("{}: has only {}. Give {} one of them.", table.source,
           counted(table.columns.size(), "column"), option);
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
             in_quotes(item), option, table.columns.size(),
             table.named ? message(", or one of {}", name_list(table))
                         : Message("; if the first row holds names, add `header=true`"));
    }
    all.insert(all.end(), found.begin(), found.end());
  } while (!rest.empty());
  return all;
}

}  // namespace rankstream::features
