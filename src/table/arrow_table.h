#pragma once

#include <memory>
#include <string>

#include "io/arrow_abi.h"
#include "table/column_source.h"

namespace rankstream::table {

/// Takes all the batches of a stream of Arrow's C interface, without copying them.
[[nodiscard]] std::unique_ptr<ColumnSource> hold_arrow_stream(ArrowArrayStream& stream,
                                                              const std::string& source);

}  // namespace rankstream::table
