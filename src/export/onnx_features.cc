#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <utility>

#include "export/onnx_columns.h"
#include "export/onnx_trees.h"

namespace rankstream::exporting {
namespace {

using encode::Part;
using Numbers = std::vector<double>;

constexpr OnnxType wide = OnnxType::float64;

template <class Items, class Pick>
Numbers pick_from(const Items& items, const Pick& pick) {
  Numbers values;
  for (const auto& item : items) values.push_back(static_cast<double>(std::invoke(pick, item)));
  return values;
}

// As encode::part_of, for a column of doubles. Days are counted from 0000-03-01, so that whole
// division rounds down and a leap day ends its year.
std::string add_date_part(Graph& graph, Part part, const std::string& cells) {
  constexpr double epoch = 719468;
  const auto whole = [&](const char* operation, const std::string& x, double operand) {
    return graph.node(operation, {x, graph.scalar(operand, OnnxType::int64)});
  };
  const auto real = [&](const char* operation, const std::string& x, double operand) {
    return graph.node(operation, {x, graph.scalar(operand, wide)});
  };
  const std::string gap = graph.node("IsNaN", {cells});
  std::string days = graph.node("Where", {gap, graph.scalar(0, wide), cells});
  days = real("Min", real("Max", days, encode::first_day), encode::last_day);
  const std::string hours =
      graph.cast(real("Add", real("Add", real("Mul", days, 24), encode::hour_slack), 24 * epoch),
                 OnnxType::int64);
  const std::string shifted = whole("Div", hours, 24);
  const std::string day = whole("Sub", shifted, epoch);
  std::string value;
  if (part == Part::month || part == Part::day_of_month) {
    // A century is a quarter of an era, and a year a quarter of 1461 days, but for their last day.
    std::string within = shifted;
    for (const double period : {encode::era_days, 1461.0})
      within = whole("Div", whole("Mod", whole("Add", whole("Mul", within, 4), 3), period), 4);
    Numbers table(366);
    const auto march =
        std::chrono::sys_days(std::chrono::March / 1 / 1971).time_since_epoch().count();
    for (std::size_t k = 0; k < table.size(); ++k)
      table[k] = encode::part_of(part, static_cast<double>(march + k));
    value = graph.node("Gather", {graph.floats("calendar", table, wide), within});
  } else if (part == Part::season) {
    value = real("Div", graph.cast(whole("Mod", whole("Mul", day, 400), encode::era_days), wide),
                 encode::era_days);
  } else if (part == Part::weekday) {
    value = graph.cast(whole("Mod", whole("Add", day, 4), 7), wide);
  } else if (part == Part::hour) {
    value = real("Mul", graph.node("Sub", {days, graph.cast(day, wide)}), 24);
  } else {
    value = graph.cast(part == Part::day ? day : whole("Sub", hours, 24 * epoch), wide);
  }
  return graph.node("Where", {gap, cells, value});
}

class FeatureWriter {
 public:
  FeatureWriter(Graph& graph, const model::Model& model, Inputs inputs)
      : graph_(graph), spec_(model.spec), encoder_(model.encoder) {
    add_inputs(model, inputs);
    if (!encoder_.numbers.empty()) add_numbers();
    for (const encode::CategoryCode& code : encoder_.categories) add_category(code);
    if (!encoder_.sparse.empty()) add_sparse();
  }

  std::string features_of(const encode::Encoding& encoding) {
    for (const auto& [known, name] : features_) {
      if (known == encoding) return name;
    }
    if (encoding.binned) {
      const auto number_of = [&](const encode::BinCode& code) {
        return part_of(encode::NumberCode{code.first, code.part});
      };
      return features_
          .emplace_back(encoding, add_binned(graph_, encoder_.binning, number_of, levels_))
          .second;
    }
    const encode::Layout layout(encoder_, encoding);
    std::vector<std::string> parts;
    if (layout.numbers > 0) parts.push_back(numbers_of(layout));
    if (encoding.statistics) parts.insert(parts.end(), statistics_.begin(), statistics_.end());
    if (!layout.ramps.empty()) parts.push_back(ramps_of(layout));
    if (!encoding.alone) parts.insert(parts.end(), indicators_.begin(), indicators_.end());
    if (layout.sparse > 0) parts.push_back(sparse_);
    return features_.emplace_back(encoding, graph_.join(parts)).second;
  }

