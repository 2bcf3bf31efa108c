#include "numerics/operators/losses.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "core/require.h"
#include "linalg/factorize.h"
#include "numerics/operators/checks.h"

namespace rankstream {
namespace operators {
namespace {

using linalg::Block;

struct Examples {
  Matrix features;
  Matrix targets;

  [[nodiscard]] double share() const { return 1 / static_cast<double>(features.rows); }
  [[nodiscard]] bool is_tall() const { return features.rows >= features.columns; }
  [[nodiscard]] Matrix shorter_gram() const {
    return linalg::gram(is_tall() ? Block(features) : Block(features).t());
  }

  // The mean of each row's features times its row of `errors`.
  [[nodiscard]] Matrix pull_back(const Matrix& errors) const {
    Matrix mean{features.columns, errors.columns};
    linalg::multiply(Block(features).t(), errors, mean.values.data(), mean.columns, share());
    return mean;
  }
};

std::vector<double> curvatures(Matrix gram, std::string_view name) {
  if (!std::isfinite(linalg::length(gram.values)))
    refuse("{}: its squares overflow. Scale it down.", name);
  return linalg::eigenvalues(std::move(gram));
}

// Solves (I + c A'A) y = x + c A'B, through the shorter side of A.
MatrixMap least_squares_proximal(const std::shared_ptr<const Examples>& data, double step) {
  const double weight = step * data->share();
  Matrix system = data->shorter_gram();
  linalg::mix(weight, system.values, 0, system.values);
  for (std::size_t i = 0; i < system.rows; ++i) system(i, i) += 1;
  return [data, step, weight, solver = linalg::PositiveSolver(system, 1e-18),
          pull = data->pull_back(data->targets)](const Matrix& x) {
    const auto solved = [&](const Matrix& sides) {
      Matrix turned = linalg::copy_of(Block(sides).t());
      solver.solve(turned.values.data(), turned.rows);
      return linalg::copy_of(Block(turned).t());
    };
    Matrix y = x;
    linalg::mix(1, y.values, step, pull.values);
    if (data->is_tall()) return solved(y);
    linalg::multiply(Block(data->features).t(), solved(linalg::multiply(data->features, y)),
                     y.values.data(), y.columns, -weight, 1);
    return y;
  };
}

double half_square(const Matrix& matrix) { return linalg::inner(matrix.values, matrix.values) / 2; }

}  // namespace

Term with_l2(Term term, double l2) {
  require_not_negative(l2, "l2");
  if (l2 == 0) return term;
  term.value = [value = term.value, l2](const Matrix& x) { return value(x) + l2 * half_square(x); };
  term.gradient = [gradient = term.gradient, l2](const Matrix& x) {
    Matrix sum = gradient(x);
    linalg::mix(1, sum.values, l2, x.values);
    return sum;
  };
  if (term.proximal) {
    term.proximal = [proximal = term.proximal, l2](double step) -> MatrixMap {
      const double shrink = 1 / (1 + step * l2);
      return [map = proximal(step * shrink), shrink](Matrix x) {
        linalg::mix(shrink, x.values, 0, x.values);
        return map(x);
      };
    };
  }
  if (term.smoothness) *term.smoothness += l2;
  term.convexity += l2;
  term.l2 += l2;
  return term;
}

}  // namespace operators

Term least_squares(Matrix features, Matrix targets, double l2) {
  using namespace operators;
  require_same_rows(features, "features", targets, "targets");
  const auto data =
      std::make_shared<const Examples>(Examples{std::move(features), std::move(targets)});
  const auto errors = [data](const Matrix& x) {
    return linalg::difference(linalg::multiply(data->features, x), data->targets);
  };
  const std::vector<double> values = curvatures(data->shorter_gram(), "features");
  const double least = data->is_tall() ? std::max(values.back() - 1e-13 * values[0], 0.0) : 0;
  return with_l2({.name = "least_squares",
                  .rows = data->features.columns,
                  .columns = data->targets.columns,
                  .value = [=](const Matrix& x) { return half_square(errors(x)) * data->share(); },
                  .gradient = [=](const Matrix& x) { return data->pull_back(errors(x)); },
                  .proximal = [data](double step) { return least_squares_proximal(data, step); },
                  .smoothness = values[0] * data->share(),
                  .convexity = least * data->share()},
                 l2);
}

Term logistic(Matrix features, Matrix labels, double l2) {
  using namespace operators;
  require_same_rows(features, "features", labels, "targets");
  for (std::size_t k = 0; k < labels.values.size(); ++k) {
    double& label = labels.values[k];
    if (label != 0 && std::abs(label) != 1) {
      refuse("labels, row {}: is {}, but must be 1 for one class and 0 or -1 for the other.",
             k / labels.columns + 1, label);
    }
    label = label == 1 ? 1 : -1;
  }
  const auto data =
      std::make_shared<const Examples>(Examples{std::move(features), std::move(labels)});
  const auto value = [data](const Matrix& x) {
    const Matrix scores = linalg::multiply(data->features, x);
    double sum = 0;
    for (std::size_t k = 0; k < scores.values.size(); ++k) {
      const double margin = scores.values[k] * data->targets.values[k];
      sum += std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin)));
    }
    return sum * data->share();
  };
  const auto gradient = [data](const Matrix& x) {
    Matrix slopes = linalg::multiply(data->features, x);
    for (std::size_t k = 0; k < slopes.values.size(); ++k) {
      const double sign = data->targets.values[k];
      slopes.values[k] = -sign / (1 + std::exp(sign * slopes.values[k]));
    }
    return data->pull_back(slopes);
  };
  return with_l2(
      {.name = "logistic",
       .rows = data->features.columns,
       .columns = data->targets.columns,
       .value = value,
       .gradient = gradient,
       .smoothness = curvatures(data->shorter_gram(), "features")[0] * data->share() / 4},
      l2);
}

