#include "io/csv_records.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/limits.h"

namespace rankstream::io {
namespace {

bool has_padded_quote(std::string_view text, char separator) {
  return separator != ' ' && text.find(std::string{separator, ' ', '"'}) != std::string_view::npos;
}

// Spaces are kept, so that labels which differ in them can be reported. But libcsv sees a quote
// after a space only if it may drop the space.
void drop_spaces(csv_parser& parser, bool drop) {
  csv_set_space_func(
      &parser, drop ? nullptr : +[](unsigned char) { return 0; });
}

// Both splitters return the number of cells, or nothing if the line is for libcsv. Their loops have
// no branch, for cells end where no predictor can tell.

// Whether the quote that `text` starts with is closed at the end of a tab-separated cell.
bool wraps_cell(std::string_view text) {
  for (std::size_t i = text.find('"', 1); i < text.size(); i = text.find('"', i + 2)) {
    if (text.substr(i + 1, 1) == "\"") continue;
    const std::size_t next = text.find_first_not_of(' ', i + 1);
    return next >= text.size() || text[next] == '\t' || text[next] == '\n';
  }
  return false;
}

// Takes quotes that only wrap whole cells. Many programs write tab-separated files with no quoting
// at all, so between tabs any other quote is part of its cell. `rest` starts with `line`.
std::optional<std::size_t> split_at(char separator, std::string_view line, std::string_view rest,
                                    CellSpan* cells) {
  CellSpan* cell = cells;
  cell->begin = 0;
  for (std::uint32_t i = 0;;) {
    const auto quote = static_cast<std::uint32_t>(std::min(line.find('"', i), line.size()));
    for (; i < quote; ++i) {
      cell[0].end = i;
      cell[1].begin = i + 1;
      cell += line[i] == separator ? 1 : 0;
    }
    cell->end = i;
    if (i == line.size()) break;
    if (separator == '\t' && !(trim(line.substr(cell->begin, i - cell->begin)).empty() &&
                               wraps_cell(rest.substr(i, max_record_bytes)))) {
      i = static_cast<std::uint32_t>(std::min(line.find('\t', i), line.size()));
      continue;
    }
    const std::size_t closing = line.find('"', i + 1);
    if (i != cell->begin || closing == std::string_view::npos) return std::nullopt;
    *cell = {i + 1, static_cast<std::uint32_t>(closing)};
    i = cell->end + 1;
    if (i == line.size()) break;
    if (line[i] != separator) return std::nullopt;
    (++cell)->begin = ++i;
  }
  return cell - cells + 1;
}

std::optional<std::size_t> split_at_blanks(std::string_view line, CellSpan* cells) {
  if (line.find('"') != std::string_view::npos) return std::nullopt;
  std::size_t count = 0;
  std::uint32_t begin = 0;
  for (std::uint32_t i = 0; i < line.size(); ++i) {
    const bool blank = line[i] == ' ' || line[i] == '\t';
    cells[count] = {begin, i};
    count += blank && begin < i ? 1 : 0;
    begin = blank ? i + 1 : begin;
  }
  cells[count] = {begin, static_cast<std::uint32_t>(line.size())};
  return count + (begin < line.size() ? 1 : 0);
}

}  // namespace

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

void Record::drop_empty() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size_; ++i) {
    if (!trim((*this)[i]).empty()) cells_[kept++] = cells_[i];
  }
  size_ = kept;
}

RecordReader::RecordReader(std::string_view text, char separator, std::size_t skipped,
                           std::string_view source)
    : rest_(text),
      source_(source),
      separator_(separator),
      pads_quotes_(has_padded_quote(text.substr(0, mebibyte / 8), separator)),
      line_(skipped) {
  for (; skipped > 0 && !rest_.empty(); --skipped) take_line(rest_);
  configure(parser_, CSV_REPALL_NL);
}

RecordReader::~RecordReader() { csv_free(&parser_); }

void RecordReader::configure(csv_parser& parser, unsigned char options) const {
  csv_init(&parser, options);
  csv_set_delim(&parser, static_cast<unsigned char>(separator_));
  csv_set_blk_size(&parser, mebibyte / 16);
  drop_spaces(parser, drops_spaces_);
}

bool RecordReader::next(Record& record, const std::function<void(const Record&)>& on_empty) {
  while (!rest_.empty()) {
    const bool quoted = rest_.starts_with("\"\"");  // So is a gap written in a table of one column.
    if (pads_quotes_ || !split_in_place(record)) read_one(record);
    record.last_line_ = line_;
    if (record.extent() > 0 || (quoted && record.size() == 1)) return true;
    if (on_empty) on_empty(record);
  }
  return false;
}

bool RecordReader::split_in_place(Record& record) {
  std::string_view rest = rest_;
  const std::string_view line = take_line(rest);
  if (line.size() >= max_record_bytes) return false;
  if (line.size() >= max_columns &&
      (separator_ == ' ' ||
       std::cmp_greater_equal(std::ranges::count(line, separator_), max_columns))) {
    return false;
  }
  const std::size_t most_cells = std::min(line.size(), max_columns) + 2;
  if (record.cells_.size() < most_cells) record.cells_.resize(most_cells);
  const std::optional<std::size_t> count =
      separator_ == ' ' ? split_at_blanks(line, record.cells_.data())
                        : split_at(separator_, line, rest_, record.cells_.data());
  if (!count) return false;
  record.line_ = ++line_;
  record.size_ = *count;
  record.in_file_ = line.data();
  rest_ = rest;
  return true;
}

void RecordReader::read_one(Record& record) {
  const std::string_view start = rest_;
  record.line_ = line_ + 1;
  record.size_ = 0;
  record.in_file_ = nullptr;
  record_ = &record;
  ended_ = false;
  drops_spaces_ = pads_quotes_ || has_padded_quote(rest_.substr(0, rest_.find('\n')), separator_);
  drop_spaces(parser_, drops_spaces_);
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
    if (record.unquoted_.size() <= bytes) record.unquoted_.resize(bytes + 1);
    if (record.cells_.size() < cells) record.cells_.resize(cells);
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
    const std::uint32_t used = record.size_ == 0 ? 0 : record.cells_[record.size_ - 1].end;
    std::copy_n(static_cast<const char*>(cell), length, record.unquoted_.data() + used);
    record.cells_[record.size_++] = {used, used + static_cast<std::uint32_t>(length)};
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

}  // namespace rankstream::io
