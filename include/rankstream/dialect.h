#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace rankstream {

enum class TextFormat { csv, libsvm, arff };
enum class DateOrder { day_first, month_first, year_first };

/// How a file is spelled. Whatever is left unset is detected from the file.
struct Dialect {
  std::optional<TextFormat> format = {};
  std::optional<char> separator = {};         ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal = {};           ///< '.' or ','. The other one then marks thousands.
  std::optional<bool> header = {};            ///< Whether a row names the columns.
  std::optional<std::size_t> skip_rows = {};  ///< Lines above the table and its header.
  std::optional<std::string> encoding = {};   ///< Any name that iconv knows.
  std::optional<DateOrder> date_order = {};   ///< For dates such as 01/02/2024.
  /// The texts that mean "no value", besides an empty cell. They replace NA, N/A, null and so on.
  std::optional<std::vector<std::string>> missing = {};
  /// A workbook's sheet, by name or by number from 1. For an npz file: an array's name, or those of
  /// the inputs and the labels with a comma between them.
  std::optional<std::string> sheet = {};
  std::optional<std::size_t> index_base = {};  ///< 0 or 1: the index of LIBSVM's first column.
};

}  // namespace rankstream
