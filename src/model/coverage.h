#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "model/trees.h"

namespace rankstream::model {

/// Coverages are calibrated at so many levels: in hundredths up to 0.99, and then more finely.
inline constexpr std::size_t coverage_levels = 117;
[[nodiscard]] double coverage_at(std::size_t level);
/// The half-width that covers so much of a standard normal distribution.
[[nodiscard]] double normal_reach(double coverage);

/// How large a regression's errors are likely to be in each row, in no particular unit. Answers and
/// errors are scaled as the targets are.
struct ErrorScale {
  /// The size is (answer + lift)^power, times exp of the trees' sum.
  static constexpr double lift = 0.01;
  std::vector<double> powers = {};  ///< For each output.
  /// The trees' first columns are the bins of each output's answer, and the rest are these codes.
  std::vector<std::vector<float>> edges = {};
  std::vector<std::size_t> codes = {};
  std::shared_ptr<const Trees> trees = {};  ///< May be null.

  [[nodiscard]] double base(std::size_t output, double answer) const;
  /// For rows x outputs of answers. `coded` needs bins if there are `codes`.
  [[nodiscard]] std::vector<double> sizes(std::span<const double> answers,
                                          const encode::CodedRows& coded) const;
};

/// What turns answers into intervals, or probabilities into sets of classes. It is found by
/// conformal calibration on held-out rows.
struct Coverage {
  /// An input that had no gap in training, and the error that one adds to each output, for a unit
  /// of exposure.
  struct Blank {
    std::size_t input = 0;
    std::vector<double> errors = {};
  };

  std::size_t rows = 0;  ///< Those that calibrated it; 0 if the model has none.
  /// Outputs x levels, for the levels that so many rows support. An interval's ends lie these
  /// multiples of the spread from the answer. Classes have one row of `lows`: a set has the
  /// likeliest class, and those with at least that probability.
  Matrix lows = {};
  Matrix highs = {};
  ErrorScale spread = {};
  /// For each output: under this scaled answer, zeros are so common that intervals start at 0.
  std::vector<double> zero_below = {};
  std::vector<Blank> blanks = {};

  /// The first level that covers at least so much, or `absent`.
  [[nodiscard]] std::size_t level_for(double coverage) const;
  /// Sets the predictions' intervals or sets.
  void apply(std::size_t level, const spec::Target& target, const encode::CodedRows& coded,
             Predictions& predictions) const;

  /// Then widens those of rows with blanks, and closes those of rows without exposure.
  void adjust(std::size_t level, const encode::TableCoder& coder,
              std::span<const std::uint32_t> places, Predictions& predictions) const;

  [[nodiscard]] io::Json describe() const;
  void add_tensors(io::TensorFile& file) const;
  [[nodiscard]] static Coverage read(const io::Json& json, const spec::DataSpec& spec,
                                     const encode::Encoder& encoder, const io::FileReader& file);
};

/// The 0 of the scale of `ErrorScale`. A target that is never negative keeps its own, unless it
/// lies so far from there that floats would blur it.
[[nodiscard]] inline double scaled_origin(const spec::Target& target, std::size_t k) {
  const bool floored = !target.limits.empty() && target.limits[k].lowest == 0;
  return floored && target.offset[k] * target.factor[k] < 100 ? 0 : target.offset[k];
}

/// An answer or a target, on that scale.
[[nodiscard]] inline double scaled_answer(const spec::Target& target, std::size_t k, double value) {
  return (value - scaled_origin(target, k)) * target.factor[k];
}

}  // namespace rankstream::model
