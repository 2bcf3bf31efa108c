#include "export/c_members.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "io/quantized.h"

namespace rankstream::exporting {
namespace {

// Each ramp has its number, its first row, its bins, and the row of its gap.
const CPiece ramps_piece{R"(
/* A number lies between two rows of a table, and takes from each. */
static size_t @_list_ramps(const uint32_t *ramps, size_t count, const float *places, uint32_t *rows,
                           float *values) {
  for (size_t j = 0; j < count; ++j, ramps += 4) {
    const float place = places[ramps[0]], t = place > 0 ? place * (float)ramps[2] : 0;
    const uint32_t whole = (uint32_t)t;
    rows[2 * j] = place < 0 ? ramps[3] : ramps[1] + whole;
    rows[2 * j + 1] = rows[2 * j] + (place >= 0 && whole < ramps[2]);
    values[2 * j + 1] = t - (float)whole;
    values[2 * j] = 1 - values[2 * j + 1];
  }
  return 2 * count;
}
)"};

// Most ReLUs are 0, and which ones is a toss-up, so they are skipped without a branch.
const CPiece relu_piece{R"(
static size_t @_list_positive(const float *sums, uint32_t units, uint32_t *rows, float *values) {
  size_t count = 0;
  for (uint32_t j = 0; j < units; ++j) {
    rows[count] = j;
    values[count] = sums[j];
    count += sums[j] > 0;
  }
  return count;
}
)"};

// A node has its column, the least and the greatest bin inside it, and where each kind of row goes.
constexpr const char* tree_sum = R"(
static void {name}(const uint8_t *bins, double weight, double *scores) {{
  const uint16_t *nodes = {nodes};
  const float *leaves = {leaves};
  float sums[{width}] = {{0}};
  for (size_t tree = 0; tree < {trees}; ++tree) {{
    const size_t splits = {sizes}[tree];
    size_t at = 0;
    while (at < splits) {{
      const uint16_t *node = nodes + 4 * at;
      at = node[bins[node[0]] >= (node[1] & 255) && bins[node[0]] <= node[1] >> 8 ? 2 : 3];
    }}
    for (size_t k = 0; k < {width}; ++k) sums[k] += leaves[k * (splits + 1) + at - splits];
    nodes += 4 * splits;
    leaves += {width} * (splits + 1);
  }}
  for (size_t k = 0; k < {width}; ++k) {{
    const float y = (float)({start}[k] + {scale} * (double)sums[k]);
    scores[{first} + k] += weight * (double){score};
  }}
}}
)";

std::size_t padded(std::size_t count) { return round_up(count, vector_floats); }

// A first layer as one table, from which a row picks some rows. Ramps become their running sums.
class NetWriter {
 public:
  NetWriter(CFile& file, const CColumns& columns, const CRow& row, const model::Model& model,
            const encode::Encoding& encoding, const std::vector<Layer>& layers)
      : file_(file),
        columns_(columns),
        row_(row),
        encoder_(model.encoder),
        layout_(encoder_, encoding),
        layers_(layers),
        parameters_(model::from_layers(layers)),
        weights_(parameters_.weights(0)),
        table_(weights_.columns) {}

  void write(const std::string& name) {
    std::vector<bool> folded(layout_.numbers);
    std::string body = list_ramps(folded);
    body += list_numbers(folded);
    body += list_levels();
    const FloatMatrix first(ConstView{table_.data(), rows(), weights_.columns, weights_.columns});
    body += sum_layer(0, first);
    body += add_sparse();
    std::size_t widest = 0;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      widest = std::max(widest, padded(layers_[i].outputs));
      if (i + 1 == layers_.size()) break;
      body += list_units(layers_[i]);
      body += sum_layer(i + 1, FloatMatrix(parameters_.weights(i + 1)));
    }
    file_.add(fmt::format(
        "\nstatic void {0}(const @_row *row, double weight, double *scores) {{\n"
        "  @_ALIGNED float sums[{1}];\n  uint32_t rows[{2}];\n  float values[{2}];\n"
        "  size_t count = 0;\n  (void)row;\n{3}"
        "  for (size_t k = 0; k < @_outputs; ++k) scores[k] += weight * (double)sums[k];\n}}\n",
        name, widest, std::max(widest, most_listed_), body));
  }

