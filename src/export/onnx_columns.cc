#include "export/onnx_columns.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "export/export.h"
#include "export/spellings.h"
#include "table/csv_cell.h"

namespace rankstream::exporting {
namespace {

std::string ascii_lower(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string look_up(Graph& graph, const std::string& x,
                    const std::map<std::string, std::size_t>& known, std::size_t otherwise) {
  std::vector<std::string> keys;
  std::vector<std::int64_t> values;
  for (const auto& [text, level] : known) {
    keys.push_back(text);
    values.push_back(static_cast<std::int64_t>(level));
  }
  return graph.look_up(x, keys, values, static_cast<std::int64_t>(otherwise));
}

}  // namespace

std::vector<std::string> column_names(const spec::DataSpec& spec) {
  std::set<std::string> taken;
  std::vector<std::string> names;
  for (const std::size_t field : spec.inputs) {
    std::string& name = names.emplace_back(spec.field_name(field));
    while (!taken.insert(name).second) name += '_';
  }
  return names;
}

std::vector<std::string> add_column_inputs(Graph& graph, const model::Model& model, OnnxType type) {
  std::vector<std::string> names = column_names(model.spec);
  const std::vector<bool> wide = encode::needs_doubles(model.encoder, names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    const OnnxType number = wide[i] ? OnnxType::float64 : type;
    graph.input(names[i], 1,
                model.spec.input(i).kind == table::Kind::text ? OnnxType::string : number);
  }
  return names;
}

std::string add_gaps(Graph& graph, const std::string& x, OnnxType type, std::size_t width,
                     const spec::DataSpec& spec, const std::vector<std::size_t>& positions) {
  std::string cells = x;
  const auto blank = [&](const char* test, const std::vector<double>& bounds) {
    cells = graph.node("Where", {graph.node(test, {x, graph.floats("gap_at", bounds, type)}),
                                 graph.scalar(NAN, type), cells});
  };
  for (const double code : table::missing_codes({.missing = spec.missing})) {
    for (const double stored : std::set<double>{code, static_cast<float>(code)}) {
      std::vector<double> codes(width, NAN);
      for (std::size_t i = 0; i < positions.size(); ++i) {
        if (spec.input(i).kind == table::Kind::number) codes[positions[i]] = stored;
      }
      blank("Equal", codes);
    }
  }
  if (spec.fences.empty()) return cells;
  std::vector<double> lows(width, -std::numeric_limits<double>::infinity());
  std::vector<double> highs(width, std::numeric_limits<double>::infinity());
  for (const auto& [column, low, high] : spec.fences_on(positions))
    std::tie(lows[column], highs[column]) = std::pair(low, high);
  blank("Less", lows);
  blank("Greater", highs);
  return cells;
}

// As `predict` does: by the exact spelling, and else in any case. The graph folds only ASCII
// letters and keeps spaces, so the likeliest other spellings are listed.
std::string add_levels(Graph& graph, const std::string& column, const encode::CategoryCode& code,
                       const spec::DataSpec& spec) {
  const Spellings spellings(code, spec);
  const std::vector<std::string> texts = spellings.untidy();
  std::map<std::string, std::size_t> folded;
  for (const std::string& text : texts)
    folded.emplace(ascii_lower(text), spellings.level_of(ascii_lower(text), /*stray=*/true));
  std::map<std::string, std::size_t> exact;
  for (const std::string& text : texts) {
    if (spellings.level_of(text) != folded[ascii_lower(text)])
      exact.emplace(text, spellings.level_of(text));
  }
  std::erase_if(folded, [&](const auto& entry) { return entry.second == code.listed(); });
  std::string any_case = look_up(graph, graph.lower_case(column), folded, code.listed());
  if (exact.empty()) return any_case;
  const std::string spelled = look_up(graph, column, exact, absent);
  return graph.node("Where",
                    {graph.node("Less", {spelled, graph.integers({0})}), any_case, spelled});
}

std::string add_indicators(Graph& graph, const std::string& levels,
                           const encode::CategoryCode& code, OnnxType type) {
  std::vector<double> indicators(code.listed() + 2);
  for (std::size_t k = 0; k < indicators.size(); ++k)
    indicators[k] = static_cast<double>(std::min(code.indicator(k), code.width()));
  const RowList all = rows_in({0, code.width()});
  return graph.cast(graph.node("Equal", {graph.node("Gather", {graph.integers(indicators), levels}),
                                         graph.integers({all.begin(), all.end()})}),
                    type);
}

}  // namespace rankstream::exporting
