#pragma once

#include <cstddef>

#include "core/warnings.h"
#include "features/prepare.h"
#include "model/parameters.h"
#include "rankstream/train.h"

namespace rankstream::training {

/// Refuses a number that lies outside its range.
void check_ranges(const TrainOptions& options);

/// Refuses options that no data could make valid, and warns of those that will have no effect.
void check_options(const TrainOptions& options, Warnings& warnings);

[[nodiscard]] features::PrepareOptions prepare_options(const TrainOptions& options);

/// Fills in every default. `rows` counts the training rows of all processes.
[[nodiscard]] TrainSettings resolve(const TrainOptions& options, const features::EncodedRows& data,
                                    std::size_t rows, Warnings& warnings);

/// The dense weights that training starts from: those of `options.init`, or random ones.
[[nodiscard]] model::Parameters starting_weights(const TrainOptions& options,
                                                 const TrainSettings& settings,
                                                 const features::Preprocessing& preprocessing);

}  // namespace rankstream::training
