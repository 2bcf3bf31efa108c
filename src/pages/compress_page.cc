#include "pages/compress_page.h"

#include <fmt/ranges.h>

#include "pages/chart.h"
#include "pages/markup.h"

namespace rankstream::pages {
namespace {

using io::Json;

std::string share_text(const Json& share) {
  return fmt::format("{:g}%", 100 * share.get<double>());
}

std::string size_figure(const Json& report) {
  Series tried{"on the rows that chose", Series::Mark::dotted_line};
  for (const Json& size : report.value("sizes", Json::array())) {
    tried.x.push_back(size.at("bytes"));
    tried.y.push_back(size.at("deviation"));
  }
  if (tried.x.empty()) return {};
  Chart chart{
      "Size against deviation",
      fmt::format("Each network that was tried, and the deviation that {} of some real rows "
                  "are within. The bound is measured on other rows, and allows for chance.",
                  share_text(report.at("coverage"))),
      {"bytes", Axis::Kind::logarithmic},
      {"deviation", Axis::Kind::from_zero},
      {std::move(tried),
       {"the bound",
        Series::Mark::dots,
        Colour::orange,
        {report.at("bytes").get<double>()},
        {report.at("error").get<double>()}}}};
  if (!report.at("tolerance").is_null())
    chart.series.push_back(tolerance_line(report["tolerance"]));
  return figure(chart);
}

}  // namespace

std::string bytes_text(double bytes) {
  return bytes < 999'500 ? fmt::format("{:.3g} kB", bytes / 1e3)
                         : fmt::format("{:.3g} MB", bytes / 1e6);
}

std::string compress_verdict(const Json& report) {
  const Json& tolerance = report.at("tolerance");
  return fmt::format(
      "On {} of new rows the answers are within {} of the original's, with {} confidence{}.",
      share_text(report.at("coverage")), rounded_up(report.at("error")),
      share_text(report.at("confidence")),
      tolerance.is_null() ? ""
                          : fmt::format(", which {} the tolerance of {:g}",
                                        report.at("tolerance_met") == true ? "meets" : "MISSES",
                                        tolerance.get<double>()));
}

Cells size_cells(const Json& report) {
  Cells cells{{"Networks tried", "size", share_text(report.at("coverage")) + " within", "RMS"}};
  for (const Json& size : report.value("sizes", Json::array()))
    cells.push_back(
        {fmt::format("{} units{}", fmt::join(size.at("hidden").get<std::vector<int>>(), "-"),
                     size.at("chosen") == true ? ", kept" : ""),
         bytes_text(size.at("bytes")), number_text(size.at("deviation")),
         number_text(size.at("rms"))});
  return cells;
}

Cells comparison_cells(const Json& report) {
  const Json own = report.value("test", Json());
  if (own.is_null()) return {};
  return cells_of_scores("On the test rows", report.at("loss"),
                         {{"Original", report.at("original_test")}, {"Compressed", own}});
}

Cells difference_cells(const Json& report, bool columns) {
  Cells cells{{"Rows that differ most", "original", "compressed"}};
  const Json names = columns ? report.value("shown_columns", Json::array()) : Json::array();
  for (const Json& name : names) cells[0].push_back(name);
  for (const Json& row : report.value("worst", Json::array())) {
    const auto output = row.at("output").get<std::string>();
    cells.push_back(
        {row.at("place").get<std::string>() + (output.empty() ? "" : ", " + printable(output, 20)),
         number_text(row.at("original")), number_text(row.at("compressed"))});
    for (std::size_t j = 0; j < names.size(); ++j) cells.back().push_back(row.at("cells").at(j));
  }
  return cells;
}

Page compress_page(const Json& report) {
  Page page{.verdict = compress_verdict(report),
            .scope = fmt::format("on {} that nothing else used",
                                 counted(io::count_from(report.at("bound_rows")), "real row"))};
  if (!report.at("tolerance_met").is_null()) page.good = report["tolerance_met"] == true;
  std::string text = fmt::format("One network of {} units, with weights of {} bits, takes {}",
                                 fmt::join(report.at("hidden").get<std::vector<int>>(), " and "),
                                 report.at("bits").dump(), bytes_text(report.at("bytes")));
  if (!report.at("original_bytes").is_null())
    text += ", where the original takes " + bytes_text(report["original_bytes"]);
  text += ". A row's deviation is the largest difference between the two models' outputs.";
  if (!report.at("agreement").is_null())
    text +=
        fmt::format(" They give {} of the rows the same class.", percent_text(report["agreement"]));
  if (const Json covered = report.value("test_coverage", Json()); !covered.is_null())
    text += fmt::format(" Of the test rows, {:.1f}% are within the bound.",
                        100 * covered.get<double>());
  page.opening = fmt::format("<p>{}</p>\n", escaped(text));
  if (const Cells scores = comparison_cells(report); !scores.empty())
    page.opening += section({"", "", scores});
  page.figures = size_figure(report);
  page.closing =
      section({"Sizes", "On real rows that no network learned from.", size_cells(report)}) +
      section({"Where the models differ",
               "Among the rows of the bound, with the columns that matter most.",
               difference_cells(report, true)});
  return page;
}

}  // namespace rankstream::pages