Term masked_entries(Matrix observed, double l2) {
  using namespace operators;
  require_usable(observed, "observed", true);
  const auto data = std::make_shared<const Matrix>(std::move(observed));
  const auto errors = [data](Matrix x) {
    for (std::size_t k = 0; k < x.values.size(); ++k) {
      x.values[k] = std::isnan(data->values[k]) ? 0 : x.values[k] - data->values[k];
    }
    return x;
  };
  const auto proximal = [errors](double step) -> MatrixMap {
    return [errors, step](Matrix x) {
      linalg::mix(1, x.values, -step / (1 + step), errors(x).values);
      return x;
    };
  };
  return with_l2({.name = "masked_entries",
                  .rows = data->rows,
                  .columns = data->columns,
                  .value = [errors](const Matrix& x) { return half_square(errors(x)); },
                  .gradient = errors,
                  .proximal = proximal,
                  .smoothness = 1},
                 l2);
}

Term bilinear(Matrix left, Matrix right, Matrix targets, double l2) {
  using namespace operators;
  require_same_rows(left, "left", right, "right");
  require_same_rows(left, "left", targets, "targets");
  require_shape(targets, left.rows, 1, "targets");
  Matrix gram = linalg::gram(Block(left).t());
  std::ranges::transform(gram.values, linalg::gram(Block(right).t()).values, gram.values.begin(),
                         std::multiplies());
  const auto data = std::make_shared<const std::array<Matrix, 3>>(
      std::array{std::move(left), std::move(right), std::move(targets)});
  const auto errors = [data](const Matrix& x) {
    const auto& [u, v, y] = *data;
    const Matrix ux = linalg::multiply(u, x);
    Matrix gaps = y;
    for (std::size_t k = 0; k < y.rows; ++k)
      gaps(k, 0) = linalg::inner(linalg::row(ux, k), linalg::row(v, k)) - y(k, 0);
    return gaps;
  };
  const auto gradient = [data, errors](const Matrix& x) {
    Matrix scaled = (*data)[1];
    linalg::scale_rows(scaled, errors(x).values);
    return linalg::multiply(Block((*data)[0]).t(), scaled);
  };
  return with_l2({.name = "bilinear",
                  .rows = (*data)[0].columns,
                  .columns = (*data)[1].columns,
                  .value = [errors](const Matrix& x) { return half_square(errors(x)); },
                  .gradient = gradient,
                  .smoothness = curvatures(std::move(gram), "left")[0]},
                 l2);
}

}  // namespace rankstream
