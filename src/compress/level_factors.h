#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "encode/encoded_source.h"

namespace rankstream::compressing {

/// A source that learns its categories' statistics while a trainer learns the weights that multiply
/// them. Batches must be runs of rows. Each level has a rate of its own, as in Adagrad, since most
/// are seldom met.
class LevelFactors final : public encode::RowSource {
 public:
  /// `encoder` is that of the source, and `coded` has its rows.
  LevelFactors(const encode::EncodedSource& source, const encode::CodedRows& coded,
               encode::Encoder& encoder, std::size_t batch_size);

  [[nodiscard]] std::size_t rows() const override { return source_.rows(); }
  [[nodiscard]] std::size_t features() const override { return source_.features(); }
  [[nodiscard]] std::unique_ptr<encode::RowBlock> open(std::size_t capacity) const override;
  [[nodiscard]] bool is_dense() const override { return false; }
  [[nodiscard]] bool has_entries() const override { return source_.has_entries(); }
  [[nodiscard]] std::size_t dense_features() const override { return source_.dense_features(); }
  [[nodiscard]] std::size_t block_rows() const override { return source_.block_rows(); }

  /// Call these two before and after each step.
  void prepare(Rows batch, ConstView first_weights);
  void update(float rate);

 private:
  class Block;

  const encode::EncodedSource& source_;
  const encode::CodedRows& coded_;
  encode::Encoder& encoder_;
  Rows batch_;
  FloatMatrix turned_;                       ///< Units x statistics.
  mutable FloatMatrix slopes_;               ///< Of each row's loss, by its statistics.
  std::vector<std::vector<float>> squares_;  ///< By category and level.
};

}  // namespace rankstream::compressing
