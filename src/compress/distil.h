#pragma once

#include <cstddef>
#include <cstdint>

#include "compress/survey.h"
#include "core/monitor.h"

namespace rankstream::compressing {

/// A run of steps.
struct Course {
  double work = 0;  ///< In multiply-adds, or their equivalent.
  /// The share of a whole schedule that is left at its start and at its end. The rate falls with
  /// it.
  double first_left = 1;
  double last_left = 0;
  bool fresh = false;  ///< The weights are still random.
};

/// Trains a student on a lesson, and says what its parts then do. `report` is told the share that
/// is done.
Survey distil(Student& student, const Lesson& lesson, const Course& course, std::uint64_t seed,
              ThreadPool& pool, const std::function<void(double)>& report);

}  // namespace rankstream::compressing
