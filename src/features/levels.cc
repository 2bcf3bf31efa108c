#include "features/levels.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "io/unicode.h"

namespace rankstream::features {

std::vector<Level> find_levels(const Subset& subset, std::size_t column) {
  const std::vector<std::string>& written = subset.table.columns[column].levels;
  std::vector<std::size_t> rows(written.size());
  std::vector<double> weights(written.size());
  for (const std::size_t row : subset.rows) {
    const double cell = subset.table.at(row, column);
    if (std::isnan(cell)) continue;
    ++rows[static_cast<std::size_t>(cell)];
    weights[static_cast<std::size_t>(cell)] += subset.weight(row);
  }
  std::map<std::string, std::vector<std::size_t>> groups;
  for (std::size_t code = 0; code < written.size(); ++code) {
    if (rows[code] > 0) groups[io::fold(written[code])].push_back(code);
  }

  std::vector<Level> levels;
  levels.reserve(groups.size());
  for (const auto& [key, codes] : groups) {
    const std::size_t commonest =
        std::ranges::max(codes, {}, [&](auto code) { return rows[code]; });
    Level level{.spelling = io::tidy(written[commonest])};
    for (const std::size_t code : codes) {
      level.rows += rows[code];
      level.weight += weights[code];
      if (written[code] != level.spelling) level.variants.push_back(written[code]);
      level.merged = codes.size() > 1;
    }
    levels.push_back(std::move(level));
  }
  return levels;
}

}  // namespace rankstream::features
