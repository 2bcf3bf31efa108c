#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/update.h"
#include "train/job.h"

namespace rankstream::training {

struct Batch {
  features::Rows rows;  ///< This process's.
  std::size_t total;    ///< Over all processes.
};

/// Which rows each mini-batch step takes, and by what rule it moves.
class Course {
 public:
  Course() = default;
  Course(const Course&) = delete;
  Course& operator=(const Course&) = delete;
  virtual ~Course() = default;

  [[nodiscard]] virtual Batch batch(std::size_t step) = 0;
  /// Called once for a step, with the sum of its rows' losses at the weights `trained`.
  [[nodiscard]] virtual kernels::UpdateRule rule(std::size_t step, const Batch& batch, double loss,
                                                 const model::Parameters& trained) = 0;
};

/// The course that the job's settings describe. Its shuffles follow from the seed and the epoch.
class SeededCourse final : public Course {
 public:
  explicit SeededCourse(const Job& job) : job_(job) {}

  [[nodiscard]] Batch batch(std::size_t step) override;
  [[nodiscard]] kernels::UpdateRule rule(std::size_t step, const Batch& batch, double loss,
                                         const model::Parameters& trained) override;

 private:
  const Job& job_;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> own_;
  std::size_t order_epoch_ = 0;
};

/// The batch of a step, when its epoch takes the rows in `order`.
[[nodiscard]] Batch batch_in_order(const Job& job, std::size_t step, const std::uint32_t* order);

}  // namespace rankstream::training
