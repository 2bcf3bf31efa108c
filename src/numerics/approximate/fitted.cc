#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "linalg/factorize.h"
#include "linalg/parallel.h"
#include "numerics/approximate/constructions.h"
#include "numerics/approximate/shallow.h"

namespace rankstream::approximation {
namespace {

// Fits on a few points, and adds those of a larger pool, or of a failed proof, where it is worst.
class Grower {
 public:
  Grower(const Specification& task, const ApproximateOptions& options)
      : task_(task),
        inputs_(task.domain.size()),
        minimax_(task.norm == Norm::sup),
        random_(task.claim.seed, Stream::weights),
        net_{options.activation.value_or(Activation::tanh), inputs_} {
    const Rows drawn =
        task.function ? task.draw(20000, {task.claim.seed, Stream::points}) : task.table;
    const auto [least, most] = std::ranges::minmax(drawn.y);
    middle_ = least / 2 + most / 2;
    scale_ = most > least ? most / 2 - least / 2 : 1;
    goal_ = 0.98 * *task.claim.tolerance / scale_ / (minimax_ ? 1 : 1.25 * task.volume());
    for (const std::size_t i : Random(task.claim.seed, Stream::split).permutation(drawn.y.size()))
      add(pool_, linalg::row(drawn.x, i), drawn.y[i]);
  }

  Candidate run(std::size_t most_units) && {
    if (try_plane()) return std::move(*best_);
    // The rounding of the fit, or of the network's own sums, is larger than this.
    const double finest = task_.claim.precision == Precision::float32 ? 1e-7 : 1e-12;
    if (goal_ < finest && task_.function) {
      refuse(
          "The tolerance {:g} is under {:g} of the function's variation, which no fitted network "
          "reaches. Raise it, or narrow the domain.",
          *task_.claim.tolerance, finest);
    }
    double record = unbounded;
    int idle = 0;
    for (std::size_t units = 1; idle < 8;
         units = std::min(std::max(units + 1, units * 5 / 4), most_units)) {
      const double reached = grow_to(units);
      if (reached <= 1.5 * goal_ && settle()) return std::move(*best_);
      idle = reached < 0.9 * record ? 0 : idle + 1;
      record = std::min(record, reached);
      if (units == most_units || undecided_) break;
    }
    if (!undecided_) judge(layers());
    return std::move(*best_);
  }

 private:
  void add(Rows& rows, std::span<const double> point, double value) const {
    std::vector<double> scaled(inputs_);
    for (std::size_t j = 0; j < inputs_; ++j) scaled[j] = (point[j] - center(j)) / radius(j);
    rows.add(scaled, (value - middle_) / scale_);
  }

  [[nodiscard]] double center(std::size_t j) const {
    return task_.domain[j].lower / 2 + task_.domain[j].upper / 2;
  }
  [[nodiscard]] double radius(std::size_t j) const {
    return task_.domain[j].upper / 2 - task_.domain[j].lower / 2;
  }

  // Adds a unit on the scaled inputs to a layer on the real ones.
  void unscale(const double* unit, double gain, Layer& layer) const {
    double& bias = layer.bias.emplace_back(gain * unit[inputs_]);
    for (std::size_t j = 0; j < inputs_; ++j)
      bias -= layer.weight.emplace_back(gain * unit[j] / radius(j)) * center(j);
  }

  [[nodiscard]] std::vector<Layer> layers() const {
    Layer hidden{inputs_, net_.units(), {}, {}, net_.activation};
    Layer out{net_.units(), 1, {}, {middle_ + scale_ * net_.numbers.back()}};
    for (std::size_t unit = 0; unit < net_.units(); ++unit) {
      const double* numbers = &net_.numbers[unit * (inputs_ + 2)];
      unscale(numbers, 1, hidden);
      out.weight.push_back(scale_ * numbers[inputs_ + 1]);
    }
    return {hidden, out};
  }

  bool judge(std::vector<Layer> layers) {
    Candidate made{model::plain_network(std::move(layers), task_.claim.precision)};
    made.proof = last_ = task_.check(made.network);
    rounding_ = task_.rounding(made.network);
    if (!best_ || last_.holds || last_.upper < best_->proof.upper) best_ = std::move(made);
    return last_.holds;
  }

  bool try_plane() {
    Matrix design{pool_.y.size(), inputs_ + 1};
    for (std::size_t i = 0; i < design.rows; ++i)
      *std::ranges::copy(linalg::row(pool_.x, i), &design(i, 0)).out = 1;
    Matrix plane = linalg::multiply({pool_.y.data(), 1, design.rows}, design);
    linalg::PositiveSolver(linalg::gram(design)).solve(plane.values.data(), 1);
    std::vector<double> errors(design.rows);
    linalg::apply(design, plane.values, errors);
    linalg::mix(1, errors, -1, pool_.y);
    const auto [least, most] = std::ranges::minmax(errors);
    if (most - least > 2 * goal_) return false;
    plane.values.back() += middle_ / scale_ - (most + least) / 2;
    Layer layer{inputs_, 1};
    unscale(plane.values.data(), scale_, layer);
    return judge({layer});
  }

