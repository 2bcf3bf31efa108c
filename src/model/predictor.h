#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "encode/encoded_source.h"
#include "io/json.h"
#include "io/safetensors.h"

namespace rankstream::model {

struct TreeSum;

/// Writes the parts that members are made of in another format.
class Exporter : Immovable {
 public:
  virtual ~Exporter() = default;
  virtual void add_layers(const std::vector<Layer>& layers) = 0;
  virtual void add_trees(const TreeSum& sum) = 0;
};

/// A member of a model: from encoded rows to scores. It never changes, and any thread may use it.
class Predictor : Immovable {
 public:
  explicit Predictor(const encode::Encoding& chosen) : encoding(chosen) {}
  virtual ~Predictor() = default;

  /// Adds `weight` times its scores for `rows` of a supply to the rows of `scores`.
  virtual void add_scores(const encode::RowSupply& supply, Rows rows, double weight,
                          View scores) const = 0;
  /// Adds to `sums`, for each input, about how much it moves the scores. `squares` are the mean
  /// squares of the encoder's numbers, and then of its sparse columns.
  virtual void add_influence(const encode::Encoder& encoder, std::span<const double> squares,
                             double weight, std::span<double> sums) const = 0;

  /// Marks the codes of the binning that it reads.
  virtual void mark_bins(std::vector<bool>& /*used*/) const {}

  /// The numbers that it holds.
  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual io::Json describe() const = 0;
  virtual void add_tensors(const std::string& prefix, io::TensorFile& file) const = 0;
  virtual void export_to(Exporter& exporter) const = 0;

  const encode::Encoding encoding;
};

}  // namespace rankstream::model
