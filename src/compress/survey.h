#pragma once

#include <cstddef>
#include <vector>

#include "compress/student.h"

namespace rankstream::compressing {

/// What a student's parts do on the lesson's rows, from which follows what the loss of each would
/// cost. A change d in a layer's sums is taken to raise the loss by the sum of curvature * d^2.
struct Survey {
  /// Rows count by how much their answers can move, and the shares add up to 1.
  struct Number {
    double mean = 0;
    double variance = 0;
    std::vector<double> knots = {};  ///< The share of the rows that each one carries.
    double gaps = 0;
  };
  /// Of a hidden layer's values.
  struct Layer {
    std::vector<double> means = {};
    Matrix covariance = {};
  };

  Survey() = default;
  Survey(const Student& student, const Lesson& lesson, const encode::EncodedSource& source,
         const encode::CodedRows& coded);

  std::vector<std::vector<double>> curvatures;  ///< For each layer's sums.
  std::vector<Layer> hidden;
  std::vector<Number> numbers;
  std::vector<std::vector<double>> levels;  ///< Shares, by category and level.
  std::vector<double> sparse;               ///< Mean squares.

 private:
  void measure_layers(const Student& student, const Lesson& lesson,
                      const encode::EncodedSource& source);
  void measure_numbers(const encode::Encoder& encoder, const encode::CodedRows& coded,
                       std::span<const double> shares);
};

}  // namespace rankstream::compressing
