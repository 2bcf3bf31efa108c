#include "pages/page.h"

#include <fmt/format.h>

#include "core/names.h"
#include "io/atomic_file.h"
#include "pages/markup.h"
#include "terminal.h"

namespace rankstream::cli {
namespace {

constexpr const char* style = R"(
:root { color-scheme: light dark; --faint: #8882; --muted: #666; }
@media (prefers-color-scheme: dark) { :root { --muted: #aaa; } }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1080px; margin: 28px auto; padding: 0 18px;
       overflow-wrap: anywhere; }
h1 { font-size: 15px; font-weight: normal; color: var(--muted); margin: 0; }
h2 { font-size: 16px; margin: 0 0 6px; }
#verdict { font-size: 22px; line-height: 1.3; margin: 10px 0 26px; padding-left: 14px;
           border-left: 5px solid #888; }
#verdict.good { border-color: #009e73; }
#verdict.bad { border-color: #d55e00; }
main { display: grid; gap: 28px 36px; margin-bottom: 28px;
       grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); }
figure { margin: 0; }
figcaption, footer { font-size: 13px; color: var(--muted); }
.legend { font-size: 13px; display: flex; flex-wrap: wrap; gap: 0 16px; margin-bottom: 4px; }
.plot { width: 100%; }
.plot text { font-size: 12px; fill: var(--muted); }
.plot .x-label, .plot .y-label { font-size: 13px; fill: currentColor; text-anchor: middle; }
.grid { stroke: var(--faint); }
.line, .dashes, .dots, .post { fill: none; stroke: currentColor; stroke-width: 1.8;
                               stroke-linejoin: round; }
.dashes { stroke-dasharray: 6 4; }
.post { stroke-dasharray: 2 3; }
.dots { stroke-width: 7; stroke-linecap: round; }
.crowded { stroke-width: 3; }
.band { fill: currentColor; opacity: 0.22; }
pre { background: var(--faint); padding: 12px; overflow-x: auto; font-size: 13px; }
)";

}  // namespace

void Page::write(const std::filesystem::path& path, std::string_view title,
                 std::string_view summary) const {
  std::string notes;
  for (const std::string& warning : warnings_given())
    notes += fmt::format("<li>{}</li>\n", escaped(warning));
  if (!notes.empty()) notes = fmt::format("<h2>Warnings</h2>\n<ul>\n{}</ul>\n", notes);
  const char* mood = good == true ? "good" : "bad";
  io::write_file(
      path, fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
<p id="verdict" class="{2}">{3}</p>
<main>
{4}</main>
{5}<h2>Report</h2>
<pre>{6}</pre>
<footer>The error is <b>{7}</b> {8}. Made by rankstream {9}.</footer>
</body>
</html>
)",
                        escaped(title), style, good ? mood : "", escaped(verdict), figures, notes,
                        escaped(summary), name_of(evidence), escaped(scope), RANKSTREAM_VERSION));
}

std::string against(std::optional<double> tolerance, std::optional<bool> met) {
  if (!tolerance) return {};
  return fmt::format(", {} the tolerance of {:g}", met == true ? "within" : "ABOVE", *tolerance);
}

}  // namespace rankstream::cli