  // From the last network, and from as many fresh ones as are cheap.
  double grow_to(std::size_t units) {
    const std::size_t numbers = units * (inputs_ + 2);
    for (; drawn_ < std::min(std::max(200 * inputs_, 10 * numbers), pool_.y.size()); ++drawn_)
      rows_.add(linalg::row(pool_.x, drawn_), pool_.y[drawn_]);
    const std::vector<double> errors = net_.errors(rows_);
    const auto worst = static_cast<std::size_t>(
        std::ranges::max_element(errors, {}, [](double e) { return std::abs(e); }) -
        errors.begin());
    std::vector<Shallow> starts(std::clamp<std::size_t>(160 / numbers, 1, 4) * 2,
                                {net_.activation, inputs_});
    starts[0] = net_;
    if (net_.units() > 0) starts[0].add_unit(linalg::row(rows_.x, worst), random_);
    for (Shallow& start : starts) {
      while (start.units() < units)
        start.add_unit(linalg::row(rows_.x, random_.bits() % rows_.y.size()), random_);
    }
    std::vector<double> scores(starts.size());
    linalg::in_parallel(starts.size(), [&](std::size_t i) {
      scores[i] = train_shallow(starts[i], rows_, goal_, minimax_, task_.monitor);
    });
    task_.monitor.require({"fitting", units});
    net_ = starts[static_cast<std::size_t>(std::ranges::min_element(scores) - scores.begin())];
    return std::ranges::min(scores);
  }

  // Returns how many there were.
  std::size_t add_worst_of_pool() {
    const std::vector<double> errors = net_.errors(pool_);
    std::vector<std::size_t> over;
    for (std::size_t i = 0; i < errors.size() && minimax_; ++i) {
      if (std::abs(errors[i]) > goal_) over.push_back(i);
    }
    std::ranges::sort(over, {}, [&](std::size_t i) { return std::pair(-std::abs(errors[i]), i); });
    constexpr std::size_t most = 48;
    for (std::size_t k = 0; k < over.size(); k += 1 + over.size() / most)
      rows_.add(linalg::row(pool_.x, over[k]), pool_.y[over[k]]);
    return over.size();
  }

  // A failed proof yields the point to fix next. Its neighbours at several distances go with it.
  void add_around(const std::vector<double>& point) {
    std::vector<double> near(inputs_);
    for (int k = 0; k < 24; ++k) {
      random_.fill(near);
      for (std::size_t j = 0; j < inputs_; ++j) {
        near[j] =
            std::clamp(point[j] + (k == 0 ? 0 : near[j] * radius(j) * std::exp2(-2 - k / 2.0)),
                       task_.domain[j].lower, task_.domain[j].upper);
      }
      add(rows_, near, task_.function->value(near));
    }
  }

  bool settle() {
    for (int round = 0; round < 10; ++round) {
      if (add_worst_of_pool() == 0) {
        if (judge(layers())) return true;
        const double tolerance = *task_.claim.tolerance;
        undecided_ = minimax_ && last_.boxes > 0 && rounding_ == 0 && !last_.refuted;
        undecided_ = undecided_ || rounding_ > tolerance;
        if (undecided_) return false;
        if (task_.function && !last_.worst.empty()) add_around(last_.worst);
        goal_ =
            minimax_
                ? std::min(goal_,
                           0.98 * (tolerance - std::min(1.1 * rounding_, 0.9 * tolerance)) / scale_)
                : 0.85 * goal_;
      }
      if (train_shallow(net_, rows_, goal_, minimax_, task_.monitor) > goal_) return false;
    }
    return false;
  }

  const Specification& task_;
  std::size_t inputs_;
  bool minimax_;
  Random random_;
  Shallow net_;
  double middle_ = 0;  // Values are fitted less this, over `scale_`.
  double scale_ = 1;
  double goal_ = 0;
  Rows pool_;
  Rows rows_;
  std::size_t drawn_ = 0;
  std::optional<Candidate> best_;
  Proof last_;
  double rounding_ = 0;
  bool undecided_ = false;  // The proof is at fault, so more units would not help.
};

// How often the function turns back by more than `depth` along a line through the point.
std::size_t turns_along(const Specification& task, std::vector<double> point, std::size_t axis,
                        double depth, Random& random) {
  constexpr int samples = 16384;
  const Variable& variable = task.domain[axis];
  std::size_t turns = 0;
  double direction = 1;
  double furthest = -unbounded;
  std::array<double, 1> jitter{};  // Even steps could fall in with a period.
  for (int k = 0; k < samples; ++k) {
    random.fill(jitter);
    point[axis] = std::lerp(variable.lower, variable.upper, (k + (1 + jitter[0]) / 2) / samples);
    const double value = direction * task.function->value(point);
    furthest = std::max(furthest, value);
    if (value >= furthest - depth) continue;
    ++turns;
    direction = -direction;
    furthest = -value;
  }
  return turns;
}

// A network within the tolerance must make each turn that is deeper than twice that. A ReLU adds at
// most one on a line, and the other units about as few.
void refuse_if_hopeless(const Specification& task, std::size_t most_units) {
  if (!task.function || !task.function->is_formula() || task.norm != Norm::sup) return;
  Random random(task.claim.seed, Stream::probes);
  const Rows anywhere = task.draw(4, random);
  for (std::size_t axis = 0; axis < std::min(task.domain.size(), most_proved_variables); ++axis) {
    const auto point = linalg::row(anywhere.x, axis + 1);
    const std::size_t turns =
        turns_along(task, {point.begin(), point.end()}, axis, 2 * *task.claim.tolerance, random);
    if (turns <= 2 * most_units + 100) continue;
    refuse(
        "Along {} the function turns at least {} times, which {} cannot follow. Raise the "
        "tolerance or `max_units`, or narrow the domain.",
        printable(task.domain[axis].name), turns - 1, counted(most_units, "unit"));
  }
}

}  // namespace

Candidate build_fitted(const Specification& task, const ApproximateOptions& options) {
  refuse_if_hopeless(task, options.max_units);
  return Grower(task, options).run(options.max_units);
}

}  // namespace rankstream::approximation
