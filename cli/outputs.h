#pragma once

#include <filesystem>
#include <optional>
#include <vector>

namespace rankstream::cli {

/// The files of a command; unset ones were not asked for.
using Paths = std::vector<std::optional<std::filesystem::path>>;

/// Refuses an output that cannot be written, or that would replace one of `inputs`.
void require_output(const std::filesystem::path& output, const Paths& inputs);
/// Nor may they replace each other.
void require_outputs(const Paths& outputs, Paths inputs);

/// Refuses an extension that promises another format.
void require_safetensors_name(const std::filesystem::path& output);

}  // namespace rankstream::cli
