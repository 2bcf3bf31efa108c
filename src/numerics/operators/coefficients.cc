#include "numerics/operators/coefficients.h"

#include <algorithm>
#include <cmath>

#include "linalg/dense.h"
#include "linalg/factorize.h"

namespace rankstream::operators {
namespace {

// The Gram matrix of the rows of `leading`, followed by the atoms.
Matrix joint_gram(const Matrix& leading, const Atoms& atoms) {
  const std::size_t first = leading.rows;
  const Matrix own = linalg::gram(linalg::Block(leading).t());
  const Matrix across = atoms.measure_rows(leading);
  const Matrix among = atoms.gram();
  Matrix gram{first + atoms.count(), first + atoms.count()};
  for (std::size_t i = 0; i < gram.rows; ++i) {
    for (std::size_t j = i; j < gram.rows; ++j) {
      if (i >= first) {
        gram(i, j) = among(i - first, j - first);
      } else {
        gram(i, j) = j < first ? own(i, j) : across(i, j - first);
      }
      gram(j, i) = gram(i, j);
    }
  }
  return gram;
}

}  // namespace

Coefficients::Coefficients(const LowRankOperator::Contents& op, const Matrix& start)
    : op_(op), gram_(joint_gram({1, start.values.size(), start.values}, op.atoms)) {
  // The start may be of any size beside the unit atoms, so it is scaled while the root is taken.
  std::vector<double> scales(gram_.rows, 1);
  scales[0] = gram_(0, 0) > 0 ? 1 / std::sqrt(gram_(0, 0)) : 1;
  metric_ = gram_;
  linalg::scale_rows(metric_, scales);
  linalg::scale_columns(metric_, scales);
  metric_ = linalg::eigensystem(metric_).power(0.5);
  scales[0] = 1 / scales[0];
  linalg::scale_columns(metric_, scales);

  const Region::Layout& layout = op.region.layout();
  Matrix leading{2, start.values.size()};
  std::ranges::copy(
      layout.center.values,
      std::ranges::copy(linalg::difference(start, layout.center).values, leading.values.begin())
          .out);
  offset_gram_ = joint_gram(leading, op.atoms);
  anchor_products_ = {layout.anchors.rows, offset_gram_.rows};
  linalg::multiply(layout.anchors, linalg::Block(leading).t(), anchor_products_.values.data(),
                   anchor_products_.columns);
  for (std::size_t j = 0; j < layout.anchors.rows; ++j) {
    std::ranges::copy(op.atoms.measure(linalg::row(layout.anchors, j)), &anchor_products_(j, 2));
  }
}

Matrix Coefficients::origin() const {
  Matrix z{1, gram_.rows};
  z(0, 0) = 1;
  return z;
}

Matrix Coefficients::step(const Matrix& z, double& distance) const {
  std::vector<double> parts{z(0, 0)};
  parts.insert(parts.end(), z.values.begin(), z.values.end());
  parts[1] -= 1;
  InnerProducts inner_products{std::vector<double>(anchor_products_.rows)};
  linalg::apply(anchor_products_, parts, inner_products.along);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    inner_products.square += parts[i] * linalg::inner(linalg::row(offset_gram_, i), parts);
    inner_products.rounding += 1e-13 * parts[i] * parts[i] * offset_gram_(i, i);
  }
  const Region::Place place = op_.region.locate(inner_products);
  distance = place.distance;

  std::vector<double> residual(gram_.rows);
  if (op_.report.form == Form::shepard) {
    residual = op_.interpolate(inner_products, place);
  } else {
    linalg::apply(gram_, z.values, residual);
    residual = op_.slope(std::span(residual).subspan(1));
  }
  Matrix next = z;
  next(0, 0) *= 1 - op_.decay;
  linalg::mix(1 - op_.decay, std::span(next.values).subspan(1), -1, residual);
  return next;
}

Matrix Coefficients::expand(const Matrix& z, Matrix start) const {
  op_.atoms.add(z(0, 0), start, 1, std::span(z.values).subspan(1));
  return start;
}

}  // namespace rankstream::operators
