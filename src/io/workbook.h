#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "io/zip.h"

namespace rankstream::io {

[[nodiscard]] inline bool is_workbook(const Zip& zip) {
  return zip.members().contains("[Content_Types].xml");
}

/// A filled cell of a sheet. Rows count from 1, and columns from 0.
struct SheetCell {
  enum class Type {
    text,
    number,
    value,  ///< A date, a time or a truth value.
    gap     ///< An error such as #REF!, or a formula whose result was not saved.
  };
  enum class Formula {
    none,
    calculated,
    doubtful,  ///< Its result is what writers that cannot calculate save for every formula.
    uncalculated
  };

  std::size_t row = 0;
  std::size_t column = 0;
  Type type = Type::text;
  Formula formula = Formula::none;
  std::string text;  ///< A number is spelled as programs do, and a date as in ISO 8601.

  [[nodiscard]] bool is_value() const { return type == Type::number || type == Type::value; }
};

/// Cells that are merged into their first.
struct MergedRange {
  std::size_t row;
  std::size_t column;
  std::size_t last_row;
  std::size_t last_column;
};

/// Such as "C7".
[[nodiscard]] std::string cell_name(std::size_t row, std::size_t column);

/// The cells of an xlsx file, by their types. libarchive and Expat do the parsing.
class Workbook {
 public:
  struct Sheet {
    std::string name;
    std::string part;
    bool hidden = false;
  };

  /// `zip` must outlive it.
  explicit Workbook(const Zip& zip);

  [[nodiscard]] const std::vector<Sheet>& sheets() const { return sheets_; }
  /// The cells come row by row, from left to right. A sheet lists its merged ranges after them.
  std::vector<MergedRange> read(const Sheet& sheet,
                                const std::function<void(const SheetCell&)>& take) const;

 private:
  enum class Style : char { number, date, time };
  class SheetReader;

  void read_styles(const std::string& part);
  void read_strings(const std::string& part);

  const Zip& zip_;
  std::vector<Sheet> sheets_;
  bool from_1904_ = false;
  bool recalculates_ = false;  ///< It asks whoever opens it to calculate its formulas.
  std::vector<Style> styles_;
  Bytes strings_;
  std::vector<std::size_t> string_starts_{0};
};

}  // namespace rankstream::io
