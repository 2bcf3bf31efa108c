#include "compress/student.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "encode/fit_encoder.h"
#include "infer/inputs.h"
#include "io/number.h"

namespace rankstream::compressing {
namespace {

// The real rows as a data set of their own, in which no column passes for an identifier.
Dataset::Contents data_to_learn(const Original& original, const Table& real) {
  Dataset::Contents data{.table = real};
  spec::DataSpec& spec = data.spec;
  spec.named = real.named;
  spec.guarded = false;
  for (std::size_t i = 0; i < real.columns.size(); ++i) {
    const std::size_t field = original.spec.inputs[i];
    spec.fields.push_back(original.spec.fields[field]);
    spec.inputs.push_back(i);
    if (!real.sparse) data.kept.push_back(i);
    if (field == original.spec.exposure) spec.exposure = i;
    if (const int direction = original.spec.direction(field)) spec.directions[i] = direction;
    if (original.model != nullptr && real.columns[i].kind == table::Kind::text &&
        std::ranges::count(original.model->encoder.words, i, &encode::WordCode::input) == 0)
      data.categorical.push_back(i);
  }
  return data;
}

// A column of few values has a knot at each. Else they are quantiles, among which a common value
// counts for little, with one more in each tail, since that is long.
void choose_knots(std::size_t most, const std::vector<double>& sorted, encode::NumberCode& code) {
  std::vector<double> thinned;
  const std::size_t longest = sorted.size() / most + 1;
  for (std::size_t i = 0; i < sorted.size(); ++i) {
    if (i < longest || sorted[i - longest] != sorted[i]) thinned.push_back(sorted[i]);
  }
  std::vector<double> exact = thinned;
  exact.erase(std::ranges::unique(exact).begin(), exact.end());
  if (exact.size() > most) {
    const std::size_t last = thinned.size() - 1;
    exact = {thinned[last / (5 * most)], thinned[last - last / (5 * most)]};
    for (std::size_t k = 0; k + 2 < most; ++k) exact.push_back(thinned[k * last / (most - 3)]);
    std::ranges::sort(exact);
  }
  // Values that a float cannot tell apart would make a cliff.
  const auto is_blurred = [&](double a, double b) {
    return b - a <=
           std::min(1e-6 * std::abs(b), b == std::floor(b) ? 0.5 : HUGE_VAL) + 1e-9 / code.factor;
  };
  exact.erase(std::ranges::unique(exact, is_blurred).begin(), exact.end());
  if (exact.size() < 2) return;
  code.knots = exact;
  for (std::size_t k = 0; k < exact.size(); ++k) {
    const double room = std::min(k > 0 ? exact[k] - exact[k - 1] : HUGE_VAL,
                                 k + 1 < exact.size() ? exact[k + 1] - exact[k] : HUGE_VAL);
    code.knots[k] = shortened(exact[k], room / 50);
  }
}

// Nothing is known of the original beyond the values that it was asked about, so past the last knot
// the answer stays what it is there. An export can then look the number up together with its ramps.
void fit_to_values(const Table& real, std::size_t most_knots, encode::NumberCode& code) {
  const double slack = 0.01 / code.factor;
  code.fill = code.center = shortened(code.center, slack);
  code.lowest = shortened(code.lowest, slack);
  code.highest = std::max(shortened(code.highest, slack), code.lowest);
  if (!code.knots.empty()) {
    std::vector<double> sorted;
    for (std::size_t row = 0; row < real.rows(); ++row) {
      const double x = encode::part_of(code.part, real.at(row, code.input));
      if (!std::isnan(x)) sorted.push_back(x);
    }
    std::ranges::sort(sorted);
    choose_knots(most_knots, sorted, code);
    std::tie(code.lowest, code.highest) = std::pair(code.knots.front(), code.knots.back());
    constexpr double farthest = 12;  // Larger inputs would upset the steps.
    const double reach = std::max(code.highest - code.center, code.center - code.lowest);
    code.factor = std::min(code.factor, farthest / reach);
  }
  code.factor = shortened(code.factor, code.factor / 20);
}

// An unlisted level sets no feature, so there is no indicator for them all.
void choose_indicators(encode::CategoryCode& code) {
  constexpr std::size_t most_indicators = 40;
  code.pruned = std::exchange(code.pooled, false);
  if (!code.keys.empty()) return;
  code.has_statistics = code.listed() > most_indicators;
  code.indicators = std::min(code.listed(), most_indicators);
}

// A level starts as the mean of the answers that it gets and a measure of how common it is, which
// is what the original is likely to have used.
void start_statistics(const Lesson& lesson, std::uint64_t seed, encode::Encoder& encoder) {
  const encode::TableCoder coder(lesson.table, lesson.spec, encoder, in_order(lesson.table));
  const std::size_t width = encoder.statistics_width;
  const std::size_t outputs = lesson.spec.target.outputs();
  const std::size_t means =
      std::min(lesson.spec.target.classes.size() == 2 ? 1 : outputs, width - 1);
  const objective::Moments moments(lesson.targets, outputs, rows_in({0, lesson.rows.size()}));
  Random random(seed, Stream::factors);
  for (std::size_t c = 0; c < encoder.categories.size(); ++c) {
    encode::CategoryCode& code = encoder.categories[c];
    if (!code.has_statistics) continue;
    FloatMatrix& table = code.statistics = FloatMatrix(code.listed() + 2, width);
    std::vector<float> counts(table.rows());
    for (std::size_t i = 0; i < lesson.rows.size(); ++i) {
      const std::size_t level = coder.level_at(c, lesson.rows[i]);
      ++counts[level];
      for (std::size_t k = 0; k < means; ++k)
        table(level, k) += lesson.targets.values(i, k) - static_cast<float>(moments.mean(k));
    }
    const float usual = static_cast<float>(lesson.rows.size()) / static_cast<float>(table.rows());
    for (std::size_t level = 0; level < table.rows(); ++level) {
      for (std::size_t k = 0; k < width && counts[level] > 0; ++k) {
        float& value = table(level, k);
        if (k < means) {
          const double deviation = std::sqrt(lesson.objective().variance(moments.mean(k)) + 1e-6);
          value /= (counts[level] + 10) * static_cast<float>(deviation);
        } else {
          value = k == means ? std::log(counts[level] / usual) / 4 : random.symmetric() / 20;
        }
      }
    }
  }
}

}  // namespace

std::vector<std::size_t> Student::hidden() const {
  const std::vector<std::size_t> widths = weights.widths();
  return {widths.begin() + 1, widths.end() - 1};
}

std::vector<Activation> Student::activations() const {
  std::vector<Activation> all(weights.layers.size(), Activation::relu);
  all.back() = Activation::identity;
  return all;
}

double shortened(double x, double slack) {
  for (int digits = 1; digits < 17; ++digits) {
    const double near = io::parse_plain_number(fmt::format("{:.{}g}", x, digits)).value_or(x);
    if (std::abs(near - x) <= slack) return near;
  }
  return x;
}

encode::Encoder first_codes(const Original& original, const Table& real, ThreadPool& pool) {
  const Dataset::Contents data = data_to_learn(original, real);
  spec::DataSpec spec = data.spec;
  const RowList rows = table::every_row(real);
  ThreadPool one_thread(1);  // So that the sums do not depend on the machine.
  Communicator alone;
  Warnings unheard;
  const spec::Profile profile = infer::infer_inputs(data, {data.table, rows}, {.rich = true}, spec,
                                                    one_thread, alone, unheard);
  const std::size_t rank = original.spec.target.outputs() > 3 ? 8 : 4;
  encode::Encoder encoder = encode::fit_rich({data.table, rows}, spec, profile, rank);
  // Columns without values were left out, which moved the others.
  const auto restore = [&](auto& codes) {
    for (auto& code : codes) code.input = spec.inputs[code.input];
  };
  restore(encoder.numbers);
  restore(encoder.categories);
  restore(encoder.words);
  restore(encoder.sparse);
  // Our own model knows which words count, and by how much.
  if (original.model != nullptr) encoder.words = original.model->encoder.words;
  // Every weight of a ramp is updated at each step, so many columns get fewer each.
  const std::size_t most_knots =
      std::clamp<std::size_t>(1500 / (encoder.numbers.size() + 1), 12,
                              std::min<std::size_t>(Student::most_knots, real.rows() / 20 + 24));
  // The knots cover a far tail, for which fit has a second code.
  const auto is_spare = [](const encode::NumberCode& first, const encode::NumberCode& code) {
    return code.input == first.input && code.part == first.part && !first.knots.empty();
  };
  encoder.numbers.erase(std::ranges::unique(encoder.numbers, is_spare).begin(),
                        encoder.numbers.end());
  pool.run(encoder.numbers.size(),
           [&](std::size_t j) { fit_to_values(real, most_knots, encoder.numbers[j]); });
  std::ranges::for_each(encoder.categories, choose_indicators);
  std::erase_if(encoder.categories,
                [](const auto& code) { return code.listed() == 0 && !code.gaps; });
  return encoder;
}

Student new_student(encode::Encoder codes, const std::vector<std::size_t>& hidden,
                    const Lesson& lesson, std::uint64_t seed) {
  Student student{std::move(codes)};
  if (student.encoder.statistics() > 0) start_statistics(lesson, seed, student.encoder);
  const encode::Layout layout = student.layout();
  const std::size_t outputs = lesson.spec.target.outputs();
  std::vector<std::size_t> widths{layout.features()};
  widths.insert(widths.end(), hidden.begin(), hidden.end());
  widths.push_back(outputs);
  model::Parameters& weights = student.weights =
      model::sparse_parameters(widths, layout.head(), seed);
  // Random ramps would be noise to unlearn, so the units start from the numbers themselves.
  const View numbers = weights.weights(0).row_range(0, layout.dense);
  blend(3, numbers, 0, numbers);
  const View ramps = weights.weights(0).row_range(layout.dense, layout.looked_up());
  blend(0.1F, ramps, 0, ramps);
  const RowList all = rows_in({0, lesson.rows.size()});
  std::ranges::copy(
      lesson.objective().constant(lesson.targets, all, {lesson.targets, outputs, all}),
      weights.bias(hidden.size()));
  if (lesson.spec.directions.empty()) return student;
  student.signs = optim::signs_in_turn(hidden);
  optim::Signs(student.encoder, layout, lesson.spec.target, student.signs).start(weights);
  return student;
}

}  // namespace rankstream::compressing