 private:
  [[nodiscard]] std::uint32_t rows() const {
    return static_cast<std::uint32_t>(table_.size() / weights_.columns);
  }
  /// Returns the position of the first. Row 0 is all zeros.
  std::uint32_t append(ConstView some) {
    const std::uint32_t first = rows();
    for (std::size_t i = 0; i < some.rows; ++i)
      table_.insert(table_.end(), some.row(i), some.row(i) + some.columns);
    return first;
  }

  // Where a number is linear between the very points that its ramps are, its weights join them.
  std::string list_ramps(std::vector<bool>& folded) {
    const ConstView looked_up = weights_.row_range(layout_.dense, layout_.looked_up());
    std::vector<std::uint32_t> ramps;
    for (const encode::Layout::Ramps& own : layout_.ramps) {
      const encode::NumberCode& code = encoder_.numbers[own.number];
      FloatMatrix curve = own.curve(looked_up);
      if (layout_.encoding.rank == 0 && !layout_.encoding.clipped && own.bins > 0 &&
          own.bins + 1 == code.knots.size() && code.lowest == code.knots.front() &&
          code.highest == code.knots.back()) {
        folded[own.number] = true;
        for (std::size_t k = 0; k < curve.rows(); ++k)
          blend(1, curve.view().row_range(k, 1),
                static_cast<float>((code.knots[k] - code.center) * code.factor),
                weights_.row_range(own.number, 1));
      }
      const std::uint32_t first = append(curve);
      ramps.insert(ramps.end(), {own.number, first, own.bins,
                                 own.gap ? append(looked_up.row_range(*own.gap, 1)) : 0});
    }
    if (ramps.empty()) return {};
    most_listed_ += 2 * layout_.ramps.size();
    file_.use(ramps_piece);
    return fmt::format("  count = @_list_ramps({}, {}, row->places, rows, values);\n",
                       file_.table("ramps", ramps), layout_.ramps.size());
  }

  std::string list_numbers(const std::vector<bool>& folded) {
    const std::uint32_t first = rows();
    std::vector<std::uint32_t> numbers;
    for (std::uint32_t j = 0; j < folded.size(); ++j) {
      if (folded[j]) continue;
      numbers.push_back(j);
      append(weights_.row_range(j, 1));
    }
    if (numbers.empty()) return {};
    most_listed_ += numbers.size();
    const std::string value =
        layout_.encoding.rank > 0
            ? fmt::format("row->projected[j] * {}[j]", file_.table("scales", layout_.scales))
            : fmt::format("row->scaled[{}[j]]", file_.table("unfolded", numbers));
    return fmt::format(
        "  for (uint32_t j = 0; j < {}; ++j) {{\n    const float x = {};\n"
        "    rows[count] = {} + j;\n    values[count++] = x{};\n  }}\n",
        numbers.size(), value, first,
        layout_.encoding.clipped ? fmt::format(" / sqrtf(1 + x * x / {})",
                                               encode::clipping_bound * encode::clipping_bound)
                                 : "");
  }

