#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "table/request.h"

/// A folder of Parquet files that are one table, as Spark, Dask and pyarrow write it.
namespace rankstream::table {

struct Part {
  std::filesystem::path path;
  std::filesystem::file_time_type written;
  /// The names and values of the folders above it, such as year=2020. A gap is empty.
  std::vector<std::pair<std::string, std::string>> partitions;
};

/// In natural order, without markers, checksums and hidden files. Refuses a folder that has none.
[[nodiscard]] std::vector<Part> list_parts(const std::filesystem::path& folder);

/// The partitions become the first columns. One part is open at a time, with `room` for its bytes.
[[nodiscard]] Table read_parts(const std::vector<Part>& parts, std::size_t room,
                               const Request& request, const std::string& source);

}  // namespace rankstream::table
