#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/names.h"
#include "encode/parts.h"

/// The columns that trees split. Each gives a row one byte, its bin. Bin 0 is for gaps.
namespace rankstream::encode {

/// A tree numbers its columns in 16 bits, and every one costs a byte a row.
inline constexpr std::size_t most_binned = 4096;
inline constexpr std::size_t most_edges = 254;

enum class Formula {
  unused,      ///< No member reads it, so it only keeps the others' numbers.
  number,      ///< A part of the input `first`, less `offset`, rounded to a float.
  ratio,       ///< These three join two numbers, in floats.
  product,     ///<
  difference,  ///<
  word,        ///< 1 if the sparse feature `first` is set, and else 0.
  category,    ///< The table's entry for the level of the category `first`.
  cross        ///< Its entry for the key of the cross `first`, or else its last.
};

/// Numbers come first, and a code refers only to earlier ones.
struct BinCode {
  Formula formula = Formula::unused;
  std::size_t first = 0;
  std::size_t second = 0;
  Part part = Part::value;
  double offset = 0;
  std::vector<float> edges = {};  ///< Ascending. A value above k of them is in bin k + 1.
  std::uint8_t gap = 0;           ///< The median's bin, if training had no gaps.
  std::vector<std::uint8_t> table = {};

  [[nodiscard]] bool is_arithmetic() const {
    return formula >= Formula::ratio && formula <= Formula::difference;
  }
  [[nodiscard]] bool is_looked_up() const { return formula >= Formula::category; }
};

/// Several columns as one category. A parent gives its level if it is a category, and else its bin.
struct CrossCode {
  static constexpr std::int64_t multiplier = 1'000'003;
  static constexpr std::int64_t modulus = (std::int64_t{1} << 40U) - 87;

  std::vector<std::size_t> parents = {};
  std::vector<double> keys = {};  ///< Of the combinations that recur, ascending.

  /// A key starts at 0, and takes in one parent after the other.
  [[nodiscard]] static constexpr std::int64_t extend(std::int64_t key, std::uint32_t value) {
    const std::int64_t sum = key * multiplier + value;
    return sum < modulus ? sum : sum % modulus;
  }
};

struct Binning {
  std::vector<BinCode> codes = {};
  std::vector<CrossCode> crosses = {};

  /// The codes up to the last number.
  [[nodiscard]] std::size_t numbers() const;
  /// Empties the codes that are neither `used` nor needed by one that is.
  void keep_only(std::vector<bool> used);
};

/// Tables to use in place of the codes' own, where they are not empty.
using BinTables = std::span<const std::vector<std::uint8_t>>;

struct CodedRows;

/// Sets `out` to the values of a code that has edges.
void compute_values(const Binning& binning, std::size_t code, const CodedRows& coded,
                    std::size_t rows, float* out);
/// Sets the bins of coded rows from their values, levels and entries.
void fill_bins(const Binning& binning, BinTables tables, std::size_t rows, CodedRows& coded);

/// Gives a code at most so many bins, with about equal shares of some `values`.
void fit_edges(std::vector<float> values, std::size_t bins, bool gaps, BinCode& code);

}  // namespace rankstream::encode

namespace rankstream {
RANKSTREAM_NAMES(encode::Formula, "unused", "number", "ratio", "product", "difference", "word",
                 "category", "cross");
}  // namespace rankstream