  std::string is_gap(std::size_t input) {
    if (spec_.input(input).kind == table::Kind::text)
      return graph_.node("Equal", {add_levels(graph_, columns_[input], {.input = input}, spec_),
                                   graph_.integers({1})});
    const std::string cells = graph_.columns_of(given_, {static_cast<double>(positions_[input])});
    const spec::DataSpec alone{
        .fields = {spec_.input(input)}, .inputs = {0}, .missing = spec_.missing};
    return graph_.node("IsNaN", {add_gaps(graph_, cells, wide, 1, alone, {0})});
  }

  std::string exposure() {
    if (spec_.exposure == absent) return {};
    const encode::NumberCode code{spec_.input_of(spec_.exposure)};
    return graph_.node("Relu", {graph_.cast(part_of(code), OnnxType::float32)});
  }

 private:
  // The numeric inputs become one matrix of doubles.
  void add_inputs(const model::Model& model, Inputs inputs) {
    const std::size_t count = spec_.inputs.size();
    std::vector<std::string> numeric;
    std::size_t width = 0;
    if (inputs == Inputs::matrix) {
      for (std::size_t i = 0; i < count; ++i)
        positions_.push_back(spec_.places.empty() ? i : spec_.place_of(spec_.inputs[i]));
      width = spec_.places.empty()
                  ? count
                  : std::max(spec_.width() - spec_.targets.size(), positions_.back() + 1);
      numeric = {graph_.cast(graph_.input("input", width), wide)};
    } else {
      columns_ = add_column_inputs(graph_, model, OnnxType::float32);
      for (std::size_t i = 0; i < count; ++i) {
        positions_.push_back(width);
        if (spec_.input(i).kind != table::Kind::text)
          numeric.push_back(graph_.cast(columns_[i], wide));
        width = numeric.size();
      }
    }
    if (!numeric.empty())
      cells_ = add_gaps(graph_, given_ = graph_.join(numeric), wide, width, spec_, positions_);
    if (!encoder_.imputer.columns.empty())
      cells_ = add_imputed(graph_, cells_, width, encoder_.imputer, positions_);
  }

  template <class Codes>
  std::string cells_of(const Codes& codes) {
    return graph_.columns_of(
        cells_, pick_from(codes, [&](const auto& code) { return positions_[code.input]; }));
  }

  template <class Code>
  std::string part_of(const Code& code) {
    const std::string cells = cells_of(std::span(&code, 1));
    return code.part == Part::value ? cells : add_date_part(graph_, code.part, cells);
  }

  std::string clamp(const std::string& x, const std::string& low, const std::string& high) {
    return graph_.node("Min", {graph_.node("Max", {x, low}), high});
  }

  // In double precision until the center is off, as in `predict`.
  void add_numbers() {
    using encode::NumberCode;
    std::vector<std::string> parts{cells_of(encoder_.numbers)};
    Numbers order;
    for (const NumberCode& code : encoder_.numbers) {
      order.push_back(static_cast<double>(
          code.part == Part::value ? order.size() : encoder_.numbers.size() + parts.size() - 1));
      if (code.part != Part::value) parts.push_back(part_of(code));
    }
    const auto each = [&](const char* name, double NumberCode::*field) {
      return graph_.floats(name, pick_from(encoder_.numbers, field), wide);
    };
    const std::string raw = graph_.columns_of(graph_.join(parts), order);
    const std::string center = each("center", &NumberCode::center);
    gaps_ = graph_.node("IsNaN", {raw});
    const std::string filled = graph_.node("Where", {gaps_, center, raw});
    const std::string fenced =
        clamp(filled, each("lowest", &NumberCode::lowest), each("highest", &NumberCode::highest));
    numbers_ = graph_.cast(graph_.node("Mul", {graph_.node("Sub", {fenced, center}),
                                               each("factor", &NumberCode::factor)}),
                           OnnxType::float32);
    add_places(filled);
  }

