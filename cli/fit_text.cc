#include <algorithm>

#include "core/names.h"
#include "core/text.h"
#include "pages/measures.h"
#include "saved_reports.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using io::Json;

std::string word_of(const Json& value) {
  return printable(value.is_string() ? value.get<std::string>() : value.dump(), 200);
}

std::string score_table(const Json& report) {
  std::string text = table_text(pages::score_cells(report), 28);
  if (const Json& unseen = report.at("unseen"); !unseen.is_null())
    text += fmt::format("The score rests on the levels of {} that training has seen.\n",
                        in_quotes(unseen.at("column").get<std::string>()));
  text += "The cross-validated rows also chose the ensemble, so its scores are optimistic";
  if (report.at("optimism").is_null()) return text + ".\n";
  return text + fmt::format(":\nchoosing on other folds raises the {} by {:.2g}.\n",
                            word_of(report.at("measure")), report["optimism"].get<double>());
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
                                 word_of(report.at("measure")));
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

std::string members_text(const Json& report) {
  const auto count = [&](const char* key) { return report.at(key).get<std::size_t>(); };
  return table_text(pages::candidate_cells(report), 52) + "\n" +
         entry(
             "Ensemble",
             fmt::format("{} from {} of {}, chosen on {} of {} at {} effort{}",
                         parts_text(count("networks"), count("trees")), report.at("members").size(),
                         counted(report.at("candidates").size(), "candidate"),
                         counted(count("folds"), "fold"), counted(count("rows"), "row"),
                         word_of(report.at("effort")), stop_text(report.at("stop")))) +
         entry("Rank", report.at("rank").is_null() ? "full: no member is projected"
                                                   : std::to_string(count("rank"))) +
         entry("Saving",
               report.at("saving") > 1
                   ? fmt::format("dense steps on full rows would take {:.1f}x the operations",
                                 report.at("saving").get<double>())
                   : "none: dense steps on full rows cost no more");
}

}  // namespace

std::string ensemble_text(const Json& report) {
  std::string text;
  for (const auto& [name, key] : {std::pair{"Positive", "positive"},
                                  {"Loss", "loss"},
                                  {"Exposure", "exposure"},
                                  {"Folds", "folding"}}) {
    if (!report.at(key).is_null()) text += entry(name, word_of(report[key]));
  }
  // Sets of two classes say no more than the thresholds do.
  return text + "\n" + pages::fit_verdict(report) + "\n" + score_table(report) +
         table_text(report.at("positive").is_null() ? pages::interval_cells(report)
                                                    : pages::threshold_cells(report),
                    28) +
         importance_table(report) + members_text(report);
}

}  // namespace rankstream::cli
