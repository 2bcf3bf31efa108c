#include "objective/loss.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/message.h"
#include "core/text.h"
#include "io/number.h"

namespace rankstream {

Loss Loss::named(std::string_view name) {
  const std::size_t colon = std::min(name.find(':'), name.size());
  const auto kind = value_named<LossKind>(trim(name.substr(0, colon)));
  const bool has_number = colon < name.size();
  const std::optional<double> number =
      has_number ? io::parse_plain_number(trim(name.substr(colon + 1))) : std::nullopt;
  const bool takes_number = kind == LossKind::tweedie || kind == LossKind::quantile;
  if (!kind || (has_number ? !takes_number || !number : kind == LossKind::quantile)) {
    refuse(
        "`loss` is {}, but must be one of squared, absolute, poisson, gamma, tweedie, "
        "tweedie:POWER and quantile:Q, as in quantile:0.9.",
        in_quotes(name));
  }
  const Loss loss{*kind, number.value_or(kind == LossKind::tweedie ? 1.5 : 0)};
  objective::require_valid(loss);
  return loss;
}

std::string Loss::name() const {
  return kind == LossKind::tweedie || kind == LossKind::quantile
             ? fmt::format("{}:{}", name_of(kind), parameter)
             : name_of(kind);
}

namespace objective {

// Nearer to 1 or 2, the terms of Tweedie's deviance cancel beyond what floats hold.
void require_valid(const Loss& loss) {
  const double x = loss.parameter;
  if (loss.kind == LossKind::tweedie && (std::isnan(x) || x < 1.01 || x > 1.99))
    refuse(
        "`loss` has the power {}, but Tweedie's must be from 1.01 to 1.99. A power of 1 is "
        "poisson, and 2 is gamma.",
        x);
  if (loss.kind == LossKind::quantile && (std::isnan(x) || x < 0.001 || x > 0.999))
    refuse("`loss` has the quantile {}, but it must be from 0.001 to 0.999, as in quantile:0.9.",
           x);
}

kernels::LossForm form_of(const Loss& loss) {
  const auto parameter = static_cast<float>(loss.parameter);
  switch (loss.kind) {
    case LossKind::absolute: return {.quantile = 0.5};
    case LossKind::quantile: return {.quantile = parameter};
    case LossKind::poisson: return {Activation::exp, 1};
    case LossKind::gamma: return {Activation::exp, 2};
    case LossKind::tweedie: return {Activation::exp, parameter};
    default: return {};
  }
}

bool admits(const Loss& loss, double target) {
  if (loss.kind == LossKind::gamma) return target > 0;
  return target >= 0 || form_of(loss).link != Activation::exp;
}

double deviance(const Loss& loss, double target, double answer) {
  if (!admits(loss, target)) return NAN;
  const double miss = target - answer;
  const double mean = std::max(answer, 1e-100);
  const double p = loss.parameter;
  switch (loss.kind) {
    case LossKind::absolute: return std::abs(miss);
    case LossKind::quantile: return std::max(p * miss, (p - 1) * miss);
    case LossKind::poisson: return 2 * ((target > 0 ? target * std::log(target / mean) : 0) - miss);
    case LossKind::gamma: return 2 * (miss / mean - std::log(target / mean));
    case LossKind::tweedie:
      return 2 * (std::pow(target, 2 - p) / ((1 - p) * (2 - p)) -
                  std::pow(mean, 1 - p) * (target / (1 - p) - mean / (2 - p)));
    default: return miss * miss;
  }
}

}  // namespace objective
}  // namespace rankstream
