#pragma once

#include <cstddef>
#include <vector>

#include "core/team.h"
#include "core/workers.h"
#include "network/pass.h"
#include "rankstream/train.h"
#include "train/costs.h"

namespace rankstream::training {

/// All that stays the same throughout a run.
struct Job {
  Team& team;
  Workers& workers;
  network::Examples examples;  ///< This worker's full rows.
  std::size_t total_rows;      ///< Over all workers.
  TrainSettings settings;
  Costs costs;
  bool given_start;  ///< The starting weights are the user's, and must be kept whole.
  Activation output = settings.task == Task::classify ? Activation::softmax : Activation::identity;

  [[nodiscard]] const data::RowSource& source() const { return *examples.rows; }
  [[nodiscard]] std::size_t features() const { return source().features(); }
  [[nodiscard]] std::size_t steps_per_epoch() const {
    return divide_up(total_rows, settings.batch_size);
  }
  [[nodiscard]] std::size_t steps() const { return settings.epochs * steps_per_epoch(); }
  [[nodiscard]] double tolerance() const { return settings.tolerance.value_or(0); }
  /// This worker's share of `rows` rows drawn from all workers.
  [[nodiscard]] std::size_t own_share(std::size_t rows) const {
    return rows * source().rows() / total_rows;
  }
  [[nodiscard]] std::vector<Activation> activations() const {
    std::vector<Activation> all(settings.hidden.size(), settings.activation);
    all.push_back(output);
    return all;
  }
};

}  // namespace rankstream::training
