#pragma once

#include <cstddef>
#include <cstdint>

#include <span>
#include <vector>

#include "encode/fit_encoder.h"
#include "fit/fit_data.h"
#include "trees/lesson.h"

namespace rankstream::fitting {

/// The rows as trees see them, binned once for all folds and candidates. Only the statistics of the
/// targets differ from fold to fold.
class Binned : Immovable {
 public:
  struct OfFold {
    std::vector<trees::Column> columns = {};  ///< One for each code.

    std::vector<std::uint8_t> training = {};
    RowList watched = {};  ///< The slots of its held-out rows.
    trees::Lesson lesson = {};
  };
  /// For each fold, whether its trees may split a code.
  using Offer = std::vector<bool>;

  /// Gives the encoder a code for each number, for its commonest sparse features, and for the
  /// levels and the statistics of each category.
  Binned(FitData& data, encode::Encoder& encoder, encode::SparseBins sparse, ThreadPool& pool);

  /// Adds codes that join two numbers.
  void add_arithmetic(const std::vector<std::pair<encode::BinCode, Offer>>& codes);
  /// Adds the statistics of those crosses whose keys recur.
  void add_crosses(const std::vector<std::pair<encode::CrossCode, Offer>>& crosses);

  [[nodiscard]] const OfFold& fold(std::size_t k) const { return folds_[k]; }
  [[nodiscard]] const encode::Binning& binning() const { return binning_; }

  /// Where a row lies in the columns.
  [[nodiscard]] std::size_t slot(std::size_t row) const;

  /// The rows that one tree sees.
  [[nodiscard]] static std::size_t window_for(const FitData& data);
  /// A tree's outputs.
  [[nodiscard]] static std::size_t outputs_for(const FitData& data);

 private:
  /// A category, or a cross, that gets statistics.
  struct Counted {
    encode::Formula formula;
    std::size_t index;
    Offer offer;
    RowList levels = {};
    std::size_t count = 0;
    bool with_frequency = true;
  };

  [[nodiscard]] std::uint8_t* new_column();
  void lay_out_targets();
  void add_codes(std::vector<encode::BinCode> codes, const std::vector<Offer>& offers);
  void fit_edges(std::size_t first);
  void add_statistics(std::vector<Counted> all);
  void fill_statistics(const Counted& counted, std::size_t fold, std::size_t first,
                       std::span<std::uint8_t* const> columns);
  [[nodiscard]] RowList find_keys(encode::CrossCode& cross) const;

  FitData& data_;
  const encode::Encoder& encoder_;
  encode::Binning& binning_;
  ThreadPool& pool_;
  std::size_t window_;
  std::size_t windows_;
  std::vector<FloatMatrix> storage_;  ///< Aligned room for each column.
  FloatMatrix targets_;
  std::vector<float> weights_;
  std::vector<OfFold> folds_;
  std::vector<RowList> levels_;  ///< Of the categories that crosses need.
};

}  // namespace rankstream::fitting
