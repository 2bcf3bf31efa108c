#include "io/arff.h"

#include <algorithm>

#include "core/text.h"
#include "io/date_pattern.h"
#include "io/limits.h"

namespace rankstream::io {

ArffReader::ArffReader(std::string_view text, std::string_view source)
    : rest_(text), source_(source) {
  while (next_line()) {
    const std::string keyword = take_token(" \t");
    if (same_word(keyword, "@data")) {
      if (attributes_.empty()) fail("@data comes before any @attribute. Declare the columns first");
      return;
    }
    if (same_word(keyword, "@attribute")) {
      read_attribute();
    } else if (!same_word(keyword, "@relation")) {
      fail(fmt::format("starts with {}, where @attribute or @data belongs. Start a comment with %",
                       in_quotes(keyword)));
    }
  }
  fail("the file ends without @data. Copy it again");
}

void ArffReader::fail(std::string_view cause) const {
  refuse("{}, line {}: {}.", source_, number_, cause);
}

// A comment ends the line.
void ArffReader::skip_blanks() {
  line_.remove_prefix(std::min(line_.find_first_not_of(" \t"), line_.size()));
  if (line_.starts_with('%')) line_ = {};
}

bool ArffReader::next_line() {
  for (line_ = {}; line_.empty() && !rest_.empty(); skip_blanks()) {
    line_ = take_line(rest_);
    ++number_;
  }
  return !line_.empty();
}

bool ArffReader::take(char mark) {
  const bool found = take_prefix(line_, {&mark, 1});
  skip_blanks();
  return found;
}

std::string ArffReader::take_token(std::string_view ends) {
  std::string token;
  std::size_t end = 1;
  if (line_.starts_with('\'') || line_.starts_with('"')) {
    for (; end < line_.size() && line_[end] != line_[0]; ++end) {
      const bool escaped = line_[end] == '\\' && end + 1 < line_.size();
      const char c = line_[end += escaped ? 1 : 0];
      const std::size_t control = escaped ? std::string_view("ntr").find(c) : 3;
      token += control < 3 ? "\n\t\r"[control] : c;
    }
    if (end++ == line_.size())
      fail("a quote is not closed. Close it, and write one inside a cell as \\'");
  } else {
    end = std::min(line_.find_first_of(ends), line_.size());
    end = std::min(end, line_.substr(0, end).find('%'));
    token = trim(line_.substr(0, end));
  }
  line_.remove_prefix(end);
  skip_blanks();
  return token;
}

std::string ArffReader::take_value(std::string_view ends) {
  const bool marked = line_.starts_with('?');
  std::string value = take_token(ends);
  if (marked && value == "?") value.clear();
  return value;
}

void ArffReader::read_attribute() {
  using enum ArffAttribute::Type;
  if (attributes_.size() == max_columns)
    fail(fmt::format("is past the limit of {} columns. Use fewer", max_columns));
  ArffAttribute attribute{take_token(" \t{")};
  if (take('{')) {
    attribute.type = nominal;
    while (!take('}')) {
      if (line_.empty() && (!next_line() || line_.starts_with('@')))
        fail("a list of values is not closed. Add }");
      if (!take(',') && !line_.starts_with('}')) attribute.levels.push_back(take_token(",}"));
    }
  } else if (const std::string type = take_token(" \t["); same_word(type, "string")) {
    attribute.type = string;
  } else if (same_word(type, "date")) {
    attribute.type = date;
    attribute.pattern = take_token({});
    if (!is_readable_pattern(attribute.pattern)) {
      fail(fmt::format("the date pattern {} cannot be read. Write dates by year, month and day",
                       in_quotes(attribute.pattern)));
    }
  } else if (!same_word(type, "numeric") && !same_word(type, "real") &&
             !same_word(type, "integer")) {
    fail(fmt::format(
        "the attribute {} has the type {}. Give numeric, string, date or a list of values, "
        "and quote a name that has spaces",
        in_quotes(attribute.name), in_quotes(type)));
  }
  attributes_.push_back(std::move(attribute));
}

void ArffReader::read_sparse() {
  while (!take('}')) {
    const auto column = take_count(line_);
    if (!column || *column >= attributes_.size() ||
        (!cells_.empty() && *column <= cells_.back().column)) {
      fail(fmt::format(
          "is no list of indices and values in braces. Give indices from 0 to {}, in rising order",
          attributes_.size() - 1));
    }
    skip_blanks();
    cells_.push_back({*column, take_value(",\t}")});
    take(',');
  }
  take(',');
}

bool ArffReader::next() {
  if (!next_line()) return false;
  cells_.clear();
  sparse_ = take('{');
  if (sparse_) read_sparse();
  // Weka ends a word at any space. Between commas, other writers leave spaces unquoted.
  const bool spaced = attributes_.size() > 1 && line_.find_first_of(",\t") >= line_.find('%');
  const std::string_view ends = spaced ? " {" : ",\t{";
  for (bool more = !sparse_; more && cells_.size() < attributes_.size();
       more = take(',') || !line_.empty())
    cells_.push_back({cells_.size(), take_value(ends)});
  if (line_.starts_with('{'))
    fail("ends in a row's weight, which is not read. Make the weights an attribute");
  if (!line_.empty() || (!sparse_ && cells_.size() < attributes_.size())) {
    fail(
        fmt::format("has {} cells than the {} of the header. Put commas between cells, and quote "
                    "any that contain one",
                    line_.empty() ? "fewer" : "more", counted(attributes_.size(), "attribute")));
  }
  return true;
}

}  // namespace rankstream::io
