#pragma once

#include <cstddef>

#include "core/warnings.h"
#include "model/parameters.h"
#include "nets/train/prepare.h"
#include "rankstream/train.h"

namespace rankstream::training {

/// Refuses a number that lies outside its range.
void check_ranges(const TrainOptions& options);

/// Refuses options that no data could make valid, and warns of those that will have no effect.
void check_options(const TrainOptions& options, Warnings& warnings);

[[nodiscard]] PrepareOptions prepare_options(const TrainOptions& options);

/// Fills in every default. `rows` counts the training rows of all processes.
[[nodiscard]] TrainSettings resolve(const TrainOptions& options, const EncodedRows& data,
                                    std::size_t rows, Warnings& warnings);

/// Whether a run with these settings touches only the weights of each batch's entries.
[[nodiscard]] bool takes_sparse_steps(const TrainSettings& settings, bool mostly_zero,
                                      const encode::RowSource& rows);

/// Sets the precision. A row of a step multiplies `weights` weights.
void choose_precision(const TrainOptions& options, std::size_t rows, std::size_t weights,
                      Communicator& processes, TrainSettings& settings);

/// The dense weights that training starts from: those of `options.init`, or random ones.
[[nodiscard]] model::Parameters starting_weights(const TrainOptions& options,
                                                 const TrainSettings& settings,
                                                 const EncodedRows& data, bool sparse);

}  // namespace rankstream::training
