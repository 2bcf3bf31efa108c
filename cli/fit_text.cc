#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "saved_reports.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using io::Json;

const char* loss_name(const Json& report) {
  return report.at("validation").contains("rmse") ? "RMSE" : "log loss";
}

std::string score_table(const Json& report) {
  struct Measure {
    const char* key;
    const char* title;
    const char* pattern;
    double factor = 1;
  };
  constexpr std::array measures{Measure{"accuracy", "accuracy", "{:.2f}%", 100},
                                Measure{"log_loss", "log loss", "{:.4f}"},
                                Measure{"auc", "AUC", "{:.4f}"},
                                Measure{"f1", "F1", "{:.4f}"},
                                Measure{"rmse", "RMSE", "{:.5g}"},
                                Measure{"mae", "MAE", "{:.5g}"},
                                Measure{"r2", "R²", "{:.4f}"}};
  std::string text = fmt::format("\n{:<28}{:>9}", "Scores", "rows");
  for (const Measure& measure : measures) {
    if (report.at("validation").contains(measure.key))
      text += fmt::format(" {:>11}", measure.title);
  }
  const Json& unseen = report.at("unseen");
  for (const auto& [name, score] :
       {std::pair{"Ensemble, cross-validated", report["validation"]},
        {"The same on new levels", unseen.is_null() ? unseen : unseen.at("score")},
        {"Linear model, likewise", report.at("linear")},
        {"Constant answer, likewise", report.at("baseline")},
        {"Ensemble, on the test rows", report.value("test", Json())}}) {
    if (score.is_null()) continue;
    text += fmt::format("\n  {:<26}{:>9}", name, score.at("rows").get<std::size_t>());
    for (const auto& [measure, title, pattern, factor] : measures) {
      if (!score.contains(measure)) continue;
      text += fmt::format(" {:>11}", score[measure].is_null()
                                         ? "-"
                                         : fmt::format(fmt::runtime(pattern),
                                                       factor * score[measure].get<double>()));
    }
  }
  if (!unseen.is_null())
    text += fmt::format("\nThe score rests on the levels of {} that training has seen.",
                        in_quotes(unseen.at("column").get<std::string>()));
  text += "\nThe cross-validated rows also chose the ensemble, so its scores are optimistic";
  if (report.at("optimism").is_null()) return text + ".\n";
  return text + fmt::format(":\nchoosing on other folds raises the {} by {:.2g}.\n",
                            loss_name(report), report["optimism"].get<double>());
}

std::string candidate_table(const Json& report) {
  std::string text = fmt::format("\n{:<50} {:>11} {:>7} {:>7}\n", "Candidates", loss_name(report),
                                 "steps", "weight");
  for (const Json& candidate : report.at("candidates")) {
    const auto steps = candidate.at("steps").get<std::size_t>();
    const auto weight = candidate.at("weight").get<double>();
    text += fmt::format(
        "  {:<48} {:>11} {:>7} {:>7}\n", printable(candidate.at("name").get<std::string>()),
        candidate.at("loss").is_null() ? "-"
                                       : fmt::format("{:.5g}", candidate["loss"].get<double>()),
        steps > 0 ? std::to_string(steps) : "-",
        weight > 0 ? fmt::format("{:.0f}%", 100 * weight) : "-");
  }
  return text;
}

std::string importance_table(const Json& report) {
  constexpr std::size_t most_shown = 12;
  std::vector<std::pair<double, std::string>> columns;
  for (const auto& [name, rise] : report.at("importance").items()) {
    if (rise.get<double>() > 0) columns.emplace_back(-rise.get<double>(), printable(name, 36));
  }
  if (columns.empty()) return {};
  std::ranges::sort(columns);
  columns.resize(std::min(columns.size(), most_shown));
  std::string text = fmt::format("\nColumns that matter (the rise in {} when one is shuffled)\n",
                                 loss_name(report));
  for (const auto& [rise, name] : columns) text += fmt::format("  {:>10.3g}  {}\n", -rise, name);
  return text;
}

std::string parts_text(std::size_t networks, std::size_t trees) {
  if (trees == 0) return counted(networks, "network");
  return (networks > 0 ? counted(networks, "network") + " and " : "") + counted(trees, "tree");
}

const char* stop_text(const Json& stop) {
  if (stop == name_of(Stop::time_limit)) return "; cut short by the clock";
  return stop == name_of(Stop::cancelled) ? "; interrupted" : "";
}

}  // namespace

std::string ensemble_text(const Json& report) {
  const auto count = [&](const char* key) { return report.at(key).get<std::size_t>(); };
  return entry(
             "Ensemble",
             fmt::format("{} from {} of {}, chosen on {} of {} at {} effort{}",
                         parts_text(count("networks"), count("trees")), report.at("members").size(),
                         counted(report.at("candidates").size(), "candidate"),
                         counted(count("folds"), "fold"), counted(count("rows"), "row"),
                         printable(report.at("effort").get<std::string>()),
                         stop_text(report.at("stop")))) +
         (report.at("folding").is_null()
              ? ""
              : entry("Folds", printable(report["folding"].get<std::string>(), 200))) +
         entry("Rank", report.at("rank").is_null() ? "full: no member is projected"
                                                   : std::to_string(count("rank"))) +
         entry("Saving",
               report.at("saving") > 1
                   ? fmt::format("dense steps on full rows would take {:.1f}x the operations",
                                 report.at("saving").get<double>())
                   : "none: dense steps on full rows cost no more") +
         score_table(report) + candidate_table(report) + importance_table(report);
}

}  // namespace rankstream::cli
