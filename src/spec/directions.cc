#include "spec/directions.h"

#include <algorithm>

#include "core/text.h"
#include "spec/columns.h"

namespace rankstream::spec {

void require_no_target(const Dataset::Contents& data, std::size_t column, const Message& option) {
  if (std::ranges::count(data.spec.targets, column) > 0) {
    refuse(
        "{}, {}: is the target, so it cannot also be given to {}. Name the target with `target`.",
        data.table.source, data.table.column_name(column), option);
  }
  data.table.columns[column].require_usable();
}

void require_numeric_input(const Dataset::Contents& data, std::size_t column,
                           const Message& option) {
  const table::Table& table = data.table;
  if (data.spec.input_of(column) == absent) {
    refuse("{}, {}: is ignored or gives the weights, so it cannot also be given to {}.",
           table.source, table.column_name(column), option);
  }
  if (table.columns[column].kind == table::Kind::text) {
    refuse("{}, {}: holds text, but {} needs numbers. Convert the column{}.", table.source,
           table.column_name(column), option,
           option.text == Message("`exposure`").text ? "" : ", with its levels numbered in order");
  }
}

void settle_directions(const Dataset::Contents& data, const std::vector<std::string>& increasing,
                       const std::vector<std::string>& decreasing, DataSpec& spec) {
  const table::Table& table = data.table;
  for (const int direction : {1, -1}) {
    const Message option(direction > 0 ? "`increasing`" : "`decreasing`");
    for (const std::string& choice : direction > 0 ? increasing : decreasing) {
      if (spec.target.classes.size() > 2)
        refuse("{}: has {} classes, but {} needs numbers or two classes. Leave it out.",
               data.target_columns().name(0), spec.target.classes.size(), option);
      for (const std::size_t column : find_columns(table, choice, option)) {
        if (column == absent) continue;
        require_no_target(data, column, option);
        require_numeric_input(data, column, option);
        if (column == spec.exposure)
          refuse("{}, {}: is the exposure, to which answers are proportional. Leave it out of {}.",
                 table.source, table.column_name(column), option);
        if (spec.directions.try_emplace(column, direction).first->second != direction)
          refuse("{}, {}: is in both `increasing` and `decreasing`. Choose one, or `ignore` it.",
                 table.source, table.column_name(column));
      }
    }
  }
}

}  // namespace rankstream::spec
