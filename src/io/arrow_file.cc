#include "io/arrow_file.h"

#include <dlfcn.h>

#include "core/text.h"

namespace rankstream::io {

// Arrow is large, and slow to load. As a plug-in it costs nothing until a file needs it.
std::unique_ptr<ArrowFile> open_arrow_file(const ArrowFile::Input& input,
                                           const std::string& source) {
  void* plugin = dlopen("librankstream_arrow.so", RTLD_LAZY | RTLD_LOCAL);
  void* entry = plugin != nullptr ? dlsym(plugin, "rankstream_open_arrow") : nullptr;
  if (entry == nullptr) {
    refuse(
        "{}: is Parquet or Arrow, which needs Arrow's library ({}). With the Python package, run: "
        "pip install 'rankstream[arrow]'. In a build from source, run: make PARQUET=ON. Or save "
        "the table as CSV.",
        source,
        printable(dlerror(), 200));  // NOLINT(concurrency-mt-unsafe): glibc keeps it by thread.
  }
  return std::unique_ptr<ArrowFile>(
      reinterpret_cast<decltype(&rankstream_open_arrow)>(entry)(&input));
}

}  // namespace rankstream::io
