#include "core/text.h"
#include "pages/chart.h"
#include "pages/pages.h"

namespace rankstream::cli {
namespace {

Chart calibration_chart(const FitReport& report) {
  Series bins{"held-out rows", Series::Mark::dotted_line};
  for (const CalibrationBin& bin : report.calibration) {
    bins.x.push_back(bin.predicted);
    bins.y.push_back(bin.observed);
  }
  const std::vector<std::string> classes = report.ensemble.classes();
  std::string subject = classes.empty() ? "a label" : "the likeliest class";
  if (classes.size() == 2) subject = "the class " + in_quotes(classes[1]);
  const Series diagonal{"perfectly calibrated",
                        Series::Mark::dashes,
                        Colour::grey,
                        {0, bins.x.back()},
                        {0, bins.x.back()}};
  return {
      "Calibration",
      fmt::format("The probability given to {}, and how often it was right. Each dot is about {}.",
                  subject, counted(report.calibration[0].rows, "prediction")),
      {"predicted probability", Axis::Kind::from_zero},
      {"observed share", Axis::Kind::from_zero},
      {diagonal, bins}};
}

Chart residual_chart(const FitReport& report) {
  Series band{"80% of the rows", Series::Mark::band};
  Series means{"mean", Series::Mark::dotted_line};
  for (const CalibrationBin& bin : report.calibration) {
    band.x.push_back(bin.predicted);
    band.y.push_back(bin.low);
    band.upper.push_back(bin.high);
    means.y.push_back(bin.observed - bin.predicted);
  }
  means.x = band.x;
  return {"Residuals",
          fmt::format("The {}target minus its cross-validated prediction. Each dot is about {}.",
                      report.ensemble.target_names().size() > 1 ? "first " : "",
                      counted(report.calibration[0].rows, "row")),
          {"prediction"},
          {"residual"},
          {band, {"no error", Series::Mark::level, Colour::grey, {}, {0}}, means}};
}

std::string importance_figure(const FitReport& report, std::string_view loss) {
  constexpr std::size_t most_shown = 15;
  std::vector<Bar> bars;
  for (const auto& [column, importance] : report.importance) {
    if (importance > 0 && bars.size() < most_shown) bars.push_back({column, importance});
  }
  if (bars.empty()) return {};
  return bar_figure(
      "Columns that matter",
      fmt::format("The rise in the held-out {} when a column is shuffled. Columns that "
                  "say the same share their credit.",
                  loss),
      bars);
}

}  // namespace

Page fit_page(const FitReport& report) {
  const bool numbers = report.validation.rmse.has_value();
  const char* loss = numbers ? "RMSE" : "log loss";
  std::string verdict =
      fmt::format("Reached a cross-validated {} of {:.4g} in {:.3g}\u00a0s, where ", loss,
                  report.validation.loss(), report.seconds);
  if (report.linear)
    verdict += fmt::format("a linear model has {:.4g} and ", report.linear->loss());
  Page page{
      .verdict = verdict + fmt::format("a constant answer has {:.4g}.", report.baseline.loss()),
      .scope = "on rows that the members did not train on"};
  if (!report.calibration.empty())
    page.figures = figure(numbers ? residual_chart(report) : calibration_chart(report));
  page.figures += importance_figure(report, loss);
  return page;
}

}  // namespace rankstream::cli
