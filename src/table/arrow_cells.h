#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "io/arrow_abi.h"
#include "io/time_zone.h"
#include "table/column_source.h"

namespace rankstream::table {

/// Empty if the metadata of `field` lack the key.
[[nodiscard]] std::string_view metadata_value(const ArrowSchema& field, std::string_view key);

/// Refuses timestamps whose zone is unknown.
[[nodiscard]] TypedColumn arrow_column(const ArrowSchema& field, std::string_view source);

/// An array of Arrow's C data interface, of any type that `arrow_column` finds usable.
class ArrowCells final : public ColumnCells {
 public:
  /// Its rows start at `first`, which is the offset of the array's parent.
  ArrowCells(const ArrowSchema& field, const ArrowArray& array, std::size_t first = 0);

  bool numbers(Range rows, double* out, std::size_t step) const override;
  [[nodiscard]] double utc_offset(std::size_t row) const override;
  [[nodiscard]] std::string_view text(std::size_t row, std::string& scratch) const override;
  [[nodiscard]] const float* floats() const override;
  [[nodiscard]] std::size_t codes() const override;
  [[nodiscard]] std::size_t list(std::size_t row, std::span<double> out) const override;

 private:
  template <class T>
  [[nodiscard]] T item(std::size_t buffer, std::size_t index) const;
  [[nodiscard]] bool bit(std::size_t buffer, std::size_t index) const;
  [[nodiscard]] bool is_null(std::size_t row) const;
  /// Calls `action` with a zero of the type that stores the cells, if that is a plain number.
  template <class Action>
  bool with_storage(const Action& action) const;
  [[nodiscard]] double other_number(std::size_t index) const;
  [[nodiscard]] std::string_view decimal(std::size_t index) const;
  [[nodiscard]] std::string timestamp(std::size_t row) const;
  [[nodiscard]] std::string extension_text(std::size_t row) const;
  void mark_gaps(Range rows, double* out, std::size_t step) const;
  /// Where the bytes of a text, or the items of a list, start.
  [[nodiscard]] std::size_t start(std::size_t row) const;
  [[nodiscard]] std::string_view bytes(std::size_t row) const;

  const ArrowSchema* field_;
  const ArrowArray* array_;
  std::string_view format_;
  std::string_view extension_;  ///< Its name, if it changes what the stored cells mean.
  TypedColumn::Type type_;
  std::size_t first_;
  double unit_;           ///< What a stored number is divided by.
  std::size_t size_ = 0;  ///< Of a decimal in bytes, or of a list or a text if that is fixed.
  int scale_ = 0;         ///< The digits after a decimal's point.
  std::optional<io::TimeZone> zone_;
};

}  // namespace rankstream::table