  std::string list_levels() {
    std::string text;
    const std::size_t width = encoder_.statistics_width;
    for (std::size_t c = 0, next = layout_.numbers; c < encoder_.categories.size(); ++c) {
      const encode::CategoryCode& code = encoder_.categories[c];
      if (layout_.encoding.statistics && code.has_statistics) {
        const std::uint32_t first =
            append(weights_.row_range(std::exchange(next, next + width), width));
        most_listed_ += width;
        text += fmt::format(
            "  for (uint32_t k = 0; k < {0}; ++k) {{\n    rows[count] = {1} + k;\n"
            "    values[count++] = {2}[row->levels[{3}] * {0} + k];\n  }}\n",
            width, first, file_.table("statistics", code.statistics.flat()), c);
      }
      if (layout_.encoding.alone || code.width() == 0) continue;
      const std::uint32_t first =
          append(weights_.row_range(layout_.dense + layout_.first_indicators[c], code.width()));
      const auto row_of = [&](std::size_t level) {
        return code.indicator(level) == absent ? 0 : first + code.indicator(level);
      };
      ++most_listed_;
      text += fmt::format(
          "  rows[count] = row->levels[{0}] <= {1} ? {2} : {3};\n  values[count++] = 1;\n", c,
          code.listed(),
          code.indicators == 0
              ? fmt::format("{}u", row_of(code.listed()))
              : fmt::format("(row->levels[{0}] < {1} ? {2} + row->levels[{0}] : {3})", c,
                            code.indicators, first, row_of(code.listed())),
          row_of(code.listed() + 1));
    }
    return text;
  }

  std::string sum_layer(std::size_t layer, const FloatMatrix& table) {
    const std::string bias =
        add_padded(file_, "biases", FloatMatrix(parameters_.layers[layer].view().row_range(0, 1)));
    return fmt::format("{}  @_sum_rows({}, {}, {}, rows, values, count, sums);\n",
                       layer == 0 && most_listed_ == 0 ? "  rows[0] = 0;\n  values[0] = 0;\n" : "",
                       bias, add_padded(file_, "weights", table), padded(table.columns()));
  }

  std::string list_units(const Layer& layer) {
    if (layer.activation == Activation::relu) {
      file_.use(relu_piece);
      return fmt::format("  count = @_list_positive(sums, {}, rows, values);\n", layer.outputs);
    }
    return fmt::format(
        "  for (count = 0; count < {0}; ++count) {{\n    rows[count] = (uint32_t)count;\n"
        "    values[count] = sums[count];\n  }}\n{1}",
        layer.outputs, c_activation(layer.activation, Precision::float32, "values", layer.outputs));
  }

  // Rows that are small integers times a power of two stay so, in a quarter of the room.
  std::string sparse_adder() {
    const ConstView rows = weights_.row_range(layout_.head(), layout_.sparse);
    std::vector<float> all = FloatMatrix(rows).flat();
    std::vector<float> steps;
    std::vector<std::int8_t> bytes;
    for (std::size_t k = 0; k < all.size() && bytes.size() == k; ++k) {
      if (k % rows.columns == 0)
        steps.push_back(std::ldexp(1.0F, io::exponent_for({&all[k], rows.columns}, INT8_MAX)));
      if (const float x = all[k] / steps.back(); x == std::trunc(x))
        bytes.push_back(static_cast<std::int8_t>(x));
    }
    const bool narrow = bytes.size() == all.size();
    const std::string table =
        narrow ? file_.table("entries", std::move(bytes)) : file_.table("entries", std::move(all));
    const std::string step =
        narrow ? fmt::format("  value *= {}[feature];\n", file_.table("steps", steps)) : "";
    file_.add(fmt::format(
        "\nstatic void {0}_add(size_t feature, float value, float *restrict sums) {{\n{1}"
        "  for (size_t j = 0; j < {2}; ++j) sums[j] += value * (float){0}[feature * {2} + "
        "j];\n}}\n",
        table, step, rows.columns));
    return table + "_add";
  }

