#pragma once

#include <cstddef>

#include "core/warnings.h"
#include "data/prepare.h"
#include "network/parameters.h"
#include "rankstream/train.h"

namespace rankstream::training {

/// Refuses options that no data could make valid, and warns of those that will have no effect.
void check_options(const TrainOptions& options, Warnings& warnings);

[[nodiscard]] data::PrepareOptions prepare_options(const TrainOptions& options);

/// Fills in every default. `rows` counts the training rows of all workers.
[[nodiscard]] TrainSettings resolve(const TrainOptions& options, const data::Prepared& data,
                                    std::size_t rows, Warnings& warnings);

/// The dense weights that training starts from: those of `options.init`, or random ones.
[[nodiscard]] network::Parameters starting_weights(const TrainOptions& options,
                                                   const TrainSettings& settings,
                                                   const data::Preprocessing& preprocessing);

}  // namespace rankstream::training
