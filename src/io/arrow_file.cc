#include "io/arrow_file.h"

#include <dlfcn.h>

#include "core/memory.h"
#include "core/text.h"

namespace rankstream::io {
namespace {

// Arrow is large, and slow to load. As a plug-in it costs nothing until a file needs it.
std::unique_ptr<ArrowFile> open_with_plugin(const ArrowFile::Input& input,
                                            const std::string& source) {
  void* plugin = dlopen("librankstream_arrow.so", RTLD_LAZY | RTLD_LOCAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "rankstream_open_arrow") : nullptr;
  if (entry == nullptr) {
    refuse(
        "{}: is Parquet or Arrow, which needs Arrow's library ({}). Build with "
        "`make PARQUET=ON`, or save the table as CSV.",
        source,
        printable(dlerror(), 200));  // NOLINT(concurrency-mt-unsafe): glibc keeps it by thread.
  }
  return std::unique_ptr<ArrowFile>(
      reinterpret_cast<decltype(&rankstream_open_arrow)>(entry)(&input));
}

}  // namespace

ArrowReader& arrow_reader() {
  static ArrowReader reader{open_with_plugin, 24 * mebibyte};
  return reader;
}

}  // namespace rankstream::io
