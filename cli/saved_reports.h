#pragma once

#include <string>

#include "formats/json.h"

/// The text for reports that are saved in files, which `inspect` shows as their commands did.
namespace rankstream::cli {

[[nodiscard]] std::string cp_text(const formats::Json& report);
[[nodiscard]] std::string approximation_text(const formats::Json& report);
[[nodiscard]] std::string operator_text(const formats::Json& report);

}  // namespace rankstream::cli
