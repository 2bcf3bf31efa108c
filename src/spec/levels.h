#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace rankstream::spec {

/// The cells of a text column that are one thing, however they are spelled.
struct Level {
  std::string spelling = {};               ///< The commonest, trimmed.
  std::vector<std::string> variants = {};  ///< The other spellings that occurred.
  std::size_t rows = 0;
  double weight = 0;
};

/// Finds a text among some levels: as it is spelled, or else in any case, or else by its number.
class LevelFinder {
 public:
  explicit LevelFinder(const std::vector<std::string>& levels);
  /// Its position, or `absent`.
  [[nodiscard]] std::size_t find(std::string_view text) const;
  /// As if no level were spelled exactly so.
  [[nodiscard]] std::size_t find_stray(std::string_view text) const;
  [[nodiscard]] std::size_t find(double number) const;
  /// The levels that are numbers, by their values. A fraction is rounded to a float.
  [[nodiscard]] const std::map<double, std::size_t>& numbers() const { return numbers_; }

 private:
  std::unordered_map<std::string, std::size_t> spelled_;
  std::unordered_map<std::string, std::size_t> folded_;
  std::map<double, std::size_t> numbers_;
};

}  // namespace rankstream::spec
