#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "io/bytes.h"
#include "io/zip.h"
#include "table/request.h"
#include "table/table.h"

/// A reader for each format. Text is UTF-8 whose lines end in line feeds.
namespace rankstream::table {

/// What a workbook knows about a sheet beyond its text.
struct Sheet {
  std::vector<std::size_t> last_values;  ///< For each column, the last row that is not text, or 0.

  [[nodiscard]] bool has_values(std::size_t column, std::size_t first_row) const {
    return column < last_values.size() && last_values[column] >= first_row;
  }
};

[[nodiscard]] Table read_csv(const io::Bytes& text, const Request& request,
                             const std::string& source, const Sheet* sheet = nullptr);

[[nodiscard]] Table read_workbook(const io::Zip& zip, const Request& request);

/// Whether the first lines have the form `label index:value index:value ...`, with any number of
/// labels.
[[nodiscard]] bool is_libsvm(std::string_view text);
/// A sparse table whose columns are named by their indices, with "label" last. Column "0" exists
/// only if the file is known to count from 0. Lists of labels become Table::labels.
[[nodiscard]] Table read_libsvm(const io::Bytes& file, const Request& request,
                                const std::string& source);

[[nodiscard]] bool is_arff(std::string_view text);
[[nodiscard]] Table read_arff(const io::Bytes& file, const Request& request,
                              const std::string& source);

/// An npy or IDX file, and any labels that came with it.
[[nodiscard]] Table read_array(io::Bytes bytes, const Request& request, const std::string& source,
                               std::shared_ptr<const Table> labels = {});

[[nodiscard]] bool is_npz(const io::Zip& zip);
[[nodiscard]] Table read_npz(const io::Zip& zip, const Request& request);

/// Whether it is Parquet, or Arrow's file or stream format.
[[nodiscard]] bool is_columnar(std::string_view head);
[[nodiscard]] Table read_columnar(io::Bytes bytes, const Request& request,
                                  const std::string& source);

}  // namespace rankstream::table
