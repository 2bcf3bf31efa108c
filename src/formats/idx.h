#pragma once

#include <string>
#include <string_view>

#include "formats/bytes.h"
#include "formats/table.h"

namespace rankstream::formats {

[[nodiscard]] bool is_idx(std::string_view bytes);

/// The format of the MNIST files.
[[nodiscard]] Table read_idx(Bytes bytes, const std::string& source);

}  // namespace rankstream::formats
