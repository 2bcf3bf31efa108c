#pragma once

#include <string>
#include <variant>

#include "io/bytes.h"
#include "model/ensemble.h"
#include "model/model_file.h"

namespace rankstream::cli {

/// What `predict` and `export` take: the file of `train`, or that of `fit`.
struct AnyModel {
  explicit AnyModel(const std::string& path)
      : AnyModel(io::read_safetensors(path), io::source_name(path)) {}

  [[nodiscard]] const Network* network() const { return std::get_if<Network>(&held); }
  [[nodiscard]] const Ensemble::Contents& ensemble() const {
    return std::get<Ensemble>(held).contents();
  }
  [[nodiscard]] const features::Schema& schema() const {
    return network() ? network()->contents().preprocessing.schema : ensemble().schema;
  }
  [[nodiscard]] const features::TargetEncoding& targets() const {
    return network() ? network()->contents().preprocessing.targets : ensemble().targets;
  }

  std::variant<Network, Ensemble> held;

 private:
  AnyModel(io::TensorFile file, const std::string& source)
      : held(model::holds_ensemble(file, source)
                 ? decltype(held)(model::ensemble_from_file(std::move(file), source))
                 : model::from_file(std::move(file), source)) {
    if (network()) model::require_described(*network());
  }
};

}  // namespace rankstream::cli
