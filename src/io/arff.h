#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace rankstream::io {

struct ArffAttribute {
  enum class Type { numeric, nominal, string, date };

  std::string name;
  Type type = Type::numeric;
  std::vector<std::string> levels = {};
  std::string pattern = {};  ///< Of a date, such as dd/MM/yyyy.
};

/// Splits Weka's format into attributes and rows of cells.
class ArffReader {
 public:
  struct Cell {
    std::size_t column;
    std::string text;  ///< Empty if it is missing.
  };

  /// Reads the header. `text` ends its lines with line feeds.
  ArffReader(std::string_view text, std::string_view source);

  [[nodiscard]] const std::vector<ArffAttribute>& attributes() const { return attributes_; }
  /// Reads a row, whose cells are in the order of their columns; false at the end.
  bool next();
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }
  /// Whether the row leaves out its zeros.
  [[nodiscard]] bool is_sparse() const { return sparse_; }
  [[nodiscard]] std::size_t line() const { return number_; }
  [[nodiscard]] std::size_t unread_bytes() const { return rest_.size(); }

 private:
  bool next_line();
  void skip_blanks();
  bool take(char mark);
  std::string take_token(std::string_view ends);
  std::string take_value(std::string_view ends);
  void read_attribute();
  void read_sparse();
  [[noreturn]] void fail(std::string_view cause) const;

  std::string_view rest_;
  std::string_view source_;
  std::string_view line_;
  std::size_t number_ = 0;
  std::vector<ArffAttribute> attributes_;
  std::vector<Cell> cells_;
  bool sparse_ = false;
};

}  // namespace rankstream::io
