#pragma once

#include <filesystem>
#include <string>

#include "io/bytes.h"
#include "table/request.h"
#include "table/table.h"

namespace rankstream::table {

/// Reads any format, plain or compressed. The contents decide, never the file's name.
[[nodiscard]] Table parse_table(io::Bytes bytes, const Request& request, const std::string& source);

/// The table in a file, in a folder of Parquet parts, or on standard input for "-". Up to `room`
/// bytes of it may be in memory.
[[nodiscard]] TableReader open_table(const std::filesystem::path& path, std::size_t room);

[[nodiscard]] inline Table read_table(const std::filesystem::path& path, const Request& request) {
  return open_table(path, request.room)(request);
}

}  // namespace rankstream::table
