#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "model/background.h"
#include "model/coverage.h"
#include "model/net.h"
#include "spec/new_rows.h"

namespace rankstream::model {

struct Member {
  std::shared_ptr<const Predictor> predictor;
  double weight = 1;
};

/// Its scores are `bias` plus the members' scores times their weights, and the objective's link
/// turns them into answers. A network is a model with the plain recipe and one member.
struct Model {
  spec::DataSpec spec = {};
  encode::Encoder encoder = {};
  std::vector<Member> members = {};
  std::vector<double> bias = {};  ///< Empty for none.
  std::string report = {};        ///< JSON; empty if there is none.
  std::string source = "the model";
  std::vector<Variable> domain = {};  ///< Of an approximation.
  bool bare = false;  ///< Read from tensors alone, so its activations are not known.

  /// From `compress`: it has one network, without clipping or directions, and that command's
  /// report.
  bool compressed = false;

  Coverage coverage = {};
  Background background = {};
  Lazy<encode::LevelFinders> finders = {};  ///< For `predict`, whose models are final.

  /// The usual one for its link. `fit` may have minimised another.
  [[nodiscard]] const objective::Objective& objective() const {
    return objective::objective_for(spec.target.link());
  }
  [[nodiscard]] std::size_t outputs() const { return spec.target.outputs(); }
  [[nodiscard]] bool is_network() const { return encoder.plain; }

  /// What its members read of coded rows.
  [[nodiscard]] encode::Wanted wanted() const;

  // These are for a network.
  [[nodiscard]] const std::vector<Layer>& layers() const { return net().layers(); }
  [[nodiscard]] Precision precision() const {
    return is_network() ? net().precision() : Precision::float32;
  }
  [[nodiscard]] bool is_affine() const { return encode::is_affine(spec, encoder); }
  [[nodiscard]] std::vector<std::string> feature_names() const {
    return encode::feature_names(spec, encoder);
  }
  /// They are rounded to `precision`, and checked.
  void set_layers(std::vector<Layer> layers, Precision precision);

  /// Refuses a bare network, which can only start a training run.
  void require_described() const;
  /// What rows to answer are read for.
  [[nodiscard]] spec::Purpose purpose() const;

 private:
  [[nodiscard]] const Net& net() const {
    return dynamic_cast<const Net&>(*members.at(0).predictor);
  }
};

inline double stored_as(Precision precision, double value) {
  return precision == Precision::float32 ? static_cast<float>(value) : value;
}

/// A network of unnamed numbers, taken as they are. If it ends in softmax, it has classes.
[[nodiscard]] Model plain_network(std::vector<Layer> layers, Precision precision,
                                  std::string source = "the network");

}  // namespace rankstream::model
