#include "nets/optim/update_rule.h"

#include <cmath>
#include <numbers>

namespace rankstream::optim {

kernels::Update Adam::complete(kernels::Update update, std::size_t step, double rate) const {
  const double root = std::sqrt(1 - std::pow(second_decay, static_cast<double>(step)));
  update.rate = static_cast<float>(rate / (1 - std::pow(first_decay, static_cast<double>(step))));
  update.first_decay = static_cast<float>(first_decay);
  update.second_decay = static_cast<float>(second_decay);
  update.root_scale = static_cast<float>(1 / root);
  update.epsilon = static_cast<float>(uncorrected_epsilon ? epsilon / root : epsilon);
  return update;
}

kernels::Update Sgd::complete(kernels::Update update, std::size_t /*step*/, double rate) const {
  update.first_decay = static_cast<float>(momentum);
  update.nesterov = nesterov;
  update.rate = static_cast<float>(rate);
  if (rate_in_velocity) {
    update.gradient_scale *= update.rate;
    update.l2 *= update.rate;
    update.rate = 1;
  }
  return update;
}

double rate_factor(Schedule schedule, double done) {
  if (schedule == Schedule::cosine) return (1 + std::cos(std::numbers::pi * done)) / 2;
  return schedule == Schedule::linear ? 1 - done : 1;
}

}  // namespace rankstream::optim
