#pragma once

#include <filesystem>

#include "rankstream/network.h"

namespace rankstream {

/// Writes `network`, with its numeric preprocessing, in the format that the extension names: ONNX
/// for .onnx, and one self-contained C99 file for .c.
void export_network(const Network& network, const std::filesystem::path& path);

}  // namespace rankstream