  std::string add_sparse() {
    if (layout_.sparse == 0) return {};
    const std::string add = sparse_adder();
    std::string text;
    if (!encoder_.sparse.empty()) {
      std::vector<std::uint32_t> sources;
      std::vector<float> factors;
      for (const encode::SparseCode& code : encoder_.sparse) {
        sources.push_back(static_cast<std::uint32_t>(columns_.positions[code.input]));
        factors.push_back(code.factor);
      }
      const std::string cell = fmt::format("row->numbers[{}[k]]", file_.table("sources", sources));
      text = fmt::format(
          "  for (size_t k = 0; k < {0}; ++k) {{\n    const double x = {1} * (double){2}[k];\n"
          "    if (fabs(x) > 0) {3}(k, (float)fmax(fmin(x, {4}), -{4}), sums);\n  }}\n",
          sources.size(), row_.number_at(cell), file_.table("factors", factors), add,
          encode::farthest_entry);
    }
    for (std::size_t k = 0, first = encoder_.sparse.size(); k < encoder_.words.size(); ++k) {
      text += fmt::format(
          "{}\n      {}({} + terms.places[i], terms.weights[i] * row->lengths[{}], sums);\n",
          row_.terms_loop(k), add, first, k);
      first += encoder_.words[k].buckets.size();
    }
    return text;
  }

  CFile& file_;
  const CColumns& columns_;
  const CRow& row_;
  const encode::Encoder& encoder_;
  encode::Layout layout_;
  const std::vector<Layer>& layers_;
  const model::Parameters parameters_;
  ConstView weights_;
  std::vector<float> table_;
  std::size_t most_listed_ = 0;
};

}  // namespace

void add_tree_sum(CFile& file, const model::TreeSum& sum, std::size_t outputs,
                  const std::string& name) {
  std::vector<std::uint16_t> sizes;
  std::vector<std::uint16_t> nodes;
  std::vector<float> leaves;
  for (const auto& tree : sum.trees) {
    sizes.push_back(static_cast<std::uint16_t>(tree->splits().size()));
    for (std::size_t s = 0; const kernels::Split& split : tree->splits()) {
      const auto [inside, outside] = tree->children(s++);
      nodes.insert(nodes.end(),
                   {split.column, static_cast<std::uint16_t>(split.low + 256 * split.high), inside,
                    outside});
    }
    leaves.insert(leaves.end(), tree->values().begin(), tree->values().end());
  }
  const std::string least = c_number(model::least_answer);
  std::string score = fmt::format("fmaxf(y, {})", least);
  if (sum.link == Activation::sigmoid) score += fmt::format(" / fmaxf(1 - y, {})", least);
  const std::array tables{file.table("sizes", std::move(sizes)),
                          file.table("nodes", std::move(nodes)),
                          file.table("leaves", std::move(leaves)), file.table("start", sum.start)};
  file.add(fmt::format(
      tree_sum, fmt::arg("name", name), fmt::arg("sizes", tables[0]), fmt::arg("nodes", tables[1]),
      fmt::arg("leaves", tables[2]), fmt::arg("start", tables[3]),
      fmt::arg("trees", sum.trees.size()), fmt::arg("width", sum.start.size()),
      fmt::arg("scale", c_number(sum.scale)), fmt::arg("first", outputs - sum.start.size()),
      fmt::arg("score", sum.link == Activation::identity ? "y" : "logf(" + score + ")")));
}

void add_member(CFile& file, const CColumns& columns, const CRow& row, const model::Model& model,
                const model::Predictor& member, const std::string& name) {
  struct Writer final : model::Exporter {
    std::function<void(const std::vector<Layer>&)> layers;
    std::function<void(const model::TreeSum&)> trees;
    void add_layers(const std::vector<Layer>& all) override { layers(all); }
    void add_trees(const model::TreeSum& sum) override { trees(sum); }
  } writer;
  writer.layers = [&](const std::vector<Layer>& layers) {
    NetWriter(file, columns, row, model, member.encoding, layers).write(name);
  };
  writer.trees = [&](const model::TreeSum& sum) { add_tree_sum(file, sum, model.outputs(), name); };
  member.export_to(writer);
}

}  // namespace rankstream::exporting
