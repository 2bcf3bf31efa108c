#include <cmath>
#include <functional>

#include "core/matrix.h"
#include "core/text.h"
#include "pages/pages.h"

namespace rankstream::cli {
namespace {

template <class Value>
Series by_step(Series series, const std::vector<TrainProgress>& steps, const Value& value) {
  for (const TrainProgress& progress : steps) {
    series.x.push_back(static_cast<double>(progress.step));
    series.y.push_back(static_cast<double>(std::invoke(value, progress)));
  }
  return series;
}

std::string score_phrase(const TrainReport& report) {
  const auto& held_out = report.test ? report.test : report.validation;
  const Score score = held_out.value_or(report.training.value_or(Score()));
  const char* kind = report.test ? "test" : "validation";
  const char* rows = held_out ? kind : "training";
  if (score.accuracy) return fmt::format("{:.2f}% {} accuracy", 100 * *score.accuracy, rows);
  return fmt::format("a {} RMSE of {:.4g}", rows, score.rmse.value_or(0));
}

std::string train_verdict(const TrainReport& report, const std::optional<TrainedRun>& dense) {
  std::string text =
      fmt::format("Reached {}{} ", score_phrase(report),
                  report.resumed_steps > 0 ? ", after a resume,"
                                           : fmt::format(" in {:.3g}\u00a0s", report.seconds));
  const std::string full =
      report.precision == StepPrecision::float32 ? "exact" : std::string(name_of(report.precision));
  if (report.streamed_steps == 0) {
    text += "with " + (report.sparse_steps > 0 ? "sparse" : full) + " steps";
  } else if (!report.rank) {
    text += fmt::format("with {} streamed steps of {}, ending on {} ones", report.streamed_steps,
                        report.steps, full);
  } else {
    text += fmt::format("at rank {}, with an error of {:.3g} in its steps{}", *report.rank,
                        report.error, against(report.tolerance, report.tolerance_met));
  }
  if (dense)
    text += fmt::format("; dense training reached {} in {:.3g}\u00a0s", score_phrase(dense->report),
                        dense->report.seconds);
  return text + ".";
}

Chart loss_chart(const TrainedRun& run, const std::optional<TrainedRun>& dense) {
  const std::vector<TrainProgress>& steps = run.history.steps();
  Chart chart{"Loss",
              "A running mean over recent steps, on the training rows.",
              {"step", Axis::Kind::whole_from_zero},
              {"loss", Axis::Kind::logarithmic}};
  if (run.report.resumed_steps > 0)
    chart.caption += " Steps before the run was resumed are not shown.";
  chart.series.push_back(by_step({run.report.streamed_steps > 0 ? "streamed" : "this run"}, steps,
                                 &TrainProgress::loss));
  if (dense)
    chart.series.push_back(by_step({"dense", Series::Mark::dashes, Colour::orange},
                                   dense->history.steps(), &TrainProgress::loss));
  if (const auto epoch = run.report.best_epoch) {
    chart.series.push_back(
        by_step({"validation", Series::Mark::line, Colour::green}, steps,
                [](const TrainProgress& at) { return at.validation_loss.value_or(NAN); }));
    const std::size_t step = *epoch * divide_up(run.report.rows, run.report.settings.batch_size);
    chart.series.push_back({"the weights that were kept",
                            Series::Mark::post,
                            Colour::grey,
                            {static_cast<double>(step)}});
  }
  return chart;
}

Chart rank_chart(const TrainedRun& run) {
  const std::size_t features = run.report.features;
  const auto rank = [&](const TrainProgress& progress) { return progress.rank.value_or(features); };
  return {"Rank",
          run.report.note.empty()
              ? "The directions of the input in which the first layer moves between checks."
              : run.report.note,
          {"step", Axis::Kind::whole_from_zero},
          {"rank", Axis::Kind::whole_from_zero},
          {{fmt::format("dense: all {}", counted(features, "feature")),
            Series::Mark::level,
            Colour::orange,
            {},
            {static_cast<double>(features)}},
           by_step({"rank"}, run.history.steps(), rank)}};
}

Chart error_chart(const TrainedRun& run) {
  const TrainReport& report = run.report;
  std::vector<TrainProgress> checks = run.history.checks();
  std::erase_if(checks, [&](const TrainProgress& check) { return check.step >= report.steps; });
  checks.push_back({.step = report.steps, .error = report.error});
  Chart chart{"Error of the steps",
              "What the steps missed of the gradient. It does not bound the model's accuracy.",
              {"step", Axis::Kind::whole_from_zero},
              {"relative error", Axis::Kind::from_zero},
              {by_step({"at a check", Series::Mark::dotted_line}, checks, &TrainProgress::error)}};
  if (report.settings.optimizer != Optimizer::gd && !report.settings.rank &&
      report.streamed_steps > 0) {
    chart.caption +=
        " The rank grows if it stays above the tolerance. The last check is the one reported.";
  }
  if (report.tolerance) chart.series.push_back(pages::tolerance_line(*report.tolerance));
  return chart;
}

}  // namespace

void History::add(const TrainProgress& progress) {
  const bool went_back = last_ && progress.step <= last_->step;
  while (!steps_.empty() && steps_.back().step >= progress.step) steps_.pop_back();
  const bool checked = last_ && progress.checks > last_->checks && !went_back;
  if (checked) checks_.push_back(progress);
  if (checked && last_->rank != progress.rank) steps_.push_back(*last_);
  if (!last_ || checked || progress.step % stride_ == 0 || progress.step == progress.steps)
    steps_.push_back(progress);
  constexpr std::size_t most_steps = 8192;
  stride_ = progress.steps / most_steps + 1;
  last_ = progress;
}

Page train_page(const TrainedRun& run, const std::optional<TrainedRun>& dense) {
  Chart loss = loss_chart(run, dense);
  const bool streamed = run.report.streamed_steps > 0;
  const bool exact = !streamed && run.report.worst_error == 0;
  if (exact)
    loss.caption +=
        " Every step was exact, so there is no error or rank to plot. " + run.report.note;
  return {.verdict = train_verdict(run.report, dense),
          .good = run.report.tolerance_met,
          .figures = pages::figure(loss) + (exact ? "" : pages::figure(error_chart(run))) +
                     (streamed ? pages::figure(rank_chart(run)) : "")};
}

}  // namespace rankstream::cli
