#pragma once

#include <csv.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/immovable.h"

namespace rankstream::io {

struct CellSpan {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

/// One row of a CSV file, without its quotes. It must not outlive the text that it was read from.
class Record {
 public:
  Record() = default;
  /// A row without cells.
  explicit Record(std::size_t line) : line_(line), last_line_(line) {}

  [[nodiscard]] std::size_t line() const { return line_; }
  [[nodiscard]] std::size_t last_line() const { return last_line_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Empty past the end.
  [[nodiscard]] std::string_view operator[](std::size_t i) const {
    if (i >= size_) return {};
    return {(in_file_ != nullptr ? in_file_ : unquoted_.data()) + cells_[i].begin,
            cells_[i].end - cells_[i].begin};
  }
  /// How many cells hold more than spaces.
  [[nodiscard]] std::size_t filled() const;
  /// The number of cells up to the last filled one.
  [[nodiscard]] std::size_t extent() const;
  /// Keeps only the filled cells.
  void drop_empty();

 private:
  friend class RecordReader;

  std::size_t line_ = 0;
  std::size_t last_line_ = 0;
  std::size_t size_ = 0;
  const char* in_file_ = nullptr;  ///< Where the cells lie, unless they are in `unquoted_`.
  std::string unquoted_;
  std::vector<CellSpan> cells_;
};

/// Splits text into records with libcsv, feeding it a line at a time so that places are known.
/// libcsv alone is too slow for large files, so lines that leave no doubt are split in place.
class RecordReader : Immovable {
 public:
  /// `text` ends its lines with line feeds. The first `skipped` lines are passed over.
  RecordReader(std::string_view text, char separator, std::size_t skipped, std::string_view source);
  ~RecordReader();

  /// Reads the next record that has a filled cell, or is "" alone; false at the end. Bad quoting is
  /// refused. `on_empty` gets the records that are passed over.
  bool next(Record& record, const std::function<void(const Record&)>& on_empty = {});
  [[nodiscard]] std::size_t unread_bytes() const { return rest_.size(); }

 private:
  bool split_in_place(Record& record);
  void read_one(Record& record);
  void feed(std::string_view text);
  void configure(csv_parser& parser, unsigned char options) const;
  [[nodiscard]] bool is_well_quoted(std::string_view text) const;

  std::string_view rest_;
  std::string_view source_;
  char separator_;
  bool pads_quotes_;  ///< The start of the text has spaces between separators and quotes.
  bool drops_spaces_ = false;
  std::size_t line_;
  csv_parser parser_{};
  Record* record_ = nullptr;
  bool ended_ = false;
  std::string untabbed_;
};

}  // namespace rankstream::io
