#include "encodings/surprises.h"

#include <cmath>
#include <utility>

#include "core/text.h"
#include "features/scaling.h"

namespace rankstream::encodings {

using features::absent;

void Surprises::add(const features::RowList& rows,
                    const std::vector<features::Summary>& summaries) {
  const Encoder& encoder = coder_.encoder();
  for (const std::size_t column : coder_.columns()) {
    if (column != absent)
      features::require_within({table_, rows}, column, summaries[column], features::largest_input);
  }
  const auto count = [&](std::size_t input, const auto& is_surprise) {
    for (const std::size_t row : rows) {
      if (is_surprise(row)) seen_[input].add(row);
    }
  };
  std::size_t before = absent;
  for (const NumberCode& code : encoder.numbers) {
    const std::size_t column = coder_.columns()[code.input];
    const bool first = std::exchange(before, code.input) != code.input;
    if (first && !code.gaps && column != absent && summaries[column].gaps)
      count(code.input, [&](std::size_t row) { return std::isnan(table_.at(row, column)); });
  }
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    const CategoryCode& code = encoder.categories[c];
    if (code.keys.empty() && !code.texts.pooled && coder_.columns()[code.input] != absent)
      count(code.input,
            [&](std::size_t row) { return code.indicator(coder_.level_at(c, row)) == absent; });
  }
}

void Surprises::warn(Warnings& warnings) const {
  constexpr std::size_t most_reported = 10;
  std::size_t reported = 0;
  for (std::size_t input = 0; input < seen_.size(); ++input) {
    const auto [count, first] = seen_[input];
    if (count == 0 || ++reported > most_reported) continue;
    const std::size_t column = coder_.columns()[input];
    const table::Column& about = table_.columns[column];
    const double cell = table_.at(first, column);
    warnings.add(
        "{}: training had no {} in this column, so it counts as {} ({} like this).",
        table_.place(first, column),
        std::isnan(cell) ? "gap" : in_quotes(about.levels[static_cast<std::size_t>(cell)]),
        about.kind == features::Kind::text ? "none of the known levels" : "a typical value",
        counted(count, "row"));
  }
  if (reported > most_reported)
    warnings.add("{}: {} more columns have such cells.", table_.source, reported - most_reported);
}

}  // namespace rankstream::encodings
