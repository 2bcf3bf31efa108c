#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "explain/probe.h"
#include "rankstream/explain.h"

namespace rankstream::explaining {

/// The ways from a model's background rows to one row of a table.
class Walks {
 public:
  /// Gives the probe every text that the walks pass through.
  Walks(const encode::TableCoder& coder, std::size_t row, Probe& probe);

  /// Asks about the row itself, and then about each row on the way.
  void ask(Probe& probe) const;
  /// `values` has the outputs for each of those rows. `reasons` is inputs x outputs, and zero.
  void share_out(std::span<const double> values, std::span<double> base, std::span<double> reasons,
                 std::vector<WordReason>& words) const;

 private:
  /// An input, or some of the words of one.
  struct Player {
    std::size_t input;
    std::string name = {};  ///< Empty for a whole input.
  };
  struct Step {
    std::size_t player;
    double cell;  ///< What the player's input then holds.
  };
  struct Walk {
    std::size_t start;
    std::vector<Step> steps = {};
  };
  /// A free text, whose words belong to players.
  struct Text {
    std::size_t input;
    std::vector<std::string> words;
    std::vector<std::size_t> players = {};
  };

  void add_words(std::size_t input, const std::string& text);
  [[nodiscard]] Walk plan(std::size_t start, const std::vector<std::uint32_t>& order,
                          Probe& probe) const;

  std::vector<double> cells_;
  std::vector<Player> players_;
  std::vector<Text> texts_;
  std::vector<Walk> walks_;
};

}  // namespace rankstream::explaining
