#pragma once

#include <filesystem>
#include <string>

#include "formats/bytes.h"
#include "formats/request.h"
#include "formats/table.h"

namespace rankstream::formats {

/// Unpacks gzip, and says whether it did. Refuses an empty file, and formats that are not read
/// here.
bool unwrap(Bytes& bytes, std::string_view source);

/// Reads CSV, LIBSVM, npy or IDX, plain or gzipped. The contents decide, never the file's name.
[[nodiscard]] Table parse_table(Bytes bytes, const Request& request, const std::string& source);

[[nodiscard]] inline Table read_table(const std::filesystem::path& path, const Request& request) {
  return parse_table(open_file(path, request.room), request, source_name(path));
}

}  // namespace rankstream::formats
