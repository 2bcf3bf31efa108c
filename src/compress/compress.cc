#include "compress/compress.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compress/bound.h"
#include "compress/differences.h"
#include "compress/search.h"
#include "core/random.h"
#include "linalg/dense.h"
#include "model/model_file.h"
#include "model/query.h"

namespace rankstream {
namespace compressing {
namespace {

void check_options(const CompressOptions& options) {
  require_positive(options.tolerance, "`tolerance`");
  require(std::optional(options.coverage), "`coverage`", "a share between 0 and 1, such as 0.95",
          [](double p) { return p > 0 && p < 1; });
  require_threads(options.threads);
}

// The data's rows, by what they are for. Each list is in a random order.
struct Parts {
  RowList bounding;
  RowList choosing;
  RowList learned;
};

Parts share_rows(const Table& table, const CompressOptions& options) {
  constexpr std::size_t fewest_others = 20;
  const std::size_t rows = table.rows();
  const std::size_t needed = rows_needed(options.coverage, total_risk);
  if (rows < needed + fewest_others)
    refuse(
        "{}: has too few rows for the bound. One on {:g}% of new rows, with {:g}% confidence, "
        "needs "
        "{} that nothing else uses, and at least {} more to learn from, but it has {}. Give more "
        "rows, which need no targets, or a lower `coverage`.",
        table.source, 100 * options.coverage, 100 * (1 - total_risk), counted(needed, "row"),
        fewest_others, rows);
  // More rows tighten the bound, which matters most to a tolerance. But no network learns from
  // them.
  const std::size_t for_all = rows_to_try_all(options.coverage);
  const bool tries_all = options.tolerance && 2 * for_all + fewest_others < rows;
  const std::size_t bounding =
      tries_all ? std::clamp(rows / 5, for_all, std::max<std::size_t>(100 * needed, 2000))
                : std::clamp(rows / 16, std::clamp(rows / 4, needed, 3 * needed),
                             std::max<std::size_t>(20 * needed, 1000));
  const bool only_reported = tries_all || (options.max_bytes && !options.tolerance);
  const std::size_t choosing =
      std::min(bounding / (only_reported ? 3 : 1) + 1, (rows - bounding) / 4);
  constexpr std::size_t most_cells = 20'000'000;
  const std::size_t learned =
      std::min(rows - bounding - choosing,
               std::clamp<std::size_t>(most_cells / cells_per_row(table), 2000, 300'000));
  const RowList all =
      Random(options.seed, Stream::split).sample(rows, bounding + choosing + learned);
  const std::uint32_t* first = all.data();
  return {{first, first + bounding},
          {first + bounding, first + bounding + choosing},
          {first + bounding + choosing, first + all.size()}};
}

// As long as any that could be saved.
std::string longest_report(CompressReport report) {
  report.agreement = report.error = report.rms = 1.2345678901234567e-100;
  report.tolerance_met = false;
  report.hidden = {1000, 1000, 1000};
  report.made_rows = report.bound_rows = 10'000'000;
  report.bits = 16;
  return lasting_report(report).dump();
}

void describe_sizes(const std::vector<Packed>& tried, const Packed& kept, CompressReport& report) {
  report.bits = 8 * kept.width;
  report.made_rows = kept.made_rows;
  for (const Packed& own : tried) {
    const std::vector<std::size_t> widths =
        dynamic_cast<const model::Net&>(*own.model->members[0].predictor).parameters().widths();
    const SizeTried& size =
        report.sizes.emplace_back(SizeTried{own.bytes,
                                            {widths.begin() + 1, widths.end() - 1},
                                            quantile_of(own.deviations, report.coverage),
                                            own.rms,
                                            own.model == kept.model});
    if (size.chosen) report.hidden = size.hidden;
  }
  std::ranges::sort(report.sizes, {}, [](const SizeTried& size) {
    return std::tie(size.bytes, size.hidden, size.chosen);
  });
}

}  // namespace

Comparison compare(const model::Model& compressed, const Dataset& test, const Matrix& original,
                   double error, ThreadPool& pool, Warnings& warnings) {
  Communicator alone;
  const model::Query query(test, compressed, false, pool, alone, warnings);
  std::vector<double> answers;
  Comparison found{query.answer(warnings, [&](const Predictions& run) {
    answers.insert(answers.end(), run.values.begin(), run.values.end());
  })};
  const std::vector<double> deviations = deviations_of(original, answers);
  found.coverage =
      static_cast<double>(std::ranges::count_if(deviations, [&](double d) { return d <= error; })) /
      static_cast<double>(deviations.size());
  Predictions theirs{original.rows, original.columns, original.values};
  for (std::size_t i = 0; i < original.rows && !compressed.spec.target.classes.empty(); ++i)
    theirs.classes.push_back(likeliest(linalg::row(original, i)));
  found.original = query.score(theirs);
  return found;
}

CompressReport compress(const Original& original, const Dataset& dataset,
                        const CompressOptions& options) {
  const Stopwatch watch;
  check_options(options);
  Warnings warnings(options.on_warning);
  Monitor monitor(options.on_progress);
  ThreadPool pool(options.threads, /*parts=*/2);  // Small steps have no use for more.
  Communicator alone;
  Dataset data = dataset;
  std::vector<std::size_t> columns = original.spec.inputs;
  std::optional<Predictions> tested;
  if (original.model != nullptr) {
    data = spec::conform(dataset, original.spec, alone);
    Warnings unheard;
    columns = model::Query(data, *original.model, false, pool, alone, unheard).coder().columns();
    if (options.test)
      tested = model::predict(*original.model, *options.test, {.threads = options.threads});
  }
  const Table& table = data.contents().table;
  Parts parts = share_rows(table, options);
  const auto ask = [&](RowList& rows) {
    monitor.require({"asking"});
    return ask_about(original, table, columns, std::move(rows), pool);
  };
  const RealRows learned = ask(parts.learned);
  if (original.model == nullptr) require_repeatable(original, table, columns, learned, pool);
  const RealRows choosing = ask(parts.choosing);
  const RealRows bounding = ask(parts.bounding);

  CompressReport report{.model = Ensemble(nullptr),
                        .tolerance = options.tolerance,
                        .coverage = options.coverage,
                        .confidence = 1 - total_risk,
                        .original_bytes = original.bytes,
                        .rows = table.rows(),
                        .bound_rows = bounding.places.size()};
  const spec::DataSpec spec = student_spec(original, learned);
  const Workshop workshop{original,
                          spec,
                          options,
                          learned,
                          choosing,

                          longest_report(report),
                          pool,
                          monitor,
                          warnings};
  Ladder ladder(workshop);
  const auto [kept, error] = search(ladder, workshop, bounding);
  const std::shared_ptr<model::Model> model = kept.model;
  report.model = Ensemble(model);
  report.error = error;
  if (options.tolerance) report.tolerance_met = error <= *options.tolerance;
  describe_sizes(ladder.tried(), kept, report);
  describe_differences(*model, table, bounding, pool, report);
  model->report = lasting_report(report).dump();
  report.bytes = model::saved_bytes(*model);
  std::ranges::find(report.sizes, true, &SizeTried::chosen)->bytes = report.bytes;
  if (tested)
    report.test = compare(*model, *options.test, {tested->rows, tested->columns, tested->values},
                          report.error, pool, warnings);
  report.warnings = warnings.all();
  report.seconds = watch.seconds();
  return report;
}

}  // namespace compressing

CompressReport compress(const Ensemble& model, const Dataset& data,
                        const CompressOptions& options) {
  return compressing::compress(compressing::original_of(model.contents()), data, options);
}

CompressReport compress(const Network& model, const Dataset& data, const CompressOptions& options) {
  return compressing::compress(compressing::original_of(model.contents()), data, options);
}

}  // namespace rankstream
