#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "encode/encoder.h"

namespace rankstream::exporting {

inline constexpr std::array usual_gaps{"", "na", "n/a", "nan", "null", "#n/a", "<na>", "?", "\\n"};

/// Which level `predict` takes a cell for, and the spellings that an export should list.
class Spellings {
 public:
  /// Both must outlive it.
  Spellings(const encode::CategoryCode& code, const spec::DataSpec& spec);

  /// If it is a `stray`, it is taken as if no level were spelled exactly so.
  [[nodiscard]] std::size_t level_of(const std::string& text, bool stray = false) const;
  [[nodiscard]] const spec::LevelFinder& finder() const { return finder_; }

  /// The texts that may mean a gap, the levels, and the other ways to write the truths, numbers and
  /// times among them.
  [[nodiscard]] std::vector<std::string> plain() const;
  /// Those, with spaces around them, in other cases and decomposed.
  [[nodiscard]] std::vector<std::string> untidy() const;

 private:
  const encode::CategoryCode& code_;
  const spec::DataSpec& spec_;
  spec::LevelFinder finder_;
};

}  // namespace rankstream::exporting
