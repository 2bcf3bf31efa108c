#pragma once

#include <string>
#include <string_view>

#include "formats/request.h"
#include "formats/table.h"

namespace rankstream::formats {

/// Reads delimited UTF-8 text whose lines end in line feeds.
[[nodiscard]] Table read_csv(const Bytes& text, const Request& request, const std::string& source);

}  // namespace rankstream::formats