  // A place is the sum of the shares that a number has passed of each interval between knots.
  void add_places(const std::string& values) {
    std::size_t most = 1;
    for (const encode::NumberCode& code : encoder_.numbers)
      most = std::max(most, code.knots.size());
    const Graph::Shape shape{encoder_.numbers.size(), most};
    Numbers starts(shape[0] * most);
    Numbers slopes(starts.size());
    Numbers shares(starts.size());
    for (std::size_t j = 0; j < shape[0]; ++j) {
      const Numbers& knots = encoder_.numbers[j].knots;
      for (std::size_t k = 0; k + 1 < knots.size(); ++k) {
        starts[j * most + k] = knots[k];
        shares[j * most + k] = 1 / static_cast<double>(knots.size() - 1);
        slopes[j * most + k] = shares[j * most + k] / (knots[k + 1] - knots[k]);
      }
    }
    const std::string axis = graph_.integers({2});
    const std::string past = graph_.node("Sub", {graph_.node("Unsqueeze", {values, axis}),
                                                 graph_.constant("knots", starts, shape, wide)});
    const std::string passed =
        clamp(graph_.node("Mul", {past, graph_.constant("slopes", slopes, shape, wide)}),
              graph_.scalar(0, wide), graph_.constant("shares", shares, shape, wide));
    places_ =
        graph_.cast(graph_.node("ReduceSum", {passed, axis}, {{"keepdims", 0}}), OnnxType::float32);
  }

  // ONNX looks up floats and integers, but no doubles.
  std::string add_keys(const encode::CategoryCode& code) {
    std::vector<std::int64_t> positions(code.keys.size());
    std::iota(positions.begin(), positions.end(), 0);
    const auto listed = static_cast<double>(code.listed());
    const std::string x = part_of(code);
    const std::string key = graph_.cast(x, code.float_keys ? OnnxType::float32 : OnnxType::int64);
    const auto [first, last] = std::pair(code.keys.begin(), code.keys.end());
    std::string level =
        graph_.look_up(key,
                       code.float_keys ? Graph::Keys(std::vector<float>(first, last))
                                       : std::vector<std::int64_t>(first, last),
                       positions, std::ssize(positions));
    if (!code.float_keys)
      level = graph_.node("Where", {graph_.node("Equal", {graph_.cast(key, wide), x}), level,
                                    graph_.integers({listed})});
    return graph_.node("Where", {graph_.node("IsNaN", {x}), graph_.integers({listed + 1}), level});
  }

  void add_category(const encode::CategoryCode& code) {
    const std::string level =
        code.keys.empty() ? add_levels(graph_, columns_[code.input], code, spec_) : add_keys(code);
    levels_.push_back(level);
    if (code.has_statistics) {
      const std::vector<float> table = code.statistics.flat();
      const std::string all = graph_.constant("statistics", {table.begin(), table.end()},
                                              {code.statistics.rows(), code.statistics.columns()});
      statistics_.push_back(
          graph_.node("Gather", {all, graph_.node("Squeeze", {level, graph_.integers({1})})}));
    }
    if (code.width() > 0)
      indicators_.push_back(add_indicators(graph_, level, code, OnnxType::float32));
  }

  void add_sparse() {
    const std::string cells = graph_.cast(cells_of(encoder_.sparse), OnnxType::float32);
    const std::string filled =
        graph_.node("Where", {graph_.node("IsNaN", {cells}), graph_.scalar(0), cells});
    const std::string factors =
        graph_.floats("sparse_factors", pick_from(encoder_.sparse, &encode::SparseCode::factor));
    sparse_ = clamp(graph_.node("Mul", {filled, factors}), graph_.scalar(-encode::farthest_entry),
                    graph_.scalar(encode::farthest_entry));
  }

