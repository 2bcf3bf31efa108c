#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rankstream/dataset.h"

namespace rankstream::cli {

/// Call first. A standard error that is closed, or that nobody reads any more, then ends nothing.
void guard_streams();

/// While this is set, nothing below writes anything.
void keep_quiet(bool quiet);

/// Writes a result to standard output. A failed write is a RunError.
void print(std::string_view text);

/// Writes to standard error.
void write_aside(std::string_view text) noexcept;

/// Writes "level: message" to standard error.
void say(std::string_view level, std::string_view message) noexcept;

/// Says a warning, and remembers it.
void warn(const std::string& message);
[[nodiscard]] const std::vector<std::string>& warnings_given();

/// Says what was detected in the data, and its warnings.
void announce(const Dataset& data);
/// For a command whose report does not name it: says which column was taken as the target.
void announce_target(const Dataset& data, const ReadOptions& reading);

}  // namespace rankstream::cli
