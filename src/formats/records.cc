#include "formats/records.h"

#include <algorithm>
#include <new>

#include "core/text.h"
#include "formats/limits.h"

namespace rankstream::formats {

std::size_t Record::filled() const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < size_; ++i) count += trim((*this)[i]).empty() ? 0 : 1;
  return count;
}

std::size_t Record::extent() const {
  std::size_t count = size_;
  while (count > 0 && trim((*this)[count - 1]).empty()) --count;
  return count;
}

RecordReader::RecordReader(std::string_view text, char separator, std::size_t skipped,
                           std::string_view source)
    : rest_(text),
      source_(source),
      separator_(separator),
      spaces_before_quotes_(text.find(std::string{separator, ' ', '"'}) != std::string_view::npos),
      line_(skipped) {
  for (; skipped > 0 && !rest_.empty(); --skipped) take_line(rest_);
  configure(parser_, CSV_REPALL_NL);
}

RecordReader::~RecordReader() { csv_free(&parser_); }

void RecordReader::configure(csv_parser& parser, unsigned char options) const {
  csv_init(&parser, options);
  csv_set_delim(&parser, static_cast<unsigned char>(separator_));
  csv_set_blk_size(&parser, mebibyte / 16);
  // Spaces are kept, so that labels which differ in them can be reported. But libcsv sees a quote
  // after a space only if it may drop the space.
  if (!spaces_before_quotes_) csv_set_space_func(&parser, [](unsigned char) { return 0; });
}

bool RecordReader::next(Record& record) {
  while (!rest_.empty()) {
    read_one(record);
    if (record.extent() > 0) return true;
    ++empty_rows_;
  }
  return false;
}

void RecordReader::read_one(Record& record) {
  const std::string_view start = rest_;
  record.line_ = line_ + 1;
  record.size_ = 0;
  record_ = &record;
  ended_ = false;
  while (!ended_ && !rest_.empty()) {
    std::string_view line = take_line(rest_);
    ++line_;
    const std::size_t bytes = start.size() - rest_.size();
    if (bytes > max_record_bytes) {
      refuse("{}, line {}: this row is past the limit of {} MiB. Check its quotes and line ends.",
             source_, record.line_, max_record_bytes / mebibyte);
    }
    // Room is made here because nothing may throw from inside libcsv.
    const std::size_t cells = std::min(bytes, max_columns) + 3;
    if (record.text_.size() <= bytes) record.text_.resize(bytes + 1);
    if (record.ends_.size() < cells) record.ends_.resize(cells);
    if (separator_ == ' ') {
      untabbed_ = line;
      std::ranges::replace(untabbed_, '\t', ' ');
      line = untabbed_;
    }
    feed(line);
    feed("\n");
  }
  if (record.size_ > max_columns) {
    refuse("{}, line {}: this row is past the limit of {} columns. Check the line ends.", source_,
           record.line_, max_columns);
  }
  // A stray quote makes lenient parsing swallow whole rows, so a record that spans lines must be
  // quoted by the book.
  if (!ended_ ||
      (line_ > record.line_ && !is_well_quoted(start.substr(0, start.size() - rest_.size())))) {
    refuse(
        "{}, line {}: a quote opens a cell and is not closed properly. Close it, and write a quote "
        "inside a cell as two.",
        source_, record.line_);
  }
}

void RecordReader::feed(std::string_view text) {
  const auto on_cell = [](void* cell, std::size_t length, void* context) {
    const auto& reader = *static_cast<RecordReader*>(context);
    Record& record = *reader.record_;
    if ((length == 0 && reader.separator_ == ' ') || record.size_ > max_columns) return;
    const std::size_t used = record.ends_[record.size_];
    char* out = record.text_.data() + used;
    if (length == 1) {  // Most cells of an image are "0", and a call to memcpy would dominate.
      *out = *static_cast<const char*>(cell);
    } else {
      std::copy_n(static_cast<const char*>(cell), length, out);
    }
    record.ends_[++record.size_] = used + length;
  };
  const auto on_end = [](int, void* context) {
    static_cast<RecordReader*>(context)->ended_ = true;
  };
  if (csv_parse(&parser_, text.data(), text.size(), on_cell, on_end, this) != text.size()) {
    throw std::bad_alloc();
  }
}

bool RecordReader::is_well_quoted(std::string_view text) const {
  csv_parser strict{};
  configure(strict, CSV_STRICT);
  const std::size_t taken = csv_parse(&strict, text.data(), text.size(), nullptr, nullptr, nullptr);
  csv_free(&strict);
  return taken == text.size();
}

}  // namespace rankstream::formats
