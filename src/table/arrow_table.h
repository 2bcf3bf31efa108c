#pragma once

#include <memory>
#include <string>

#include "io/arrow_abi.h"
#include "io/bytes.h"
#include "table/column_source.h"
#include "table/pandas.h"

namespace rankstream::table {

class ArrowSource : public ColumnSource {
 public:
  /// Whether the column has Arrow's null type, which a writer gives one that has no values.
  [[nodiscard]] virtual bool is_untyped(std::size_t column) const = 0;

  const char* format_name = "Arrow";
  PandasMetadata pandas;
};

/// `bytes` are those of a Parquet or Arrow file.
[[nodiscard]] std::unique_ptr<ArrowSource> open_columnar(io::Bytes bytes, std::string source);

/// Refuses more cells than the limit allows for files of so many `bytes`.
void require_cells(std::size_t cells, std::size_t bytes, std::string_view source);

/// A table without columns, for `read_columns` to fill from such files.
[[nodiscard]] Table columnar_table(const Request& request, const std::string& source,
                                   std::string description);

/// Takes all the batches of a stream of Arrow's C interface, without copying them.
[[nodiscard]] std::unique_ptr<ColumnSource> hold_arrow_stream(ArrowArrayStream& stream,
                                                              const std::string& source);

}  // namespace rankstream::table
