#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "export/c_levels.h"
#include "model/model.h"

namespace rankstream::exporting {

/// It defines @_sum_rows, which adds some rows of a table to a layer's sums, and @_ALIGNED.
extern const CPiece sum_piece;
/// It defines @_bin, as kernels::find_bins.
extern const CPiece bin_piece;

/// A matrix as that function wants it. Its rows are padded to `round_up(columns, vector_floats)`.
[[nodiscard]] std::string add_padded(CFile& file, std::string_view stem, const FloatMatrix& matrix);

/// Writes the struct @_row, and @_read_row, which fills it from the raw columns as
/// encode::TableCoder::code does. Its members are
///
///     scaled, places   for each number; a place is negative for a gap
///     projected        the principal directions
///     levels           for each category
///     bins             for each code of the binning
///     texts, lengths   for each code of words: its text, and one over the length of its weights
///     numbers          the caller's
class CRow {
 public:
  CRow(CFile& file, const CColumns& columns, const model::Model& model);

  /// An expression for a numeric input as it was read: NAN if it is a code for a gap.
  [[nodiscard]] std::string number(std::size_t input, std::string_view numbers = "numbers") const;
  [[nodiscard]] std::string is_gap(std::size_t input);
  /// The same for an expression that gives a position among the numbers.
  [[nodiscard]] std::string number_at(std::string_view cell) const;
  /// The head of a loop over the `terms` of a code of words.
  [[nodiscard]] std::string terms_loop(std::size_t code) const;

 private:
  /// The position of a numeric input in the function's `cells`.
  std::size_t cell(std::size_t input);
  [[nodiscard]] std::string part(std::size_t input, encode::Part part);
  [[nodiscard]] std::string read_cells();
  [[nodiscard]] std::string impute();
  [[nodiscard]] std::string code_numbers(const encode::Wanted& wanted);
  [[nodiscard]] std::string code_levels();
  [[nodiscard]] std::string code_words();
  [[nodiscard]] std::string code_bins();
  [[nodiscard]] std::string bin_of(std::size_t code);

  CFile& file_;
  const CColumns& columns_;
  const spec::DataSpec& spec_;
  const encode::Encoder& encoder_;
  CLevels levels_;
  bool has_codes_;
  std::vector<std::string> vocabularies_;
  std::map<std::size_t, std::size_t> cells_;  ///< By input.
};

}  // namespace rankstream::exporting
