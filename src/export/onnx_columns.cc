#include "export/onnx_columns.h"

#include <cmath>
#include <limits>
#include <map>
#include <numeric>

#include "export/export.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

namespace rankstream::exporting {

std::vector<std::string> column_names(const features::Schema& schema) {
  std::set<std::string> taken;
  std::vector<std::string> names;
  for (const std::size_t field : schema.inputs) {
    std::string& name = names.emplace_back(schema.field_name(field));
    while (!taken.insert(name).second) name += '_';
  }
  return names;
}

std::vector<std::string> add_column_inputs(Graph& graph, const features::Schema& schema) {
  std::vector<std::string> names = column_names(schema);
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool text = schema.fields[schema.inputs[i]].kind == features::Kind::text;
    graph.input(names[i], 1, text ? std::optional(OnnxType::string) : std::nullopt);
  }
  return names;
}

std::string add_fences(Graph& graph, const std::string& x, std::size_t width,
                       const std::vector<table::Fence>& fences) {
  if (fences.empty()) return x;
  std::vector<double> lows(width, -std::numeric_limits<double>::infinity());
  std::vector<double> highs(width, std::numeric_limits<double>::infinity());
  for (const auto& [column, low, high] : fences)
    std::tie(lows[column], highs[column]) = std::pair(low, high);
  const std::string wild =
      graph.node("Or", {graph.node("Less", {x, graph.floats("fence_low", lows)}),
                        graph.node("Greater", {x, graph.floats("fence_high", highs)})});
  return graph.node("Where", {wild, graph.scalar(NAN), x});
}

// ONNX compares strings as they are, so the spellings that `predict` would fold are listed: those
// that training met, and the likeliest others.
std::string add_levels(Graph& graph, const std::string& column,
                       const features::Categories& categories, const Dialect& spelling) {
  const features::LevelFinder finder(categories);
  std::map<std::string, std::size_t> known;
  for (const std::string& text : categories.variants) known.emplace(text, finder.find(text));
  for (const std::string& level : categories.levels) {
    std::string upper = level;
    for (char& c : upper) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    for (const std::string& text : {level, io::fold(level), upper, " " + level, level + " "})
      known.emplace(text, finder.find(text));
    if (level.empty() || !is_digit(level.back())) continue;
    const std::string other =
        level.ends_with(".0") ? level.substr(0, level.size() - 2) : level + ".0";
    known.emplace(other, finder.find(other));
  }
  std::vector<std::string> gaps{"",    " ",    "NA",   "na",   "N/A",  "n/a", "NaN",
                                "nan", "null", "NULL", "#N/A", "<NA>", "?",   "\\N"};
  if (spelling.missing) gaps.insert(gaps.end(), spelling.missing->begin(), spelling.missing->end());
  const std::size_t listed = categories.levels.size();
  for (const std::string& text : gaps) {
    if (table::is_missing(trim(text), spelling)) known.emplace(text, listed + 1);
  }
  std::vector<std::string> keys;
  std::vector<std::int64_t> values;
  for (const auto& [text, position] : known) {
    keys.push_back(text);
    values.push_back(static_cast<std::int64_t>(position == features::absent ? listed : position));
  }
  return graph.look_up(column, keys, values, static_cast<std::int64_t>(listed));
}

std::string add_indicators(Graph& graph, const std::string& positions, std::size_t width,
                           OnnxType type) {
  std::vector<double> all(width);
  std::iota(all.begin(), all.end(), 0);
  return graph.cast(graph.node("Equal", {positions, graph.integers(all)}), type);
}

}  // namespace rankstream::exporting
