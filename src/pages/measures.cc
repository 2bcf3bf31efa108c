#include "pages/measures.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "pages/markup.h"

namespace rankstream::pages {
namespace {

using io::Json;

struct Measure {
  const char* key;
  const char* title;
  const char* pattern;
  double factor = 1;
};

std::vector<Measure> measures_of(const Json& named) {
  if (named.is_null())
    return {{"accuracy", "accuracy", "{:.2f}%", 100},
            {"log_loss", "log loss", "{:.4f}"},
            {"auc", "AUC", "{:.4f}"},
            {"f1", "F1", "{:.4f}"}};
  std::vector<Measure> all{
      {"rmse", "RMSE", "{:.5g}"}, {"mae", "MAE", "{:.5g}"}, {"r2", "R²", "{:.4f}"}};
  const auto loss = named.get<std::string>();
  if (loss == "squared") return all;
  all.insert(all.begin(), {"deviance", "deviance", "{:.5g}"});
  if (loss != "absolute" && !loss.starts_with("quantile"))
    all.push_back({"total_ratio", "total", "{:.1f}%", 100});
  return all;
}

}  // namespace

Cells cells_of_scores(const char* title, const Json& loss,
                      const std::vector<std::pair<const char*, Json>>& scores) {
  const std::vector<Measure> measures = measures_of(loss);
  Cells cells{{title, "rows"}};
  for (const Measure& measure : measures) cells[0].emplace_back(measure.title);
  for (const auto& [name, score] : scores) {
    if (score.is_null()) continue;
    cells.push_back({name, score.at("rows").dump()});
    for (const auto& [key, head, pattern, factor] : measures) {
      cells.back().push_back(
          score.at(key).is_null()
              ? "-"
              : fmt::format(fmt::runtime(pattern), factor * score[key].get<double>()));
    }
  }
  return cells;
}

Cells score_cells(const Json& report) {
  const Json& unseen = report.at("unseen");
  return cells_of_scores(
      "Scores", report.at("loss"),
      {{"Ensemble, cross-validated", report.at("validation")},
       {"The same on new levels", unseen.is_null() ? unseen : unseen.at("score")},
       {"Linear model, likewise", report.at("linear")},
       {"Constant answer, likewise", report.at("baseline")},
       {"Ensemble, on the test rows", report.value("test", Json())}});
}

Cells threshold_cells(const Json& report) {
  Cells cells{{"Thresholds", "from", "flagged", "precision", "recall", "F1"}};
  for (const Json& point : report.at("thresholds")) {
    const auto shown = [&](const char* key) {
      return fmt::format("{:.1f}%", 100 * point.at(key).get<double>());
    };
    cells.push_back({printable(point.at("name").get<std::string>()),
                     fmt::format("{}", point.at("threshold").get<double>()), shown("flagged"),
                     point["flagged"] > 0 ? shown("precision") : "-", shown("recall"),
                     fmt::format("{:.4f}", point.at("f1").get<double>())});
  }
  return cells;
}

Cells interval_cells(const Json& report) {
  const bool numbers = !report.at("loss").is_null();
  Cells cells{
      {numbers ? "Intervals" : "Sets of classes", "covered", numbers ? "mean width" : "mean size"}};
  for (const Json& level : report.at("intervals")) {
    cells.push_back({percent_text(level.at("coverage")),
                     fmt::format("{:.1f}%", 100 * level.at("measured").get<double>()),
                     number_text(level.at("size"))});
  }
  return cells;
}

Cells candidate_cells(const Json& report) {
  Cells cells{
      {"Candidates", printable(report.at("measure").get<std::string>()), "steps", "weight"}};
  for (const Json& candidate : report.at("candidates")) {
    const Json& loss = candidate.at("loss");
    const auto weight = candidate.at("weight").get<double>();
    cells.push_back({printable(candidate.at("name").get<std::string>(), 60),
                     loss.is_null() ? "-" : fmt::format("{:.5g}", loss.get<double>()),
                     candidate.at("steps") > 0 ? candidate["steps"].dump() : "-",
                     weight > 0 ? fmt::format("{:.0f}%", 100 * weight) : "-"});
  }
  return cells;
}

std::string fit_verdict(const Json& report) {
  const auto measure = report.at("measure").get<std::string>();
  std::string key = measure == "RMSE" ? "rmse" : "deviance";
  if (report.at("loss").is_null()) key = "log_loss";
  const double own = report.at("validation").at(key);
  const auto beside = [&](const Json& score, std::string_view name) {
    const double other = score.at(key);
    const double gain = other > 0 ? 1 - own / other : 0;
    const std::string way = std::abs(gain) < 0.001
                                ? "level with"
                                : percent_text(std::abs(gain)) + (gain > 0 ? " below" : " above");
    return fmt::format("{} {}'s {}", way, name, number_text(other));
  };
  return fmt::format(
      "The cross-validated {} is {}, which is {}{}.", printable(measure), number_text(own),
      beside(report.at("baseline"), "a constant answer"),
      report.at("linear").is_null() ? "" : " and " + beside(report["linear"], "a linear model"));
}

}  // namespace rankstream::pages
