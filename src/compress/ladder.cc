#include "compress/ladder.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "compress/prune.h"
#include "core/random.h"

namespace rankstream::compressing {
namespace {

// What one wide network is given.
struct Plan {
  std::size_t made_rows = 0;
  std::vector<std::size_t> hidden = {};
};

// More rows let the original hold more detail, and so do levels and classes. A larger file can keep
// more of it.
double usual_work(const Workshop& workshop) {
  const Table& table = workshop.learned.table;
  const double size =
      static_cast<double>(table.rows()) * std::sqrt(static_cast<double>(cells_per_row(table)));
  const bool detailed =
      workshop.spec.target.outputs() > 2 ||
      std::ranges::count(table.columns, table::Kind::text, &table::Column::kind) > 0;
  const double room = workshop.options.tolerance
                          ? 1
                          : static_cast<double>(workshop.options.max_bytes.value_or(0)) / 1e5;
  constexpr std::array efforts{0.25, 1.0, 5.0};
  return efforts.at(static_cast<std::size_t>(workshop.options.effort)) * (detailed ? 2 : 1) *
         std::clamp(room, 1.0, 3.0) * (30e9 + 1.3e6 * std::min(size, 4e5));
}

Plan plan_for(double work, const Workshop& workshop, const encode::Encoder& codes) {
  constexpr double unit_work = 50e9;
  constexpr double most_cells = 40e6;
  const auto cells =
      static_cast<double>(cells_per_row(workshop.learned.table) + workshop.spec.target.outputs());
  const double rows = std::min(130e3 * std::sqrt(work / unit_work), most_cells / cells);
  // Pruning cannot make much use of a network that is many times too large.
  const auto limit = static_cast<double>(workshop.options.max_bytes.value_or(unlimited));
  const double wanted = std::min(96 * std::cbrt(work / unit_work), 24 + 0.6 * std::sqrt(limit));
  constexpr std::size_t step = 2 * vector_floats;
  const auto units =
      static_cast<std::size_t>(std::clamp(std::round(wanted / step), 1.0, 16.0)) * step;
  Plan plan{std::max<std::size_t>(static_cast<std::size_t>(rows), 1000)};
  if (const std::size_t features = codes.sparse_features(); features > 0) {
    constexpr std::size_t most_weights = 16'000'000;
    plan.hidden = {std::clamp(most_weights / features / step * step, step, units)};
    if (codes.numbers.size() + codes.categories.size() <= 1) return plan;
  }
  const std::size_t first = plan.hidden.empty() ? units : plan.hidden[0];
  plan.hidden = {
      first, std::max(first / 2, std::min(round_up(workshop.spec.target.outputs(), step), first))};
  return plan;
}

}  // namespace

Ladder::Ladder(const Workshop& workshop)
    : workshop_(workshop),
      limit_(workshop.options.max_bytes.value_or(unlimited)),
      codes_(first_codes(workshop.original, workshop.learned.table, workshop.pool)),
      coder_(workshop.learned.table, workshop.spec, codes_, in_order(workshop.learned.table)),
      packer_(workshop.spec, codes_, workshop.learned, workshop.choosing, workshop.report, limit_) {
  require_room(packer_.least_bytes());
  mixer_.emplace(workshop.original, workshop.learned, coder_, workshop.options.seed, workshop.pool);
}

void Ladder::require_room(std::size_t bytes) const {
  if (bytes > limit_)
    refuse(
        "`max_bytes` is {}, but the names of the columns and the smallest network take about {}. "
        "Allow more.",
        limit_, round_up(bytes + 400, 100));
}

void Ladder::teach(Rung& rung, const Course& course) {
  rung.seed = scramble(rung.seed, rung.student.weights.count());
  rung.survey =
      distil(rung.student, *lesson_, course, rung.seed, workshop_.pool, [&](double share) {
        workshop_.monitor.require({"distilling", static_cast<std::size_t>(100 * share), 100});
      });
}

// Pruning counts bytes only roughly, so it is repeated until the file agrees.
Student Ladder::shrink(const Rung& from, std::size_t bytes, std::size_t width) const {
  const std::size_t before = packer_.bare_bytes(from.student, width);
  if (before <= bytes) return from.student;
  for (std::size_t freed = before - bytes;;) {
    Student student = prune(from.student, from.survey, freed, width);
    const std::size_t after = packer_.bare_bytes(student, width);
    if (after <= bytes || freed > 4 * before) return student;
    freed += (after - bytes) / 2 + freed / 200 + 8;
  }
}

Rung Ladder::finish(Rung rung, const Course& course) {
  teach(rung, course);
  rung.packed = packer_.pack(rung.student, workshop_.pool);
  rung.packed.made_rows = lesson_->rows.size();
  require_room(rung.packed.bytes);
  tried_.push_back(rung.packed);
  return rung;
}

// If it is too large, it is pruned on the way, while its rate is still high.
Rung Ladder::top(double times) {
  work_ = times * usual_work(workshop_);
  const Plan plan = plan_for(work_, workshop_, codes_);
  workshop_.monitor.require({"asking"});
  Warnings repeated;
  lesson_.emplace(workshop_.original, workshop_.spec, *mixer_, plan.made_rows, workshop_.pool,
                  tried_.empty() ? workshop_.warnings : repeated);
  const std::uint64_t seed = workshop_.options.seed;
  Rung wide{new_student(codes_, plan.hidden, *lesson_, seed), seed};
  // What is left over is for the background of reasons.
  const std::size_t target =
      limit_ - std::min<std::size_t>((limit_ - packer_.least_bytes()) / 20, 4000);
  const auto bytes = static_cast<double>(packer_.bare_bytes(wide.student, 1));
  const double excess = bytes / static_cast<double>(target);
  const double cuts = std::ceil(std::log2(excess));
  double done = 0;
  for (int cut = 1; cut <= cuts; ++cut) {
    const double next = 0.25 + 0.25 * cut / cuts;
    teach(wide, {(next - done) * work_, 1 - done, 1 - next, done == 0});
    done = next;
    wide.student = shrink(wide, static_cast<std::size_t>(bytes / std::pow(excess, cut / cuts)), 1);
  }
  return finish(std::move(wide), {(1 - done) * work_, 1 - done, 0, done == 0});
}

std::optional<Rung> Ladder::below(const Rung& from, double share, double work) {
  const std::size_t before = from.packed.bare_bytes;
  const std::size_t least = std::min(packer_.least_bytes(), before);
  const auto bytes = least + static_cast<std::size_t>(share * static_cast<double>(before - least));
  if (bytes > before - before / 12) return std::nullopt;
  Rung rung{shrink(from, bytes, from.packed.width), from.seed};
  if (packer_.bare_bytes(rung.student, from.packed.width) > std::midpoint(bytes, before))
    return std::nullopt;
  return finish(std::move(rung), {work * work_, 0.7, 0});
}

}  // namespace rankstream::compressing
