#include "compress/distil.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "compress/level_factors.h"
#include "core/random.h"
#include "nets/train/trainer.h"

// These settings were found on the twenty tables of benchmarks/tables.py. Judge a change on other
// data: `more_tables` is kept for that.
namespace rankstream::compressing {
namespace {

constexpr std::size_t batch_rows = 256;
constexpr std::size_t most_epochs = 16;  // A small network needs less than the work would allow.
constexpr double level_rate = 0.3;

// The lesson's first rows, coded for a student. A coder reads every text of its table, so a part of
// a lesson with words gets a table of its own.
class CodedLesson {
 public:
  CodedLesson(const Student& student, const Lesson& lesson, std::size_t count, ThreadPool& pool)
      : rows(lesson.rows.begin(), lesson.rows.begin() + static_cast<std::ptrdiff_t>(count)) {
    if (!student.encoder.words.empty() && count < lesson.rows.size()) {
      part_ = input_table(lesson.table, lesson.spec, in_order(lesson.table).inputs, rows);
      rows = table::every_row(*part_);
    }
    coder_.emplace(part_ ? *part_ : lesson.table, lesson.spec, student.encoder,
                   in_order(lesson.table));
    coded = coder_->code_all(rows, student.encoding().wanted(), pool);
  }

  [[nodiscard]] encode::RowSupply supply() const { return {&*coder_, rows, &coded}; }

  RowList rows;
  encode::CodedRows coded;

 private:
  std::optional<Table> part_;
  std::optional<encode::TableCoder> coder_;
};

// What one row of a step costs. In dense inputs: an entry is bound by memory, and every weight of a
// table is summed and updated.
double row_cost(const Student& student, const Lesson& lesson, ThreadPool& pool) {
  const encode::Layout layout = student.layout();
  double looked_up = 2.5 * static_cast<double>(layout.most_lookups) +
                     30 * static_cast<double>(layout.looked_up()) / batch_rows;
  if (layout.sparse > 0) {
    const CodedLesson sample(student, lesson, std::min(lesson.rows.size(), batch_rows), pool);
    looked_up += 8 * static_cast<double>(sample.coded.entries.size()) /
                 static_cast<double>(sample.rows.size());
  }
  return stream::Costs(student.weights, {.batch_size = batch_rows})
      .step(layout.dense + static_cast<std::size_t>(looked_up));
}

TrainSettings settings_for(const Student& student, const Lesson& lesson, std::size_t rows,
                           std::size_t steps, bool streamed, std::uint64_t seed) {
  const std::size_t batch = std::min(batch_rows, rows);
  const auto units = static_cast<double>(student.hidden()[0]);
  TrainSettings settings{.task = lesson.spec.target.task,
                         .hidden = student.hidden(),
                         .epochs = divide_up(steps, divide_up(rows, batch)),
                         .batch_size = batch,
                         .learning_rate = std::min(0.1 / std::sqrt(units), 0.015),
                         .seed = seed};
  // Decay cannot reach the part of a layer that lies outside the basis of streamed steps.
  if (streamed) settings.tolerance = 0.2;
  if (!streamed) settings.weight_decay = student.encoder.sparse_features() > 0 ? 0.02 : 0.08;
  return settings;
}

// The rows are in a random order already, so a batch is a run of them. Each epoch shifts the runs,
// and takes them in an order of its own.
class Runs {
 public:
  Runs(std::size_t rows, std::size_t batch, std::uint64_t seed)
      : rows_(rows), batch_(batch), seed_(seed) {}

  Rows next(std::size_t step) {
    const std::size_t runs = rows_ / batch_;
    if (step % runs == 0) {
      Random random(seed_, Stream::batches, step);
      order_ = random.permutation(runs);
      shift_ = random.bits() % batch_;
    }
    return {std::min(order_[step % runs] * batch_ + shift_, rows_ - batch_), batch_};
  }

 private:
  std::size_t rows_;
  std::size_t batch_;
  std::uint64_t seed_;
  RowList order_;
  std::size_t shift_ = 0;
};

}  // namespace

Survey distil(Student& student, const Lesson& lesson, const Course& course, std::uint64_t seed,
              ThreadPool& pool, const std::function<void(double)>& report) {
  const std::size_t visits =
      std::min(static_cast<std::size_t>(course.work / row_cost(student, lesson, pool)),
               std::max<std::size_t>(most_epochs * lesson.rows.size(), 500'000));
  const std::size_t steps = visits / batch_rows + 1;
  constexpr std::size_t fewest_surveyed = 16384;
  const CodedLesson taught(student, lesson,
                           std::min(lesson.rows.size(), std::max(visits, fewest_surveyed)), pool);
  const encode::EncodedSource source(taught.supply(), student.encoding());
  std::optional<LevelFactors> factors;
  if (student.encoder.statistics() > 0)
    factors.emplace(source, taught.coded, student.encoder, batch_rows);
  std::optional<optim::Signs> signs;
  if (!student.signs.empty())
    signs.emplace(student.encoder, source.layout(), lesson.spec.target, student.signs);

  // Hundreds of columns, which have no ramps, may lie near a subspace. The trainer then steps in
  // that.
  const bool streamed = source.is_dense() && source.features() > 128 && !factors && !signs;
  const TrainSettings settings =
      settings_for(student, lesson, source.rows(), steps, streamed, seed);
  Communicator alone;
  const encode::RowSource* learned = &source;
  if (factors) learned = &*factors;
  training::TrainContext context(pool, alone, {learned, &lesson.targets}, settings,
                                 student.weights);
  context.given_start = !course.fresh;
  context.objective = &lesson.objective();
  context.sparse_steps = source.has_entries();
  training::Strategy strategy(settings);
  const auto adam = std::make_shared<optim::Adam>();
  if (!context.sparse_steps)
    adam->second_decay = 0.99;  // A rare feature's moment must last longer.
  strategy.rule = adam;
  training::Trainer trainer(context, std::move(strategy), {.dense = std::move(student.weights)});
  Runs runs(source.rows(), settings.batch_size, seed);
  for (std::size_t step = 0; step < steps; ++step) {
    constexpr double warm_up = 30;
    const double done = static_cast<double>(step) / static_cast<double>(steps);
    const double share = std::pow(std::lerp(course.first_left, course.last_left, done), 1.5) *
                         std::min(static_cast<double>(step + 1) / warm_up, 1.0);
    const Rows rows = runs.next(step);
    if (factors) factors->prepare(rows, trainer.dense_weights().weights(0));
    trainer.advance(1, [&](std::size_t /*step*/) {
      return training::Batch{rows, rows.count, share * settings.learning_rate};
    });
    if (factors) factors->update(static_cast<float>(level_rate * share));
    if (signs) signs->project(trainer.dense_weights());
    if (step % 64 == 0) report(done);
  }
  student.weights = trainer.best_weights();
  return {student, lesson, source, taught.coded};
}

}  // namespace rankstream::compressing
