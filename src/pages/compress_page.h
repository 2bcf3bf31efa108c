#pragma once

#include <string>

#include "pages/measures.h"
#include "pages/page.h"

/// A report of `compress`. It may be a saved one, which lacks the sizes, the rows and the test.
namespace rankstream::pages {

[[nodiscard]] Page compress_page(const io::Json& report);

/// Such as "48.2 kB".
[[nodiscard]] std::string bytes_text(double bytes);
/// The bound, in one sentence.
[[nodiscard]] std::string compress_verdict(const io::Json& report);
[[nodiscard]] Cells size_cells(const io::Json& report);
[[nodiscard]] Cells comparison_cells(const io::Json& report);
/// With `columns`, it shows some cells of each row too.
[[nodiscard]] Cells difference_cells(const io::Json& report, bool columns);

}  // namespace rankstream::pages
