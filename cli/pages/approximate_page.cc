#include <cmath>

#include "core/text.h"
#include "numerics/approximate/report.h"
#include "pages/pages.h"
#include "text_report.h"

namespace rankstream::cli {
namespace {

using approximation::Profile;

std::string approximate_verdict(const ApproximateReport& report, const Claim& claim) {
  const std::string network =
      "A network of " +
      (report.pieces ? counted(*report.pieces, "piece") : counted(report.units, "hidden unit"));
  if (!std::isfinite(report.error))
    return network + " was made, but no finite bound on its error was proved.";
  const char* size = claim.relative ? "a relative error" : "an error";
  const std::string error =
      fmt::format("{} {} {}", report.norm == Norm::l1 ? "an integrated error" : size,
                  report.evidence == Evidence::measured ? "that was measured at" : "of at most",
                  rounded_up(report.error));
  if (report.tolerance_met == false && report.error <= report.tolerance)
    return fmt::format("{} has {}, but was NOT shown to stay on its side.", network, error);
  const bool undecided =
      approximation::is_undecided(approximation::to_json(report, claim, report.network.domain()));
  return fmt::format("{} {} {} {}{}.", network,
                     report.evidence == Evidence::proved ? "is proved to have" : "has", error,
                     report.scope,
                     undecided ? fmt::format("; the tolerance of {:g} is NOT proved, nor refuted",
                                             report.tolerance.value_or(0))
                               : against(report.tolerance, report.tolerance_met));
}

// What the claim allows at each of the points, around `centres`. An integral allows anything there.
void add_band(Chart& chart, const ApproximateReport& report, const Claim& claim,
              const std::vector<double>& x, const std::vector<double>& centres) {
  const double size = report.tolerance.value_or(report.error);
  if (report.norm == Norm::l1 || !std::isfinite(size)) return;
  Series band{report.tolerance ? "tolerance" : "bound", Series::Mark::band, Colour::green, x};
  for (const double centre : centres) {
    const double reach = claim.relative && centre != 0 ? size * std::abs(centre) : size;
    band.y.push_back(claim.side == Side::above ? centre : centre - reach);
    band.upper.push_back(claim.side == Side::below ? centre : centre + reach);
  }
  chart.series.insert(chart.series.begin(), std::move(band));
}

std::string error_figure(const ApproximateReport& report, const Claim& claim,
                         const Profile& profile, pages::Label across, const std::vector<double>& x,
                         Series::Mark mark) {
  Chart chart{
      "Error",
      fmt::format("At {}. {}", counted(x.size(), profile.from_table ? "row" : "point"),
                  report.norm == Norm::l1
                      ? "The tolerance is on the integral of its size, not on any one point."
                      : "The reported error does not rest on this picture."),
      std::move(across),
      {claim.relative ? "(network - function) / |function|" : "network - function"},
      {{"error", mark, Colour::blue, x, profile.errors(claim.relative)}}};
  double low = INFINITY;
  double high = -INFINITY;
  for (const double place : x) {
    low = std::fmin(low, place);
    high = std::fmax(high, place);
  }
  add_band(chart, report, claim, {low, high}, {0, 0});
  return pages::figure(chart);
}

std::string curve_figures(const ApproximateReport& report, const Claim& claim,
                          const Profile& profile) {
  const std::vector<double>& x = profile.points.values;
  const pages::Label across{report.network.domain()[0].name};
  const std::string& target = report.network.target_names().at(0);
  Chart chart{"The function and the network",
              "",
              across,
              {profile.from_table && !target.empty() ? target : "value"},
              {{profile.from_table ? "table" : "function",
                profile.from_table ? Series::Mark::dots : Series::Mark::line, Colour::orange, x,
                profile.function},
               {"network", Series::Mark::dashes, Colour::blue, x, profile.network}}};
  if (!profile.from_table) add_band(chart, report, claim, x, profile.function);
  return pages::figure(chart) +
         error_figure(report, claim, profile, across, x,
                      profile.from_table ? Series::Mark::dots : Series::Mark::line);
}

std::string surface_figures(const ApproximateReport& report, const Profile& profile) {
  const Variable& x = report.network.domain()[0];
  const Variable& y = report.network.domain()[1];
  const auto map = [&](const char* title, const std::vector<double>& values) {
    return pages::colour_map(
        {title, "", {x.name}, {y.name}, {{.x = {x.lower, x.upper}, .y = {y.lower, y.upper}}}},
        values);
  };
  return map("The function", profile.function) + map("The network", profile.network) +
         map("Network - function", profile.errors(false));
}

}  // namespace

Page approximate_page(const ApproximateReport& report, const Claim& claim, const Profile& profile) {
  Page page{.verdict = approximate_verdict(report, claim),
            .good = report.tolerance_met,
            .evidence = report.evidence,
            .scope = report.scope};
  if (profile.points.columns == 1) {
    page.figures = curve_figures(report, claim, profile);
    return page;
  }
  const pages::Label across{"the function's value"};
  page.figures = profile.points.columns == 2 && !profile.from_table
                     ? surface_figures(report, profile)
                     : pages::figure({"The network against the function",
                                      "A perfect network would lie on the diagonal.",
                                      across,
                                      {"the network's value"},
                                      {{"network", Series::Mark::dots, Colour::blue,
                                        profile.function, profile.network}}});
  page.figures +=
      error_figure(report, claim, profile, across, profile.function, Series::Mark::dots);
  return page;
}

}  // namespace rankstream::cli
