#include <algorithm>
#include <cmath>
#include <limits>

#include "export/c_members.h"
#include "export/export.h"

namespace rankstream::exporting {
namespace {

constexpr const char* interval_declaration = R"(
/* Sets the ends of intervals that hold the share `coverage` of new rows' targets. Returns 0, or -1 if
 * that is not above 0 and at most {most}. */
int @_predict_interval({parameters}, double coverage,
                       double low[], double high[]);
)";

constexpr const char* set_declaration = R"(
/* Sets `chosen` to 1 for each class in a set that holds the true one in the share `coverage` of new
 * rows, and else to 0. Returns 0, or -1 if that is not above 0 and at most {most}. */
int @_predict_set({parameters}, double coverage, int chosen[]);
)";

constexpr const char* covering = R"(  @_row row;
  double output[@_outputs];
  size_t level = 0;
  while (level < {levels} && !({coverages}[level] >= coverage - 1e-9)) ++level;
  if (level == {levels} || !(coverage > 0)) return -1;
  @_read_row(numbers, texts, &row);
  @_answer(&row, output);
)";

// As Coverage::apply.
constexpr const char* set_function = R"(
int @_predict_set({parameters}, double coverage, int chosen[]) {{
{covering}  size_t likeliest = 0;
  for (size_t k = 0; k < @_outputs; ++k) {{
    chosen[k] = output[k] >= {lows}[level];
    if (output[k] > output[likeliest]) likeliest = k;
  }}
  chosen[likeliest] = 1;
  return 0;
}}
)";

// As Coverage::apply and adjust. Each output has its origin, factor, power, floor, and the scaled
// answer under which an interval starts at the floor.
constexpr const char* interval_function = R"(
int @_predict_interval({parameters}, double coverage,
                       double low[], double high[]) {{
{covering}  const double exposure = {exposure};
  double scaled[@_outputs], spread[@_outputs] = {{0}}, blanks[@_outputs] = {{0}};
  for (size_t k = 0; k < @_outputs; ++k) scaled[k] = (output[k] - {constants}[5 * k]) * {constants}[5 * k + 1];
{spread}{blanks}  for (size_t k = 0; k < @_outputs; ++k) {{
    const double *own = {constants} + 5 * k;
    const double unit = pow(fmax(scaled[k], 0) + {lift}, own[2]) * exp(spread[k]) / own[1];
    low[k] = scaled[k] < own[4] ? own[3] : fmax(output[k] + {lows}[k * {levels} + level] * unit, own[3]);
    high[k] = fmax(output[k] + {highs}[k * {levels} + level] * unit, own[3]);
    if (!(exposure > 0)) low[k] = high[k] = output[k];
    const double half = (high[k] - low[k]) / 2;
    const double more = hypot(half, {reaches}[level] * exposure * blanks[k]) - half;
    low[k] = low[k] - more < own[3] ? own[3] : low[k] - more;
    high[k] += more;
  }}
  return 0;
}}
)";

constexpr const char* softmax_lines = R"(  double peak = output[0], total = 0;
  for (size_t k = 1; k < @_outputs; ++k) peak = output[k] > peak ? output[k] : peak;
  for (size_t k = 0; k < @_outputs; ++k) total += output[k] = (double)expf((float)(output[k] - peak));
  for (size_t k = 0; k < @_outputs; ++k) output[k] /= total;
)";

class EnsembleWriter {
 public:
  EnsembleWriter(const model::Model& model, std::string_view prefix)
      : model_(model), target_(model.spec.target), file_(prefix), columns_(model.spec) {}

  std::string write(const std::string& statement) && {
    const model::Coverage& coverage = model_.coverage;
    const bool covers = coverage.rows > 0 && coverage.lows.columns > 0;
    file_.add(c_opening("model", statement));
    if (covers)
      file_.add(fmt::format(
          fmt::runtime(target_.classes.empty() ? interval_declaration : set_declaration),
          fmt::arg("parameters", columns_parameters),
          fmt::arg("most", model::coverage_at(coverage.lows.columns - 1))));
    columns_.declare(file_);
    row_.emplace(file_, columns_, model_);
    add_answer();
    file_.add(
        fmt::format("\nvoid @_predict_columns({}, double output[]) {{\n  @_row row;\n"
                    "  @_read_row(numbers, texts, &row);\n  @_answer(&row, output);\n}}\n",
                    columns_parameters));
    if (covers) add_coverage();
    return file_.text();
  }

 private:
  // `predict` refuses one that is negative.
  [[nodiscard]] std::string exposure(std::string_view numbers) const {
    if (model_.spec.exposure == absent) return "1";
    return fmt::format("({0} >= 0 ? {0} : (double)NAN)",
                       row_->number(model_.spec.input_of(model_.spec.exposure), numbers));
  }

