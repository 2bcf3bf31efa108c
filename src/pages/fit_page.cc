#include "pages/fit_page.h"

#include <fmt/format.h>

#include "pages/markup.h"
#include "pages/measures.h"

namespace rankstream::pages {
namespace {

using io::Json;

std::string validation_text(const Json& report, const Subject& subject) {
  const auto count = [&](const char* key, const char* noun) {
    return counted(io::count_from(report.at(key)), noun);
  };
  std::string text = subject.targets.at(0).empty()
                         ? "The model was"
                         : fmt::format("The model of {} was", some_of(subject.targets));
  text += fmt::format(" validated on {} of {}", count("folds", "fold"), count("rows", "row"));
  if (!report.at("folding").is_null()) text += ": " + report["folding"].get<std::string>();
  text +=
      ". No row was scored by a member that had trained on it. Those rows also chose the members";
  text +=
      report.at("optimism").is_null()
          ? ", so the scores are a little optimistic."
          : fmt::format(", and choosing on other folds raises the {} by {:.2g}.",
                        report.at("measure").get<std::string>(), report["optimism"].get<double>());
  if (subject.classes.size() == 2)
    text +=
        fmt::format(" The positive class is {}.", in_quotes(subject.classes.at(subject.positive)));
  if (!report.at("loss").is_null() && report["loss"] != "squared")
    text += fmt::format(" The loss is {}.", report["loss"].get<std::string>());
  if (!report.at("exposure").is_null())
    text += fmt::format(" Answers are proportional to {}.",
                        in_quotes(report["exposure"].get<std::string>()));
  if (!report.at("unseen").is_null())
    text += fmt::format(" The score rests on the levels of {} that training has seen.",
                        in_quotes(report["unseen"].at("column").get<std::string>()));
  return text;
}

Grid confusion_grid(const Json& report, const Subject& subject) {
  constexpr std::size_t most_classes = 20;
  Grid grid{"Confusion", "Held-out rows, by their true class and by the likeliest one."};
  if (subject.classes.empty() || subject.classes.size() > most_classes) return grid;
  grid.rows = {{"True class"}};
  for (const std::string& label : subject.classes)
    grid.rows[0].push_back("answered " + printable(label));
  for (const Json& counts : report.at("validation").at("confusion")) {
    grid.rows.push_back({printable(subject.classes.at(grid.rows.size() - 1))});
    for (const Json& count : counts) grid.rows.back().push_back(count.dump());
  }
  return grid;
}

Grid worst_grid(const Json& report, const Subject& subject) {
  Grid grid{
      "The worst errors",
      "The held-out rows with the largest loss, and their main columns. Look for wrong data here."};
  if (!report.contains("held_out")) return grid;
  const Json& held = report["held_out"];
  const bool classes = !subject.classes.empty();
  grid.rows = {{"Row", "actual", classes ? "predicted probability" : "predicted"}};
  for (const Json& name : held.at("columns")) grid.rows[0].push_back(name);
  for (const Json& row : held.at("worst")) {
    const Json& observed = row.at("observed");

    const std::string predicted = number_text(row.at("predicted"));
    grid.rows.push_back(
        {row.at("place"), classes ? row.at("label").get<std::string>() : number_text(observed),
         classes ? fmt::format("{} of {}", predicted, row.at("answer").get<std::string>())
                 : predicted});
    for (const Json& cell : row.at("cells")) grid.rows.back().push_back(cell);
  }
  return grid;
}

Grid column_grid(const Json& report) {
  Grid grid{"What was done with each column", "", {{"Column", "Use"}}, 2};
  for (const Json& column : report.at("columns"))
    grid.rows.push_back({column.at("column"), column.at("use")});
  return grid;
}

std::string ensemble_caption(const Json& report) {
  const Json& rank = report.at("rank");
  return fmt::format(
      "The model is a blend of those with a weight, at {} effort. It has {} and {}. {}",
      report.at("effort").get<std::string>(),
      counted(io::count_from(report.at("networks")), "network"),
      counted(io::count_from(report.at("trees")), "tree"),
      rank.is_null() ? "No member is projected."
                     : "The main projected member has rank " + rank.dump() + ".");
}

}  // namespace

Page fit_page(const Json& report, const Subject& subject) {
  const bool numbers = !report.at("loss").is_null();
  Page page{.verdict = fit_verdict(report), .scope = "on rows that the members did not train on"};
  if (report.at("stop") != "finished") page.verdict += " The run was cut short.";
  page.opening = fmt::format("<p>{}</p>\n", escaped(validation_text(report, subject))) +
                 section({"", "", score_cells(report)});
  page.figures = score_figures(report, subject);
  const std::string columns = column_figures(report, subject);
  page.closing =
      "<div class=\"panels\">" +
      section({"Choosing a threshold",
               "What follows from giving the positive class from each probability on.",
               threshold_cells(report)}) +
      section(confusion_grid(report, subject)) +
      section({numbers ? "Prediction intervals" : "Sets of classes",
               "How often they held the truth, in rows that did not calibrate them.",
               interval_cells(report)}) +
      "</div>\n" + (columns.empty() ? "" : "<div class=\"panels\">" + columns + "</div>\n") +
      section(worst_grid(report, subject)) + section(column_grid(report)) +
      section({"How the model was found", ensemble_caption(report), candidate_cells(report)});
  return page;
}

}  // namespace rankstream::pages
