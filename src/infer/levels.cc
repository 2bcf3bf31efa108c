#include "infer/levels.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "infer/types.h"
#include "io/unicode.h"

namespace rankstream::infer {

Case case_of(const Dataset::Contents& data, const table::Table& table, std::size_t column) {
  if (!data.spec.keeps_case) return Case::folded;
  return &table == &data.table && std::ranges::count(data.categorical, column) > 0 ? Case::kept
                                                                                   : Case::inferred;
}

std::vector<spec::Level> find_levels(const spec::Subset& subset, std::size_t column, Case rule) {
  const std::vector<std::string>& written = subset.table.columns[column].levels;
  std::vector<std::size_t> rows(written.size());
  std::vector<double> weights(written.size());
  for (const std::size_t row : subset.rows) {
    const double cell = subset.table.at(row, column);
    if (std::isnan(cell)) continue;
    ++rows[static_cast<std::size_t>(cell)];
    weights[static_cast<std::size_t>(cell)] += subset.weight(row);
  }
  std::map<std::string, std::vector<spec::Level>> words;
  for (std::size_t code = 0; code < written.size(); ++code) {
    if (rows[code] == 0) continue;
    std::vector<spec::Level>& twins = words[io::fold(written[code])];
    const std::string spelling = io::tidy(written[code]);
    auto level = std::ranges::find(twins, spelling, &spec::Level::spelling);
    if (level == twins.end()) level = twins.insert(level, {spelling});
    if (written[code] != spelling) level->variants.push_back(written[code]);
    level->rows += rows[code];
    level->weight += weights[code];
  }
  for (auto& [word, twins] : words) {
    std::ranges::sort(twins, [](const spec::Level& a, const spec::Level& b) {
      return std::tie(b.rows, a.spelling) < std::tie(a.rows, b.spelling);
    });
    // Once case tells two common levels apart, it does so throughout the column.
    if (rule == Case::inferred && twins.size() > 1 && is_common(twins[1].rows, twins[0].rows))
      rule = Case::kept;
  }
  std::vector<spec::Level> levels;
  levels.reserve(words.size());
  for (auto& [word, twins] : words) {
    const std::size_t first = levels.size();
    for (spec::Level& twin : twins) {
      if (levels.size() == first || (rule == Case::kept && twin.rows > 1)) {
        levels.push_back(std::move(twin));
        continue;
      }
      spec::Level& level = levels[first];
      level.rows += twin.rows;
      level.weight += twin.weight;
      level.variants.insert(level.variants.end(), twin.variants.begin(), twin.variants.end());
      level.variants.push_back(std::move(twin.spelling));
    }
  }
  return levels;
}

}  // namespace rankstream::infer
