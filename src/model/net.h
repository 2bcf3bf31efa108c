#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/lazy.h"
#include "io/file_reader.h"
#include "model/parameters.h"
#include "model/predictor.h"

namespace rankstream::model {

/// Dense layers as a member. If the last activation is the model's `link`, its scores lack that.
class Net final : public Predictor {
 public:
  Net(const encode::Encoding& chosen, Parameters parameters, std::vector<Activation> activations,
      Activation link = Activation::identity);
  /// The numbers must be those of `precision` already.
  Net(std::vector<Layer> layers, Precision precision, Activation link);
  /// Takes its tensors from a file.
  [[nodiscard]] static std::shared_ptr<const Net> read(const io::Json& json,
                                                       const std::string& prefix,
                                                       const encode::Encoder& encoder,
                                                       std::size_t outputs,
                                                       const io::FileReader& file);

  // Each form of the numbers is made from the other when it is first wanted.
  [[nodiscard]] const Parameters& parameters() const;
  [[nodiscard]] const std::vector<Layer>& layers() const;
  [[nodiscard]] Precision precision() const { return precision_; }

  void add_scores(const encode::RowSupply& supply, Rows rows, double weight,
                  View scores) const override;
  void add_influence(const encode::Encoder& encoder, std::span<const double> squares, double weight,
                     std::span<double> sums) const override;
  [[nodiscard]] std::size_t size() const override { return parameters().count(); }
  [[nodiscard]] io::Json describe() const override;
  void add_tensors(const std::string& prefix, io::TensorFile& file) const override;
  void export_to(Exporter& exporter) const override;

 private:
  [[nodiscard]] std::unique_ptr<encode::RowSource> open(const encode::RowSupply& supply) const;

  std::vector<Activation> activations_;
  Activation link_;
  Precision precision_ = Precision::float32;
  mutable std::once_flag converted_;
  bool from_layers_ = false;
  mutable Parameters parameters_;
  mutable std::vector<Layer> layers_;
  Lazy<encode::FixedLayer> first_layer_;
};

/// Refuses layers that do not fit together or whose numbers are not finite.
void check_layers(const std::vector<Layer>& layers, std::string_view source);

[[nodiscard]] std::vector<Activation> activations_of(const std::vector<Layer>& layers);

[[nodiscard]] inline std::string tensor_name(std::size_t layer, std::string_view part) {
  return fmt::format("layers.{}.{}", layer, part);
}

}  // namespace rankstream::model
