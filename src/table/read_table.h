#pragma once

#include <filesystem>
#include <string>

#include "io/bytes.h"
#include "table/request.h"
#include "table/table.h"

namespace rankstream::table {

/// Reads any format, plain or compressed. The contents decide, never the file's name.
[[nodiscard]] Table parse_table(io::Bytes bytes, const Request& request, const std::string& source);

[[nodiscard]] inline Table read_table(const std::filesystem::path& path, const Request& request) {
  return parse_table(io::open_file(path, request.room), request, io::source_name(path));
}

}  // namespace rankstream::table
