#include "compress/lesson.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "linalg/dense.h"
#include "spec/summary.h"

namespace rankstream::compressing {

namespace {

// Of many columns, such as pixels, some are constant by chance, and their extents would only
// mislead.
std::vector<spec::Extent> extents_of(const Table& table) {
  constexpr std::size_t most_columns = 256;
  if (table.sparse || table.columns.size() > most_columns) return {};
  ThreadPool one_thread(1);
  Communicator alone;
  std::vector<spec::Extent> extents;
  for (const spec::Summary& own :
       spec::summarize({table, table::every_row(table)}, one_thread, alone)) {
    const bool known = !own.empty && table.columns[extents.size()].kind != table::Kind::text;
    extents.push_back(known ? spec::Extent{own.lowest, own.highest} : spec::Extent());
  }
  return extents;
}

}  // namespace

// A deviation is in the target's units, so the link exp stays only where the user's own choice of a
// loss or an exposure needs answers above 0.
spec::DataSpec student_spec(const Original& original, const RealRows& real) {
  spec::DataSpec spec = original.spec;
  const Matrix& answers = real.answers;
  if (original.model == nullptr) spec.extents = extents_of(real.table);
  spec::Target& target = spec.target;
  if (target.task != Task::regress) return spec;
  if (!target.loss_given && spec.exposure == absent) target.loss = {};
  if (spec.exposure != absent || target.link() == Activation::exp) return spec;
  constexpr double largest = std::numeric_limits<double>::max();
  std::vector<spec::Extent> limits;
  std::vector<double> values(answers.rows);
  for (std::size_t k = 0; k < answers.columns; ++k) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = answers(i, k);
    const double lowest = std::ranges::min(values);
    const double mean =
        std::reduce(values.begin(), values.end()) / static_cast<double>(answers.rows);
    for (double& value : values) value -= mean;
    const double deviation = linalg::length(values) / std::sqrt(static_cast<double>(answers.rows));
    target.offset[k] = mean;
    target.factor[k] = 1 / std::max({deviation, 1e-12 * std::abs(mean), 1e-30});
    // Answers that come near 0 and never cross it are amounts or probabilities.
    const bool floored = lowest >= 0 && lowest < deviation;
    limits.push_back({floored ? 0 : -largest, largest});
  }
  for (spec::Extent& own : target.limits) own.highest = largest;
  if (original.model == nullptr && std::ranges::count(limits, 0, &spec::Extent::lowest) > 0)
    target.limits = std::move(limits);
  return spec;
}

Lesson::Lesson(const Original& original, const spec::DataSpec& student, const Mixer& mixer,
               std::size_t count, ThreadPool& pool, Warnings& warnings)
    : spec(student) {
  Question question = mixer.make(count, original.model == nullptr);
  const Matrix answers = original.answer(question, pool);
  table = std::move(question.table);
  for (std::uint32_t i = 0; i < count; ++i) {
    if (std::ranges::all_of(linalg::row(answers, i), [](double x) { return std::isfinite(x); }))
      rows.push_back(i);
  }
  if (rows.empty())
    refuse("{}: the original answers NaN for rows that it answered before. Mend it.", table.source);
  if (rows.size() < count)
    warnings.add(
        "The original has no finite answer for {} of the {} rows that were mixed from the real "
        "ones. They are left out.",
        count - rows.size(), count);
  // Far from the real rows an answer may be of any size, and must not drown the others.
  const double farthest = std::max(3 * std::sqrt(static_cast<double>(mixer.real_rows())), 30.0);
  const spec::Target& target = spec.target;
  targets.values = FloatMatrix(rows.size(), answers.columns);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < answers.columns; ++k) {
      double value = answers(rows[i], k);
      if (target.task == Task::regress) value = (value - target.offset[k]) * target.factor[k];
      if (target.link() == Activation::identity) value = std::clamp(value, -farthest, farthest);
      targets.values(i, k) = static_cast<float>(value);
    }
  }
  if (target.link() == Activation::exp)
    chosen = objective::objective_for({LossKind::poisson}, targets);
}

}  // namespace rankstream::compressing
