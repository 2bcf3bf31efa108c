#pragma once

#include <array>
#include <string>

#include "encode/encoder.h"
#include "export/c_file.h"

namespace rankstream::exporting {

/// It defines @_find, which gives a number's position among ascending keys, or else their count.
extern const CPiece find_piece;

/// Writes the C that finds a text's level as `predict` does. The file holds only the levels'
/// hashes.
class CLevels {
 public:
  CLevels(CFile& file, const CColumns& columns, const encode::Encoder& encoder)
      : file_(file), columns_(columns), encoder_(encoder) {}

  /// An expression for the level of the code's input.
  [[nodiscard]] std::string level(const encode::CategoryCode& code);
  /// An expression for whether a text input is a gap.
  [[nodiscard]] std::string is_gap(std::size_t input) {
    return fmt::format("({} == 1)", level({.input = input}));
  }

 private:
  void add_alphabets();

  CFile& file_;
  const CColumns& columns_;
  const encode::Encoder& encoder_;
  std::array<std::string, 2> alphabets_;  ///< With their case, and without.
};

}  // namespace rankstream::exporting
