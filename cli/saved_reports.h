#pragma once

#include <string>

#include "io/json.h"

/// The text for reports that are saved in files, which `inspect` shows as their commands did.
namespace rankstream::cli {

[[nodiscard]] std::string ensemble_text(const io::Json& report);
[[nodiscard]] std::string compressed_text(const io::Json& report);
[[nodiscard]] std::string cp_text(const io::Json& report);
[[nodiscard]] std::string approximation_text(const io::Json& report);
[[nodiscard]] std::string operator_text(const io::Json& report);

}  // namespace rankstream::cli
