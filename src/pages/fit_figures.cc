#include <algorithm>

#include "pages/chart.h"
#include "pages/fit_page.h"
#include "pages/markup.h"

namespace rankstream::pages {
namespace {

using io::Json;
using Kind = Axis::Kind;

std::vector<double> field_of(const Json& list, const char* key) {
  std::vector<double> values;
  for (const Json& item : list)
    values.push_back(item.at(key).is_null() ? NAN : item[key].get<double>());
  return values;
}

Series series_of(std::string name, Series::Mark mark, Colour colour, const Json& list,
                 const char* x, const char* y) {
  return {std::move(name), mark, colour, field_of(list, x), field_of(list, y)};
}

Series diagonal(std::string name, double low, double high) {
  return {std::move(name), Series::Mark::dashes, Colour::grey, {low, high}, {low, high}};
}

std::string ranking_figures(const Json& report, const Subject& subject) {
  const Json& curve = report.at("curve");
  if (curve.empty()) return {};
  const std::string label = in_quotes(subject.classes.at(subject.positive));
  const double rate = curve.back().at("precision");
  Json marked = Json::array();
  for (const Json& point : report.at("thresholds")) {
    if (point.at("flagged") > 0) marked.push_back(point);
  }
  Series gains =
      series_of("this model", Series::Mark::line, Colour::blue, curve, "flagged", "recall");
  gains.x.insert(gains.x.begin(), 0);
  gains.y.insert(gains.y.begin(), 0);
  const auto fifth = std::ranges::lower_bound(gains.x, 0.2) - gains.x.begin();
  const auto at = std::min(static_cast<std::size_t>(fifth), gains.x.size() - 1);
  return figure({"Precision and recall",
                 fmt::format("As the threshold falls, more of the {} rows are found, and a smaller "
                             "share of the flagged rows are right.",
                             label),
                 {"recall", Kind::from_zero},
                 {"precision", Kind::from_zero},
                 {{"flagging at random", Series::Mark::level, Colour::grey, {}, {rate}},
                  series_of("this model", Series::Mark::line, Colour::blue, curve, "recall",
                            "precision"),
                  series_of("the thresholds in the table", Series::Mark::dots, Colour::orange,
                            marked, "recall", "precision")}}) +
         figure({"Gains",
                 fmt::format("The {} of the rows that rank highest hold {} of the {} rows.",
                             percent_text(gains.x[at]), percent_text(gains.y[at]), label),
                 {"share of the rows, from the highest probability", Kind::from_zero},
                 {"share found", Kind::from_zero},
                 {diagonal("at random", 0, 1),
                  {"a perfect model", Series::Mark::dashes, Colour::green, {0, rate, 1}, {0, 1, 1}},
                  gains}});
}

std::string calibration_figure(const Json& bins, const Subject& subject) {
  const Series dots = series_of("held-out rows", Series::Mark::dotted_line, Colour::blue, bins,
                                "predicted", "observed");
  return figure(
      {"Calibration",
       fmt::format("How often the outcome came true, for each level of {}. Each dot is "
                   "about {}.",
                   subject.answer(), counted(io::count_from(bins[0].at("rows")), "prediction")),
       {"predicted probability", Kind::from_zero},
       {"observed share", Kind::from_zero},
       {diagonal("perfectly calibrated", 0, dots.x.back()), dots}});
}

std::string actual_figures(const Json& report, const Subject& subject) {
  const Json& bins = report["calibration"];
  const Series means =
      series_of("mean", Series::Mark::dotted_line, Colour::blue, bins, "predicted", "observed");
  const Series band{"80% of the rows", Series::Mark::band,    Colour::blue,
                    means.x,           field_of(bins, "low"), field_of(bins, "high")};
  Series misses = means;
  for (std::size_t b = 0; b < misses.y.size(); ++b) misses.y[b] -= misses.x[b];
  const std::string each = counted(io::count_from(bins[0].at("rows")), "row");
  Chart chart{"Actual against predicted",
              fmt::format("Held-out rows, by their predicted {}. Each large dot is about {}.",
                          subject.answer(), each),
              {"predicted"},
              {"actual"},
              {diagonal("no error", means.x.front(), means.x.back()), means}};
  // Rare events are nearly all 0, and the few others would flatten the means.
  const Json sample = report.value("/held_out/sample"_json_pointer, Json::array());
  Series rows =
      series_of("some rows", Series::Mark::specks, Colour::grey, sample, "predicted", "observed");
  if (2 * static_cast<std::size_t>(std::ranges::count(rows.y, 0.0)) < rows.y.size())
    chart.series.insert(chart.series.begin(), std::move(rows));
  return figure(chart) +
         figure(
             {"Residuals",
              fmt::format("The actual {} minus its cross-validated prediction.", subject.answer()),
              {"prediction"},
              {"residual"},
              {band, {"no error", Series::Mark::level, Colour::grey, {}, {0}}, misses}});
}

std::string time_figures(const Json& report, const Subject& subject) {
  const Json& time = report.at("over_time");
  if (time.is_null()) return {};
  const Label across{time.at("column"), time.at("dates") == true ? Kind::date : Kind::linear};
  const auto chart = [&](std::string title, std::string caption, const Json& points) {
    return figure(
        {std::move(title),
         std::move(caption),
         across,
         {subject.answer()},
         {series_of("actual", Series::Mark::line, Colour::orange, points, "time", "observed"),
          series_of("predicted", Series::Mark::line, Colour::blue, points, "time", "predicted")}});
  };
  std::string figures =
      chart("Over time", "Means of the held-out rows in each stretch of time.", time.at("bins"));
  const Json sample = report.value("/held_out/sample"_json_pointer, Json::array());
  const std::vector<double> times = field_of(sample, "time");
  const auto is_out_of_order = [](double a, double b) { return !(a < b); };
  if (times.size() > 1 && std::ranges::adjacent_find(times, is_out_of_order) == times.end())
    figures += chart("Row by row", fmt::format("{} held-out rows.", times.size()), sample);
  return figures;
}

std::string importance_figure(const Json& report) {
  constexpr std::size_t most_shown = 15;
  std::vector<Bar> bars;
  for (const auto& [column, importance] : report.at("importance").items()) {
    if (importance > 0) bars.push_back({column, importance});
  }
  if (bars.empty()) return {};
  std::ranges::sort(bars, std::greater(), &Bar::length);
  bars.resize(std::min(bars.size(), most_shown));
  return bar_figure(
      "Columns that matter",
      fmt::format("The rise in the held-out {} when a column is shuffled. Numbers that "
                  "determine one another are shuffled together, and share the rise.",
                  report.at("measure").get<std::string>()),
      bars);
}

std::string effect_figure(const Json& effect, const std::string& answer) {
  const auto column = effect.at("column").get<std::string>();
  const std::string title = "Effect of " + printable(column);
  const std::string caption =
      fmt::format("The mean of {} for typical rows, as only this column varies.", answer);
  const auto answers = effect.at("answers").get<std::vector<double>>();
  std::vector<Bar> bars;
  for (const Json& level : effect.at("levels")) bars.push_back({level, answers.at(bars.size())});
  if (!bars.empty()) return bar_figure(title, caption, bars);
  Series curve{"", Series::Mark::dotted_line, Colour::blue, effect.at("values"), answers};
  curve.x.resize(answers.size());
  return figure({title,
                 caption,
                 {column, effect.at("dates") == true ? Kind::date : Kind::linear},
                 {answer},
                 {curve}});
}

}  // namespace

std::string Subject::answer() const {
  if (classes.size() == 2) return "the probability of " + in_quotes(classes.at(positive));
  if (!classes.empty()) return "the likeliest class's probability";
  return targets.at(0).empty() ? "target" : printable(targets[0]);
}

std::string score_figures(const Json& report, const Subject& subject) {
  const Json& bins = report.at("calibration");
  if (bins.empty()) return {};
  return (report.at("loss").is_null()
              ? ranking_figures(report, subject) + calibration_figure(bins, subject)
              : actual_figures(report, subject)) +
         time_figures(report, subject);
}

std::string column_figures(const Json& report, const Subject& subject) {
  std::string figures = importance_figure(report);
  std::string answer = subject.answer();
  if (!report.at("exposure").is_null())
    answer += " for each unit of " + printable(report["exposure"].get<std::string>());
  for (const Json& effect : report.at("effects")) figures += effect_figure(effect, answer);
  return figures;
}

}  // namespace rankstream::pages
