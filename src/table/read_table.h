#pragma once

#include <filesystem>
#include <string>

#include "io/bytes.h"
#include "table/request.h"
#include "table/table.h"

namespace rankstream::table {

/// Reads delimited UTF-8 text whose lines end in line feeds.
[[nodiscard]] Table read_csv(const io::Bytes& text, const Request& request,
                             const std::string& source);

/// Whether the first lines have the form `label index:value index:value ...`.
[[nodiscard]] bool is_libsvm(std::string_view text);

/// A sparse table whose columns are named by their indices, with "label" last. Column "0" exists
/// only if the file uses it, so files that count from 0 and from 1 both keep their meaning.
[[nodiscard]] Table read_libsvm(const io::Bytes& file, const std::string& source);

/// Reads CSV, LIBSVM, npy or IDX, plain or compressed. The contents decide, never the file's name.
[[nodiscard]] Table parse_table(io::Bytes bytes, const Request& request, const std::string& source);

[[nodiscard]] inline Table read_table(const std::filesystem::path& path, const Request& request) {
  return parse_table(io::open_file(path, request.room), request, io::source_name(path));
}

}  // namespace rankstream::table
