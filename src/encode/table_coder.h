#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "encode/encoder.h"
#include "kernels/sparse.h"
#include "spec/levels.h"
#include "spec/match.h"

namespace rankstream::encode {

/// Rows in the form from which any Encoding can be read off without a search.
struct CodedRows {
  FloatMatrix numbers;  ///< Scaled; 0 for a gap.
  FloatMatrix places;   ///< Among the knots; NaN for a gap. Empty if no number has knots or gaps.
  FloatMatrix projected;
  std::vector<std::uint32_t> levels;  ///< Rows x categories.
  std::vector<kernels::Entry> entries;
  std::vector<std::size_t> starts;  ///< Of each row's sparse features, and their end.
  FloatMatrix values;               ///< The binning's numbers x rows.
  std::vector<std::uint8_t> bins;   ///< Its codes x rows, padded to whole blocks.
  std::size_t bin_stride = 0;

  [[nodiscard]] const std::uint8_t* bins_of(std::size_t code) const {
    return &bins[code * bin_stride];
  }
};

/// Which of the larger parts of CodedRows are wanted.
struct Wanted {
  bool numbers = true;
  bool projected = true;
  bool bins = false;
  bool ramps = true;  ///< Without it, a place says only whether the number is a gap.

  void operator|=(const Wanted& more) {
    *this = {numbers || more.numbers, projected || more.projected, bins || more.bins,
             ramps || more.ramps};
  }
};

class PlainCoder;

/// One for each of an encoder's categories.
using LevelFinders = std::vector<spec::LevelFinder>;

/// An encoder, matched to the columns and levels of one table. Both must outlive it, and any number
/// of threads may use it.
class TableCoder : Immovable {
 public:
  /// Inputs whose cells come from other rows, to see how much they matter.
  struct Shuffle {
    std::span<const std::size_t> inputs = {};
    /// One for each row; or none, for a level never seen.
    std::span<const std::uint32_t> donors = {};

    [[nodiscard]] bool moves(std::size_t input) const {
      return std::ranges::count(inputs, input) > 0;
    }
  };

  /// Refuses a table that does not have the spec's inputs. `mostly_zero` says that its cells are,
  /// even if it lists them all. Any `finders` spare it making its own.
  TableCoder(const table::Table& table, const spec::DataSpec& spec, const Encoder& encoder,
             bool mostly_zero = false, const LevelFinders* finders = nullptr);
  /// For a table whose columns are known to lie so.
  TableCoder(const table::Table& table, const spec::DataSpec& spec, const Encoder& encoder,
             const spec::Match& match, bool mostly_zero = false,
             const LevelFinders* finders = nullptr);

  [[nodiscard]] const table::Table& table() const { return table_; }
  [[nodiscard]] const spec::DataSpec& spec() const { return spec_; }
  [[nodiscard]] const Encoder& encoder() const { return encoder_; }
  [[nodiscard]] const std::vector<table::Fence>& fences() const { return fences_; }
  /// Null unless the encoder is plain. Its rows are then spelled out, and never coded.
  [[nodiscard]] const PlainCoder* plain() const { return plain_.get(); }
  /// For each input, its column of the table, or `absent`.
  [[nodiscard]] const std::vector<std::size_t>& columns() const { return columns_; }
  /// Empty, or why they may have been matched wrongly.
  [[nodiscard]] const Message& doubt() const { return doubt_; }
  /// One for each row, or none if the spec has no exposure. A bad one is refused.
  [[nodiscard]] std::vector<double> exposures(std::span<const std::uint32_t> rows) const;
  /// The level of a cell in one of the encoder's categories.
  [[nodiscard]] std::size_t level(std::size_t category, double cell) const;
  [[nodiscard]] std::size_t level_at(std::size_t category, std::size_t row) const;
  /// Whether the table's column has texts, and the category lists each of them.
  [[nodiscard]] bool knows_every_text(std::size_t category) const {
    const std::vector<std::uint32_t>& own = levels_[category];
    return !own.empty() && std::ranges::max(own) < encoder_.categories[category].listed();
  }

  void code(std::span<const std::uint32_t> rows, Wanted wanted, CodedRows& out,
            const Shuffle* shuffle = nullptr, BinTables tables = {}) const;
  /// The same for many rows, on all the threads.
  [[nodiscard]] CodedRows code_all(std::span<const std::uint32_t> rows, Wanted wanted,
                                   ThreadPool& pool) const;
  /// What that would take, for rows with so many `entries` on average.
  [[nodiscard]] std::size_t bytes_for(std::size_t rows, Wanted wanted, double entries) const;

 private:
  struct Texts {
    std::vector<kernels::Entry> entries;
    std::vector<std::size_t> starts{0};
  };
  class CellReader;

  void allocate(std::size_t rows, Wanted wanted, CodedRows& out) const;
  /// Wild values count as gaps.
  void fill_gaps(CellReader& reader) const;
  void code_numbers(const double* cells, float* numbers, float* places, bool ramps) const;
  void read_values(const double* cells, View values) const;
  void add_entries(CellReader& reader, std::vector<kernels::Entry>& entries) const;

  const table::Table& table_;
  const spec::DataSpec& spec_;
  const Encoder& encoder_;
  std::shared_ptr<const PlainCoder> plain_;
  std::vector<std::size_t> columns_;
  Message doubt_;
  std::vector<table::Fence> fences_;
  bool has_places_ = false;
  std::vector<std::vector<std::uint32_t>> levels_;  ///< By category, for each of the table's texts.
  std::vector<Texts> texts_;                        ///< Likewise.
  std::vector<std::size_t> sparse_;                 ///< For each column, its code or `absent`.
};

}  // namespace rankstream::encode