  // Each feature is clamp(slope * place + offset, 0, 1) * height, or else its value for a gap.
  std::string ramps_of(const encode::Layout& layout) {
    struct Feature {
      double number;
      double slope = 0;
      double offset = 0;
      double height = 0;
      double for_gap = 0;
    };
    std::vector<Feature> all;
    for (const encode::Layout::Ramps& own : layout.ramps) {
      const double number = own.number;
      const double bins = own.bins;
      const double anchor = own.anchor;
      for (std::uint32_t k = own.anchor; k < own.bins; ++k)
        all.push_back({number, bins, -static_cast<double>(k), own.height});
      for (std::uint32_t k = 0; k < own.anchor; ++k)
        all.push_back({number, -bins, anchor - k, own.height});
      if (own.gap) all.push_back({.number = number, .for_gap = 1});
    }
    const auto each = [&](double Feature::*field) {
      return graph_.floats("ramps", pick_from(all, field));
    };
    const Numbers numbers = pick_from(all, &Feature::number);
    const std::string lines = graph_.node(
        "Add", {graph_.node("Mul", {graph_.columns_of(places_, numbers), each(&Feature::slope)}),
                each(&Feature::offset)});
    const std::string ramps = graph_.node(
        "Mul", {clamp(lines, graph_.scalar(0), graph_.scalar(1)), each(&Feature::height)});
    return graph_.node("Where",
                       {graph_.columns_of(gaps_, numbers), each(&Feature::for_gap), ramps});
  }

  std::string numbers_of(const encode::Layout& layout) {
    std::string x = numbers_;
    if (const std::size_t rank = layout.encoding.rank; rank > 0) {
      Numbers basis;
      for (std::size_t j = 0; j < encoder_.basis.rows(); ++j) {
        for (std::size_t k = 0; k < rank; ++k)
          basis.push_back(double{encoder_.basis(j, k)} * layout.scales[k]);
      }
      x = graph_.node("MatMul",
                      {x, graph_.constant("basis", basis, {encoder_.basis.rows(), rank})});
    }
    if (!layout.encoding.clipped) return x;
    const std::string ratio = graph_.node("Div", {x, graph_.scalar(encode::clipping_bound)});
    const std::string square =
        graph_.node("Add", {graph_.node("Mul", {ratio, ratio}), graph_.scalar(1)});
    return graph_.node("Div", {x, graph_.node("Sqrt", {square})});
  }

  Graph& graph_;
  const spec::DataSpec& spec_;
  const encode::Encoder& encoder_;

  std::vector<std::string> columns_;
  std::string given_;                   // The numeric inputs, as one matrix.
  std::string cells_;                   // The same, fenced and filled.
  std::vector<std::size_t> positions_;  // Of each input in it.
  std::string numbers_;
  std::string gaps_;
  std::string places_;
  std::vector<std::string> levels_;
  std::vector<std::string> statistics_;
  std::vector<std::string> indicators_;
  std::string sparse_;
  std::vector<std::pair<encode::Encoding, std::string>> features_;
};

}  // namespace

RichFeatures add_rich_features(Graph& graph, const model::Model& ensemble, Inputs inputs) {
  const spec::DataSpec& spec = ensemble.spec;
  if (!ensemble.encoder.words.empty()) {
    refuse(
        "{}: reads the words of {}, which ONNX's standard operators cannot split and hash. Export "
        "it as .c, or fit again with that column in `categorical` or `ignore`.",
        ensemble.source, in_quotes(spec.input_name(ensemble.encoder.words[0].input)));
  }
  for (const std::size_t field : spec.inputs) {
    if (inputs == Inputs::columns || spec.fields[field].kind != table::Kind::text) continue;
    refuse("{}: takes {} as text, which a matrix cannot hold. Give `inputs=columns`.",
           ensemble.source, in_quotes(spec.field_name(field)));
  }
  const auto writer = std::make_shared<FeatureWriter>(graph, ensemble, inputs);
  return {std::bind_front(&FeatureWriter::features_of, writer),
          std::bind_front(&FeatureWriter::is_gap, writer), writer->exposure()};
}

}  // namespace rankstream::exporting
