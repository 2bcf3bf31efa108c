#include <utility>

#include "core/names.h"
#include "core/text.h"
#include "numerics/operators/low_rank.h"
#include "numerics/ulra/spectra.h"
#include "pages/pages.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

Series by_rank(std::string name, std::vector<double> values, Colour colour = Colour::blue) {
  return {.name = std::move(name),
          .mark = Series::Mark::dotted_line,
          .colour = colour,
          .y = std::move(values),
          .first = 1};
}

std::string ulra_verdict(const UlraReport& report) {
  if (!report.score) {
    return fmt::format(
        "Too small: on {} x {} residuals, even rank 1 would not save three quarters.", report.rows,
        report.columns);
  }
  const bool streamable = report.verdict == Verdict::streamable;
  const std::string yet =
      !streamable && report.train_rank
          ? fmt::format("; yet `train`, which streams the first layer alone, gains at rank {}",
                        *report.train_rank)
          : "";
  return fmt::format(
      "{}: rank {}, the highest that pays, leaves an error of {:.3g}, and up to {:g} counts as "
      "streamable{}.",
      streamable ? "Streamable" : "Not streamable", report.paying_rank, 1 - *report.score,
      streamability::streamable_error, yet);
}

}  // namespace

Page ulra_page(const UlraReport& report) {
  Chart errors{
      "Error by rank",
      fmt::format("The worst of {}, each cut to rank K.", counted(report.samples, "residual")),
      {"rank K", Axis::Kind::whole_from_zero},
      {"relative error", Axis::Kind::from_zero},
      {by_rank("one basis for all", report.shared_errors, Colour::orange),
       by_rank("each in its own basis", report.errors),
       {"streamable below this",
        Series::Mark::level,
        Colour::grey,
        {},
        {streamability::streamable_error}}}};
  if (report.tolerance) errors.series.push_back(pages::tolerance_line(*report.tolerance));
  if (report.score)
    errors.series.push_back({"highest rank that pays",
                             Series::Mark::post,
                             Colour::grey,
                             {static_cast<double>(report.paying_rank)}});
  const Chart spectrum{
      "Spectrum",
      "The mean of the residuals' singular values, each residual at unit norm. The sooner it "
      "falls, the lower the rank that will do.",
      {"position k", Axis::Kind::whole_from_zero},
      {"singular value", Axis::Kind::logarithmic},
      {by_rank("singular value", report.spectrum),
       {"effective rank", Series::Mark::post, Colour::grey, {report.effective_rank}}}};
  return {
      .verdict = ulra_verdict(report),
      .good = report.score ? std::optional(report.verdict == Verdict::streamable) : std::nullopt,
      .figures = pages::figure(errors) + pages::figure(spectrum)};
}

Page decompose_page(const DecomposeReport& report, const DecomposeOptions& options) {
  Chart slices{"Error by slice",
               "The Frobenius norm of what the model misses, in the tensor's own units.",
               {"slice, along the last axis", Axis::Kind::whole},
               {"error", Axis::Kind::from_zero},
               {{.name = "error", .mark = Series::Mark::dotted_line, .y = report.slice_errors}}};
  if (options.slice_tolerance)
    slices.series.push_back(pages::tolerance_line(*options.slice_tolerance));
  const Chart terms{"Weights of the terms",
                    "Each is the norm of one rank-one term.",
                    {"term", Axis::Kind::whole},
                    {"weight", Axis::Kind::from_zero},
                    {by_rank("weight", report.model.weights)}};
  return {.verdict =
              fmt::format("Rank {} leaves {} of {}{}{}.", report.model.rank(),
                          options.slice_tolerance ? "a worst slice error" : "a relative error",
                          rounded_up(report.error), against(report.tolerance, report.tolerance_met),
                          report.rank_lower_bound > 1
                              ? fmt::format("; no rank below {} can {}", report.rank_lower_bound,
                                            report.tolerance ? "meet it" : "do as well")
                              : ""),
          .good = report.tolerance_met,
          .scope = "at every known entry",
          .figures = pages::figure(slices) + pages::figure(terms)};
}

Page convert_page(const LowRankOperator& converted) {
  const ConvertReport& report = converted.report();

  Chart slices{"Error by slice",
               "Each slice is the residual at one point of the domain, against its rank-K fit.",
               {"point that was fitted", Axis::Kind::whole},
               {"error", Axis::Kind::from_zero},
               {{.name = "error of the fit",
                 .mark = Series::Mark::dots,
                 .y = converted.contents().fitted_errors}}};
  Chart elsewhere{"Error at other points",
                  "The converted step against the original's, at points that were not fitted.",
                  {"point that was checked", Axis::Kind::whole},
                  {"error", Axis::Kind::from_zero},
                  {{.name = "error of a step",
                    .mark = Series::Mark::dots,
                    .y = converted.contents().checked_errors}}};
  if (report.evidence == Evidence::conditional)
    elsewhere.series.push_back(
        {"bound on the whole box", Series::Mark::level, Colour::orange, {}, {report.error}});
  if (report.tolerance) {
    slices.series.push_back(pages::tolerance_line(operators::fit_share * *report.tolerance,
                                                  "the fit's quarter of the tolerance"));
    elsewhere.series.push_back(pages::tolerance_line(*report.tolerance));
  }
  const std::string payment = report.break_even_steps ? fmt::format("; it pays after {:.0f} steps",
                                                                    *report.break_even_steps)
                                                      : "; its steps are no cheaper";
  return {
      .verdict = fmt::format(
          "The {} form at rank {} has {} {}{}, {}{}.", name_of(report.form), report.rank,
          report.evidence == Evidence::conditional ? "an error of at most" : "a measured error of",
          rounded_up(report.error), against(report.tolerance, report.tolerance_met), report.scope,
          report.tolerance_met == false ? "" : payment),
      .good = report.tolerance_met,
      .evidence = report.evidence,
      .scope = report.scope,
      .figures = pages::figure(slices) + pages::figure(elsewhere)};
}

}  // namespace rankstream::cli
