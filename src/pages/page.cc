#include "pages/page.h"

#include <fmt/format.h>

#include "core/names.h"

#include "pages/markup.h"

namespace rankstream::pages {
namespace {

constexpr const char* outer_style = R"(
:root { color-scheme: light dark; --rankstream-muted: #666; }
@media (prefers-color-scheme: dark) { :root { --rankstream-muted: #aaa; } }
body { max-width: 1080px; margin: 28px auto; padding: 0 18px; }
)";

// Each @ stands for the report's own element.
constexpr std::string_view inner_style = R"(
@ { --faint: #8882; --muted: var(--rankstream-muted, #777); font: 15px/1.45 system-ui, sans-serif;
    max-width: 1080px; overflow-wrap: anywhere; }
@ h1 { font-size: 15px; font-weight: normal; color: var(--muted); margin: 0; }
@ h2 { font-size: 16px; font-weight: bold; margin: 0 0 6px; }
@ #verdict { font-size: 22px; line-height: 1.3; margin: 10px 0 26px; padding-left: 14px;
             border-left: 5px solid #888; }
@ #verdict.good { border-color: #009e73; }
@ #verdict.bad { border-color: #d55e00; }
@ .panels { display: grid; gap: 28px 36px; margin-bottom: 28px;
            grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); }
@ figure, @ .panels section { margin: 0; }
@ section { margin-bottom: 28px; overflow-x: auto; }
@ figcaption, @ footer, @ section p { font-size: 13px; color: var(--muted); margin: 4px 0 0; }
@ table { border-collapse: collapse; font-size: 14px; margin: 0; overflow-wrap: normal; }
@ th, @ td { padding: 4px 18px 4px 0; text-align: left; border-bottom: 1px solid var(--faint); }
@ .number { text-align: right; font-variant-numeric: tabular-nums; }
@ ul { margin: 0; padding-left: 20px; }
@ .legend { font-size: 13px; display: flex; flex-wrap: wrap; gap: 0 16px; }
@ .plot { width: 100%; }
@ .plot text { font-size: 12px; fill: var(--muted); }
@ .plot .x-label, @ .plot .y-label { font-size: 13px; fill: currentColor; text-anchor: middle; }
@ .grid { stroke: var(--faint); }
@ .line, @ .dashes, @ .dots, @ .post { fill: none; stroke: currentColor; stroke-width: 1.8;
                                       stroke-linejoin: round; }
@ .dashes { stroke-dasharray: 6 4; }
@ .post { stroke-dasharray: 2 3; }
@ .dots { stroke-width: 7; stroke-linecap: round; }
@ .crowded { stroke-width: 3; }
@ .band { fill: currentColor; opacity: 0.22; }
@ pre { background: var(--faint); padding: 12px; overflow-x: auto; font-size: 13px; }
)";

}  // namespace

std::string Page::element(std::string_view title, std::string_view summary,
                          const std::vector<std::string>& warnings) const {
  std::string style;
  for (const char c : inner_style) style += c == '@' ? ".rankstream" : std::string(1, c);
  std::string notes;
  for (const std::string& warning : warnings)
    notes += fmt::format("<li>{}</li>\n", escaped(warning));
  if (!notes.empty())
    notes = fmt::format("<section><h2>Warnings</h2>\n<ul>\n{}</ul></section>\n", notes);
  const char* mood = good == true ? "good" : "bad";
  return fmt::format(
      R"(<div class="rankstream">
<style>{}</style>
<h1>{}</h1>
<p id="verdict" class="{}">{}</p>
{}{}<div class="panels">
{}</div>
{}{}<footer>The error is <b>{}</b> {}. Made by rankstream {}.</footer>
</div>
)",
      style, escaped(title), good ? mood : "", escaped(verdict), opening, notes, figures, closing,
      summary.empty() ? "" : fmt::format("<h2>Report</h2>\n<pre>{}</pre>\n", escaped(summary)),
      name_of(evidence), escaped(scope), RANKSTREAM_VERSION);
}

std::string Page::document(std::string_view title, std::string_view summary,
                           const std::vector<std::string>& warnings) const {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{}</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                     escaped(title), outer_style, element(title, summary, warnings));
}

std::string against(std::optional<double> tolerance, std::optional<bool> met) {
  if (!tolerance) return {};
  return fmt::format(", {} the tolerance of {:g}", met == true ? "within" : "ABOVE", *tolerance);
}

}  // namespace rankstream::pages
