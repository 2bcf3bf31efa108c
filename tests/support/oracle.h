#pragma once

#include <vector>

#include "support/support.h"

/// Networks as plain loops in double precision. Nothing here calls the library.
namespace rankstream::test::oracle {

using Vector = std::vector<double>;
using Rows = std::vector<Vector>;

struct Dense {
  Rows weight;  ///< Outputs x inputs.
  Vector bias;
  Activation activation;
};

using Net = std::vector<Dense>;

Net from(const std::vector<Layer>& layers);
double activate(Activation activation, double x);
Vector outputs(const Net& net, const Sample& sample, std::size_t row);

/// The weighted mean of cross-entropy, or of half the squared error.
double loss(const Net& net, const Sample& sample, const Vector& weights = {});
/// Of that loss, by backpropagation.
Net gradient(const Net& net, const Sample& sample);

/// net = keep * net + weight * other.
void blend(double keep, Net& net, double weight, const Net& other);
/// The largest difference between matching weights or biases.
double distance(const Net& a, const Net& b);
double squared_norm(const Rows& rows);
/// The part of each row that lies in the span of the orthonormal columns of `basis`.
Rows inside(const Rows& rows, ConstView basis);
/// a - b.
Rows minus(Rows a, const Rows& b);

}  // namespace rankstream::test::oracle
