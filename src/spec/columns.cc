#include "spec/columns.h"

#include <algorithm>

#include "core/text.h"
#include "io/unicode.h"

namespace rankstream::spec {
namespace {

using table::Table;
using Positions = std::vector<std::size_t>;

std::optional<std::size_t> column_number(std::string_view text, std::size_t width) {
  const std::size_t number = take_count(text).value_or(0);
  return text.empty() && number >= 1 && number <= width ? std::optional(number - 1) : std::nullopt;
}

// The columns of the source, in which a vector is one.
std::size_t source_width(const Table& table) {
  return table.origin_of(table.columns.size() - 1) + 1;
}

Positions held_between(const Table& table, std::size_t first, std::size_t last) {
  Positions found;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    if (table.origin_of(j) >= first && table.origin_of(j) <= last) found.push_back(j);
  }
  return found.empty() ? Positions{absent} : found;
}

Positions find_item(const Table& table, std::string_view item, const Message& option) {
  for (const auto key : {io::tidy, io::fold}) {
    Positions found;
    const std::string wanted = key(item);
    for (std::size_t j = 0; j < table.columns.size() && !wanted.empty(); ++j) {
      const std::string& name = table.columns[j].name;
      if (key(name) == wanted || (!table.origins.empty() && key(vector_name(name)) == wanted))
        found.push_back(j);
    }
    if (!found.empty() && table.origin_of(found[0]) != table.origin_of(found.back())) {
      refuse("{}: columns {} and {} are both named {}. Give {} a column's number.", table.source,
             table.origin_of(found[0]) + 1, table.origin_of(found.back()) + 1, in_quotes(item),
             option);
    }
    if (!found.empty()) return found;
  }
  item = trim(item);
  const std::size_t dash = std::min(item.find('-'), item.size());
  const auto first = column_number(item.substr(0, dash), source_width(table));
  const auto last =
      dash < item.size() ? column_number(item.substr(dash + 1), source_width(table)) : first;
  return first && last && *first <= *last ? held_between(table, *first, *last) : Positions{};
}

}  // namespace

std::string_view vector_name(std::string_view name) {
  const std::size_t open = name.rfind('[');
  if (open == std::string_view::npos) return {};
  std::string_view rest = name.substr(open + 1);
  return take_count(rest) && rest == "]" ? name.substr(0, open) : "";
}

std::string name_list(const Table& table) {
  std::vector<std::string> names;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    const std::string& name = table.columns[j].name;
    if (j == 0 || table.origin_of(j) != table.origin_of(j - 1))
      names.push_back(in_quotes(table.is_entry(j) ? vector_name(name) : name));
  }
  return some_of(names);
}

Positions find_columns(const Table& table, const std::string& choice, const Message& option) {
  if (choice.starts_with('\0')) {
    if (const auto place = column_number(choice.substr(1), source_width(table)))
      return held_between(table, *place, *place);
    refuse("{}: has only {}. Give {} one of them.", table.source,
           counted(source_width(table), "column"), option);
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
             in_quotes(item), option, source_width(table),
             table.named ? message(", or one of {}", name_list(table))
                         : Message("; if the first row holds names, add `header=true`"));
    }
    all.insert(all.end(), found.begin(), found.end());
  } while (!rest.empty());
  return all;
}

}  // namespace rankstream::spec
