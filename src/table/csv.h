#pragma once

#include <string>
#include <string_view>

#include "table/request.h"
#include "table/table.h"

namespace rankstream::table {

/// Reads delimited UTF-8 text whose lines end in line feeds.
[[nodiscard]] Table read_csv(const io::Bytes& text, const Request& request,
                             const std::string& source);

}  // namespace rankstream::table
