#include "io/atomic_file.h"
#include "pages/pages.h"
#include "terminal.h"

namespace rankstream::cli {

void write_page(const Page& page, const std::filesystem::path& path, std::string_view title,
                std::string_view summary) {
  io::write_file(path, page.document(title, summary, warnings_given()));
}

}  // namespace rankstream::cli
