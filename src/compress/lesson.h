#pragma once

#include <cstddef>

#include "compress/mixer.h"
#include "core/warnings.h"

namespace rankstream::compressing {

/// The spec of a network that learns from these rows: the original's, with a scale for the answers.
[[nodiscard]] spec::DataSpec student_spec(const Original& original, const RealRows& real);

/// Made rows in a random order, with the original's answers as their targets.
struct Lesson {
  /// Rows for which the original has no finite answer are left out, with a warning.
  Lesson(const Original& original, const spec::DataSpec& student, const Mixer& mixer,
         std::size_t count, ThreadPool& pool, Warnings& warnings);

  [[nodiscard]] const objective::Objective& objective() const {
    return chosen ? *chosen : objective::objective_for(spec.target.link());
  }

  const spec::DataSpec& spec;
  Table table;
  RowList rows;  ///< Of the table. There is a target for each.
  objective::Targets targets;
  std::unique_ptr<const objective::Objective> chosen;
};

}  // namespace rankstream::compressing