  // As model::to_predictions.
  [[nodiscard]] std::string link_lines() {
    const char* each = "  for (size_t k = 0; k < @_outputs; ++k)";
    if (target_.link() == Activation::softmax) return softmax_lines;
    if (target_.link() == Activation::sigmoid)
      return fmt::format("{} output[k] = 1 / (1 + exp(-output[k]));\n", each);
    constexpr double largest = std::numeric_limits<double>::max();
    std::vector<double> constants;
    for (std::size_t k = 0; k < target_.outputs(); ++k) {
      const auto [lowest, highest] =
          target_.limits.empty() ? spec::Extent{-largest, largest} : target_.limits[k];
      constants.insert(constants.end(), {target_.factor[k], target_.offset[k], lowest, highest});
    }
    return fmt::format(
        "{} {{\n    const double *own = {} + 4 * k, y = {} / own[0] + own[1];\n"
        "    output[k] = (y < own[2] ? own[2] : y > own[3] ? own[3] : y) * {};\n  }}\n",
        each, file_.table("targets", constants),
        target_.link() == Activation::exp ? "exp(fmin(output[k], 100))" : "output[k]",
        exposure("row->numbers"));
  }

  void add_answer() {
    std::string body = fmt::format("  for (size_t k = 0; k < @_outputs; ++k) output[k] = {}[k];\n",
                                   file_.table("bias", model_.bias));
    for (std::size_t m = 0; const auto& [predictor, weight] : model_.members) {
      const std::string name = fmt::format("@_member{}", m++);
      add_member(file_, columns_, *row_, model_, *predictor, name);
      body += fmt::format("  {}(row{}, {}, output);\n", name,
                          predictor->encoding.binned ? "->bins" : "", c_number(weight));
    }
    body += link_lines();
    file_.add(fmt::format(
        "\nstatic void @_answer(const @_row *row, double *output) {{\n  (void)row;\n{}}}\n", body));
  }

  [[nodiscard]] std::string spread_lines() {
    const model::ErrorScale& spread = model_.coverage.spread;
    if (!spread.trees) return {};
    file_.use(bin_piece);
    add_tree_sum(file_, spread.trees->sum(), model_.outputs(), "@_spread");
    std::vector<std::string> bins;
    bins.reserve(spread.edges.size() + spread.codes.size());
    for (const std::vector<float>& edges : spread.edges)
      bins.push_back(fmt::format("@_bin((float)scaled[{}], {}, {}, 1)", bins.size(),
                                 file_.table("edges", edges), edges.size()));
    for (const std::size_t code : spread.codes) bins.push_back(fmt::format("row.bins[{}]", code));
    return fmt::format("  const uint8_t bins[] = {{\n      {}}};\n  @_spread(bins, 1, spread);\n",
                       fmt::join(bins, ",\n      "));
  }

  void add_coverage() {
    const model::Coverage& coverage = model_.coverage;
    const std::size_t levels = coverage.lows.columns;
    std::vector<double> coverages;
    std::vector<double> reaches(levels);
    for (std::size_t level = 0; level < levels; ++level)
      reaches[level] = model::normal_reach(coverages.emplace_back(model::coverage_at(level)));
    const std::string start =
        fmt::format(covering, fmt::arg("levels", levels),
                    fmt::arg("coverages", file_.table("coverages", coverages)));
    const std::string lows = file_.table("lows", coverage.lows.values);
    if (!target_.classes.empty()) {
      file_.add(fmt::format(set_function, fmt::arg("parameters", columns_parameters),
                            fmt::arg("covering", start), fmt::arg("lows", lows)));
      return;
    }
    std::vector<double> constants;
    for (std::size_t k = 0; k < target_.outputs(); ++k)
      constants.insert(
          constants.end(),
          {model::scaled_origin(target_, k), target_.factor[k], coverage.spread.powers[k],
           target_.limits.empty() ? -HUGE_VAL : target_.limits[k].lowest, coverage.zero_below[k]});
    std::string blanks;
    for (const auto& [input, errors] : coverage.blanks) {
      const std::string test = row_->is_gap(input);
      blanks += fmt::format(
          "  for (size_t k = 0; k < @_outputs && {}; ++k)\n    blanks[k] = hypot(blanks[k], "
          "{}[k]);\n",
          test, file_.table("errors", errors));
    }
    const std::string spread = spread_lines();
    const std::array tables{file_.table("constants", constants),
                            file_.table("highs", coverage.highs.values),
                            file_.table("reaches", reaches)};
    file_.add(fmt::format(interval_function, fmt::arg("parameters", columns_parameters),
                          fmt::arg("covering", start), fmt::arg("exposure", exposure("numbers")),
                          fmt::arg("constants", tables[0]), fmt::arg("spread", spread),
                          fmt::arg("blanks", blanks), fmt::arg("lift", model::ErrorScale::lift),
                          fmt::arg("lows", lows), fmt::arg("highs", tables[1]),
                          fmt::arg("levels", levels), fmt::arg("reaches", tables[2])));
  }

  const model::Model& model_;
  const spec::Target& target_;
  CFile file_;
  CColumns columns_;
  std::optional<CRow> row_;
};

}  // namespace

std::string ensemble_to_c(const model::Model& model, std::string_view prefix,
                          const std::string& statement) {
  return EnsembleWriter(model, prefix).write(statement);
}

}  // namespace rankstream::exporting
