#include <algorithm>
#include <cmath>

#include "core/require.h"
#include "linalg/dense.h"
#include "numerics/operators/checks.h"
#include "rankstream/operator.h"

namespace rankstream {
namespace {

template <class Shaped>
void share_shape(Operator& op, const Shaped& other) {
  if (other.rows == 0) return;
  if (op.rows > 0 && (op.rows != other.rows || op.columns != other.columns)) {
    refuse("One part acts on {} x {} matrices and the other on {} x {}. Give them one shape.",
           op.rows, op.columns, other.rows, other.columns);
  }
  op.rows = other.rows;
  op.columns = other.columns;
}

std::optional<double> if_contraction(double constant) {
  return constant < 1 ? std::optional(constant) : std::nullopt;
}

double gradient_step_size(const Term& loss, std::optional<double> step) {
  require_positive(step, "step");
  if (!loss.gradient)
    refuse("{} has no gradient. Use it as the penalty, or with douglas_rachford.", loss.name);
  if (!loss.smoothness && !step)
    refuse("{} has no known smoothness to take a step from. Give a step, such as 0.01.", loss.name);
  const double smoothness = loss.smoothness.value_or(0);
  if (step && *step * smoothness >= 2) {
    refuse("step is {}, but {} is averaged only below {:.6g}. Lower it, or leave it out.", *step,
           loss.name, 2 / smoothness);
  }
  return step.value_or(smoothness > 0 ? 1 / smoothness : 1);
}

std::function<double(const Matrix&)> sum_of_values(const Term& a, const Term& b) {
  if (!a.value || !b.value) return {};
  return [first = a.value, second = b.value](const Matrix& x) { return first(x) + second(x); };
}

}  // namespace

Matrix Operator::operator()(const Matrix& point) const {
  if (!step) refuse("The operator has no step. Give it a callable.");
  operators::require_shape(point, rows, columns, "The point");
  Matrix image = step(point);
  operators::require_shape(image, point.rows, point.columns, "What the operator returned");
  return image;
}

Operator gradient_step(const Term& loss, std::optional<double> step) {
  const double size = gradient_step_size(loss, step);
  Operator op{.step =
                  [gradient = loss.gradient, size](const Matrix& x) {
                    Matrix next = gradient(x);
                    operators::require_shape(next, x.rows, x.columns, "The gradient");
                    linalg::mix(-size, next.values, 1, x.values);
                    return next;
                  },
              .rows = loss.rows,
              .columns = loss.columns,
              .convex = loss.convex,
              .decay = size * loss.l2,
              .objective = loss.value};
  if (loss.convex && loss.smoothness) {
    op.alpha = *loss.smoothness > 0 ? size * *loss.smoothness / 2 : 0.5;
    op.contraction =
        if_contraction(std::max(1 - size * loss.convexity, size * *loss.smoothness - 1));
  }
  return op;
}

Operator proximal_step(const Term& term, double step) {
  require_positive(step, "step");
  if (!term.proximal)
    refuse("{} has no proximal map. Use it as the loss of forward_backward.", term.name);
  Operator op{.step = term.proximal(step),
              .rows = term.rows,
              .columns = term.columns,
              .convex = term.convex,
              .objective = term.value};
  if (term.convex) {
    op.alpha = 0.5;
    op.contraction = if_contraction(1 / (1 + step * term.convexity));
  }
  return op;
}

Operator forward_backward(const Term& loss, const Term& penalty, std::optional<double> step) {
  const double size = gradient_step_size(loss, step);
  Operator op = compose(gradient_step(loss, size), proximal_step(penalty, size));
  op.objective = sum_of_values(loss, penalty);
  return op;
}

Operator douglas_rachford(const Term& first, const Term& second, std::optional<double> step) {
  const double smoothness = first.smoothness.value_or(0);
  // The best step for a quadratic is 1 / sqrt(mu L), which is far too long if mu is nearly 0.
  const double size = step.value_or(
      smoothness > 0 ? 1 / std::sqrt(smoothness * std::max(first.convexity, smoothness / 100)) : 1);
  const Operator near = proximal_step(first, size);
  const Operator far = proximal_step(second, size);
  const auto both = [near, far](const Matrix& z) {
    Matrix x = near(z);
    Matrix reflected = z;
    linalg::mix(-1, reflected.values, 2, x.values);
    return std::pair(std::move(x), far(reflected));
  };
  Operator op{.step =
                  [both](Matrix z) {
                    const auto [x, y] = both(z);
                    linalg::mix(1, z.values, 1, linalg::difference(y, x).values);
                    return z;
                  },
              .convex = first.convex && second.convex,
              .objective = sum_of_values(first, second),
              .solution = [both](const Matrix& z) { return both(z).second; }};
  share_shape(op, first);
  share_shape(op, second);
  if (op.convex) op.alpha = 0.5;
  return op;
}

Operator compose(const Operator& first, const Operator& second) {
  if (first.solution || second.solution) {
    refuse(
        "compose: a Douglas-Rachford step acts on a point that is not its solution, so it cannot "
        "be composed. Compose forward-backward or proximal steps instead.");
  }
  Operator op{.step = [first, second](const Matrix& x) { return second(first(x)); },
              .convex = first.convex && second.convex};
  share_shape(op, first);
  share_shape(op, second);
  if (first.alpha && second.alpha) {
    const double product = *first.alpha * *second.alpha;
    op.alpha = product < 1 ? (*first.alpha + *second.alpha - 2 * product) / (1 - product) : 1;
    op.contraction = if_contraction(first.contraction.value_or(1) * second.contraction.value_or(1));
  }
  return op;
}

}  // namespace rankstream
