#pragma once

#include <cmath>
#include <cstddef>
#include <optional>

namespace rankstream::optim {

/// Follows a value that training should lower, such as the validation loss.
struct Plateau {
  std::size_t epoch = 0;       ///< Of the latest value.
  std::size_t gain_epoch = 0;  ///< Of the latest that counted as a gain.
  double best = INFINITY;

  [[nodiscard]] std::size_t length() const { return epoch - gain_epoch; }
};

struct EarlyStopping {
  std::optional<std::size_t> patience = {};  ///< Epochs without a gain before training stops.
  std::optional<double> least_gain = {};     ///< Unset, any new least value is a gain.
  bool keep_best = true;                     ///< End with the weights that had the least value.

  /// Returns whether `value` is the least so far.
  bool observe(Plateau& plateau, std::size_t epoch, double value) const {
    const bool least = value < plateau.best;
    if (least_gain ? value <= plateau.best - *least_gain : least) plateau.gain_epoch = epoch;
    if (least) plateau.best = value;
    plateau.epoch = epoch;
    return least;
  }
  [[nodiscard]] bool stops(const Plateau& plateau) const {
    return patience && plateau.length() >= *patience;
  }
};

}  // namespace rankstream::optim
