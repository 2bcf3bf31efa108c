#include "numerics/operators/low_rank.h"

#include <algorithm>
#include <utility>

#include "linalg/dense.h"
#include "numerics/operators/checks.h"
#include "numerics/operators/domain.h"

namespace rankstream {
namespace operators {

Matrix Atoms::gram() const {
  Matrix product = linalg::gram(left);
  std::ranges::transform(product.values, linalg::gram(right).values, product.values.begin(),
                         std::multiplies());
  return product;
}

std::vector<double> Atoms::measure(std::span<const double> x) const {
  const Matrix half = linalg::multiply({x.data(), left.rows, right.rows}, right);
  std::vector<double> products(count());
  for (std::size_t i = 0; i < left.rows; ++i) {
    for (std::size_t k = 0; k < count(); ++k) products[k] += half(i, k) * left(i, k);
  }
  return products;
}

Matrix Atoms::measure_rows(const Matrix& all) const {
  Matrix products{all.rows, count()};
  for (std::size_t j = 0; j < all.rows; ++j)
    std::ranges::copy(measure(linalg::row(all, j)), &products(j, 0));
  return products;
}

void Atoms::add(double keep, Matrix& x, double scale, std::span<const double> coefficients) const {
  Matrix scaled = left;
  linalg::scale_columns(scaled, coefficients);
  linalg::multiply(scaled, linalg::Block(right).t(), x.values.data(), x.columns, scale, keep);
}

// The center may be a fixed point, or zero, which many problems share. So it is moved first.
Fingerprint fingerprint(const Operator& op, const Matrix& center) {
  Matrix probe{center.rows, center.columns};
  Random(0, Stream::probes).fill(probe.values);
  linalg::mix(1 / linalg::length(probe.values), probe.values, 0, probe.values);
  Matrix point = center;
  linalg::mix(1, point.values, 1e-3 * (1 + linalg::length(center.values)), probe.values);
  Matrix residual = op(point);
  linalg::mix(-1, residual.values, 1, point.values);
  const Fingerprint marks{linalg::length(residual.values),
                          linalg::inner(residual.values, probe.values)};
  return std::isfinite(marks[0]) ? marks : Fingerprint{};
}

}  // namespace operators

std::vector<double> LowRankOperator::Contents::interpolate(
    const operators::InnerProducts& inner_products, const operators::Region::Place& place) const {
  std::vector<double> coefficients(atoms.count());
  for (const auto [node, weight] : region.weights(inner_products, place, weight_offset)) {
    linalg::mix(1, coefficients, weight, linalg::row(table, node));
  }
  return coefficients;
}

std::vector<double> LowRankOperator::Contents::slope(std::span<const double> measured) const {
  std::vector<double> coefficients(atoms.count());
  for (std::size_t k = 0; k < coefficients.size(); ++k) {
    coefficients[k] =
        linalg::inner(linalg::row(table, k), measured) + table(coefficients.size(), k);
  }
  return coefficients;
}

Matrix LowRankOperator::Contents::step(const Matrix& point) const {
  operators::require_shape(point, atoms.left.rows, atoms.right.rows, "The point");
  std::vector<double> coefficients(atoms.count());
  if (report.form == Form::shepard) {
    const operators::InnerProducts inner_products = region.inner_products(point);
    coefficients = interpolate(inner_products, region.locate(inner_products));
  } else if (report.form == Form::quadratic) {
    coefficients = slope(atoms.measure(point.values));
  } else {
    if (!original) refuse("The projected form calls the original operator. Give it to load().");
    linalg::apply(table, atoms.measure(operators::bare_residual(*original, point).values),
                  coefficients);
  }
  Matrix next = point;
  atoms.add(1 - decay, next, -1, coefficients);
  return next;
}

LowRankOperator::LowRankOperator(std::shared_ptr<const Contents> contents)
    : contents_(std::move(contents)) {}

Matrix LowRankOperator::operator()(const Matrix& point) const { return contents_->step(point); }

Operator LowRankOperator::as_operator() const {
  const Contents& own = *contents_;
  return {.step = *this,
          .rows = own.atoms.left.rows,
          .columns = own.atoms.right.rows,
          .alpha = own.report.alpha,
          .decay = own.decay};
}

double LowRankOperator::distance_from_domain(const Matrix& point) const {
  const Contents& own = *contents_;
  operators::require_shape(point, own.atoms.left.rows, own.atoms.right.rows, "The point");
  return own.region.locate(own.region.inner_products(point)).distance;
}

const ConvertReport& LowRankOperator::report() const { return contents_->report; }

}  // namespace rankstream
