#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compress/original.h"

namespace rankstream::compressing {

/// Makes any number of rows that are like some real ones. Most lie between a row and one of its
/// neighbours, where new rows will fall. Others take some cells from any other row, which shows the
/// columns' separate effects. No cell has a value that its column lacks, so a code stays a code.
class Mixer {
 public:
  /// `coder` is for the real rows' table. It all must outlive the mixer.
  Mixer(const Original& original, const RealRows& real, const encode::TableCoder& coder,
        std::uint64_t seed, ThreadPool& pool);

  [[nodiscard]] std::size_t real_rows() const { return real_.table.rows(); }
  /// An exposure is always 1.
  [[nodiscard]] Question make(std::size_t count, bool with_donors) const;

 private:
  class Draws;
  /// How a row is made.
  struct Recipe {
    std::uint32_t base = 0;
    std::uint32_t neighbour = 0;
    float way = 0;     ///< How far it goes toward the neighbour.
    float spread = 0;  ///< By how much each column's own way differs from that.
    float swaps = 0;   ///< The share of the cells that come from any row.
  };
  /// The rows in the order of a column's cells, and each row's place in that. Gaps have none.
  struct Order {
    RowList rows;
    std::vector<float> places;
  };

  [[nodiscard]] Recipe recipe_for(std::size_t position, Draws& draws) const;
  [[nodiscard]] std::uint32_t donor_for(const Recipe& recipe, std::size_t input,
                                        Draws& draws) const;
  [[nodiscard]] std::string mix_words(const Recipe& recipe, std::size_t input, Draws& draws) const;
  void mix_entries(const Recipe& recipe, Draws& draws, std::vector<SparseEntry>& entries) const;

  const RealRows& real_;
  const std::vector<std::size_t>& origins_;
  std::uint64_t seed_;
  std::size_t exposure_;
  RowList bases_;  ///< The real rows, in the turns that they take.
  RowList neighbours_;
  std::vector<Order> orders_;  ///< Empty for texts.
  std::vector<std::size_t> worded_;
};

}  // namespace rankstream::compressing
