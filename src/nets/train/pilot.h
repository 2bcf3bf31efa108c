#pragma once

#include <cstddef>
#include <vector>

#include "nets/train/prepare.h"
#include "rankstream/train.h"

/// The default length and penalty suit a table whose target follows from its columns. On a noisy
/// one the network would memorise the rows, and end worse than a constant. Short trial runs tell
/// which.
namespace rankstream::training {

struct Regime {
  std::size_t epochs;
  double l2;
};

/// The `usual` one, and then short ones with ever stronger penalties. It is the only one if the
/// options settle the matter, or if the rows are no ordinary table.
[[nodiscard]] std::vector<Regime> regimes_for(const TrainOptions& options,
                                              const TrainSettings& usual, const EncodedRows& rows);

/// The one that does best on a fifth of the rows, when it trains on the others.
[[nodiscard]] Regime choose_regime(const Dataset& data, const TrainOptions& options,
                                   const std::vector<Regime>& regimes, Communicator& processes);

}  // namespace rankstream::training
