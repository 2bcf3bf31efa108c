#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "model/model.h"

namespace rankstream::model {

/// A file of the `kind` network or ensemble, or of either if that is empty.
[[nodiscard]] std::shared_ptr<const Model> from_file(io::TensorFile file, const std::string& source,
                                                     std::string_view kind = {});
[[nodiscard]] std::shared_ptr<const Model> load(const std::filesystem::path& path,
                                                std::string_view kind = {});

[[nodiscard]] io::TensorFile to_file(const Model& model);
[[nodiscard]] std::size_t saved_bytes(const Model& model);
void save(const Model& model, const std::filesystem::path& path);

/// Everything about a model but its tensors.
[[nodiscard]] io::Json describe(const Model& model);

}  // namespace rankstream::model
