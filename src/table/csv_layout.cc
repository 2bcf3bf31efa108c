#include "table/csv_layout.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <set>
#include <span>

#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/column_set.h"
#include "table/csv_cell.h"
#include "table/csv_separator.h"

namespace rankstream::table {
namespace {

// Tells headers, titles and data apart by comparing a record with the rows further down.
class RowClassifier {
 public:
  RowClassifier(const Sample& sample, const Request& request)
      : records_(sample.records), width_(sample.width), request_(request), numeric_(width_) {
    std::vector<int> votes(width_);
    constexpr std::size_t most_rows = 24;
    const std::size_t body = std::min((records_.size() + 1) / 2, most_rows);
    for (const io::Record& record : records_.last(body)) {
      for (std::size_t j = 0; j < width_ && fits(record); ++j) {
        const Look kind = look(record, j);
        if (kind != Look::missing) votes[j] += kind == Look::value ? 1 : -1;
      }
    }
    for (std::size_t j = 0; j < width_; ++j) numeric_[j] = votes[j] > 0;
    for (const std::string& name : request.names) expected_.insert(io::fold(name));
    expected_.erase("");
  }

  [[nodiscard]] const std::vector<bool>& numeric() const { return numeric_; }

  // numpy.savetxt writes the header as a comment: "# a b y", above columns that spaces separate.
  [[nodiscard]] bool is_commented_header(std::size_t row) const {
    const io::Record& record = records_[row];
    if (record[0] != "#" || record.size() != width_ + 1 || row + 1 == records_.size()) return false;
    const io::Record& next = records_[row + 1];
    return tally(record, false).texts == record.size() && !next[0].starts_with('#') &&
           tally(next, false).values > 0 && !is_wordy(next) &&
           (expected_.empty() || expected_names(record) == std::min(width_, expected_.size()));
  }

  // Numbers alone could be a row, unless they count the columns.
  [[nodiscard]] bool could_be_row(std::size_t row) const {
    const io::Record& record = records_[row];
    return tally(record, true).texts == 0 && tally(record, true).values > 0 &&
           (request_.answered || tally(record, false).texts == 0) && !is_positions(record);
  }

  [[nodiscard]] bool fits(const io::Record& record) const {
    return record.size() >= width_ - (width_ > 2 ? 1 : 0) && record.extent() <= width_;
  }

  // A title, a note or a comment, which cannot be a row of this table, nor its header.
  [[nodiscard]] bool is_title(const io::Record& record) const {
    const Tally all = tally(record, false);
    if (width_ == 1) return record[0].starts_with("# ") && records_.size() > 1 && !numeric_[0];
    if (record[0].starts_with('#') && (!fits(record) || record.size() == 1)) return true;
    if (all.texts == 0) return false;
    if (!fits(record)) return all.texts >= all.values && (record.size() < width_ || all.values > 0);
    return record.filled() == 1 && look(record, 0) == Look::text &&
           (record.size() == 1 || numeric_[0] ||
            ((width_ > 2 || numeric_[1]) && !may_lack_header()));
  }

  // Words where the rows below have numbers.
  [[nodiscard]] bool is_wordy(const io::Record& record) const {
    const Tally over_numbers = tally(record, true);
    return over_numbers.texts > 0 &&
           (over_numbers.values == 0 ||
            (over_numbers.texts >= 2 && over_numbers.texts >= over_numbers.values));
  }

  // Dashes that underline a header, or that stand for no units.
  [[nodiscard]] static bool is_rule(const io::Record& record) {
    for (std::size_t j = 0; j < record.size(); ++j) {
      if (trim(record[j]).find_first_not_of("-=:") != std::string_view::npos) return false;
    }
    return record.size() > 1;
  }

  // Titles and export details such as "Created,2024-01-31,,": a cell or two in a wider table.
  [[nodiscard]] bool is_detail(const io::Record& record) const {
    return record.filled() <= 2 && record.filled() < width_;
  }

  // Whether a cell that is not over numbers comes again below, as a category does and a unit does
  // not.
  [[nodiscard]] bool has_category(std::size_t row) const {
    for (std::size_t j = 0; j < width_; ++j) {
      if (!numeric_[j] && look(records_[row], j) == Look::text &&
          recurs(records_[row], j, records_.subspan(row + 1)))
        return true;
    }
    return false;
  }

  // How many of the expected names the record has, or 0 if too few for a header. A row of data may
  // have one too, such as the label "spam" in the column "spam".
  [[nodiscard]] std::size_t expected_names(const io::Record& record) const {
    std::set<std::string> found;
    std::size_t values = 0;
    for (std::size_t j = 0; j < record.size() && !expected_.empty(); ++j) {
      if (std::string name = io::fold(record[j]); expected_.contains(name)) {
        found.insert(std::move(name));
      } else if (look(record, j) == Look::value) {
        ++values;
      }
    }
    const bool enough = found.size() * 2 >= std::min(expected_.size(), record.filled()) &&
                        (found.size() > values || found.size() == expected_.size());
    return enough ? found.size() : 0;
  }

  // A header that words over numbers do not give away: wavelengths, years or positions as names,
  // or names over nothing but text.
  [[nodiscard]] bool is_quiet_header(std::size_t row) const {
    const io::Record& record = records_[row];
    if (row + 1 == records_.size())
      return expected_.empty() && width_ > 1 && tally(record, false).values == 0;
    const auto below = records_.subspan(row + 1);
    const Tally over_numbers = tally(record, true);
    if (over_numbers.values == 0) {
      return std::ranges::none_of(numeric_, std::identity()) && request_.names.empty() &&
             new_words(record, below) * 2 > record.filled() && record.filled() + 1 >= width_;
    }
    const std::vector<double> values = numbers(record);
    const auto ordered = [](const io::Record& other) { return is_ordered(numbers(other)); };
    const auto others = static_cast<std::size_t>(std::ranges::count_if(below, ordered));
    if (is_years(values) && tally(record, false).texts > 0 && !has_category(row) &&
        std::ranges::none_of(below,
                             [](const io::Record& other) { return is_years(numbers(other)); })) {
      return true;
    }
    if (!is_ordered(values) || others * 2 > below.size()) return false;
    if (over_numbers.texts > 0 && look(record, record.extent() - 1) == Look::text &&
        numeric_[std::min(record.extent(), width_) - 1]) {
      return true;
    }
    constexpr std::size_t beyond_chance = 10;
    if ((values.size() >= beyond_chance && others == 0) || is_scale(record, below)) return true;
    const auto fractional = [](const io::Record& other) {
      return std::ranges::any_of(numbers(other), [](double x) { return x != std::floor(x); });
    };
    return is_positions(record) && (values.size() > 4 || std::ranges::any_of(below, fractional));
  }

 private:
  struct Tally {
    std::size_t values = 0;
    std::size_t texts = 0;
  };

  [[nodiscard]] Look look(const io::Record& record, std::size_t j) const {
    return look_of(trim(record[j]), request_.dialect);
  }

  [[nodiscard]] Tally tally(const io::Record& record, bool only_numeric_columns) const {
    Tally found;
    for (std::size_t j = 0; j < record.size(); ++j) {
      if (only_numeric_columns && (j >= width_ || !numeric_[j])) continue;
      const Look kind = look(record, j);
      found.values += kind == Look::value ? 1 : 0;
      found.texts += kind == Look::text ? 1 : 0;
    }
    return found;
  }

  // New rows for a model often come without names, and then a row with one cell is still a row.
  [[nodiscard]] bool may_lack_header() const {
    return request_.answered &&
           std::ranges::none_of(records_.first(std::min<std::size_t>(records_.size(), 12)),
                                [&](const io::Record& record) {
                                  return record.filled() > 1 &&
                                         (expected_names(record) > 0 || is_wordy(record));
                                });
  }

  static bool recurs(const io::Record& record, std::size_t j, std::span<const io::Record> below) {
    const std::string word = io::fold(record[j]);
    return std::ranges::any_of(below,
                               [&](const io::Record& other) { return io::fold(other[j]) == word; });
  }

  static std::size_t new_words(const io::Record& record, std::span<const io::Record> below) {
    std::size_t count = 0;
    for (std::size_t j = 0; j < record.size(); ++j) {
      count += trim(record[j]).empty() || recurs(record, j, below) ? 0 : 1;
    }
    return count;
  }

  static bool is_years(const std::vector<double>& values) {
    return values.size() >= 2 && values.front() >= 1800 && values.back() <= 2100 &&
           values[0] == std::floor(values[0]) &&
           std::ranges::adjacent_find(values, [](double a, double b) { return b != a + 1; }) ==
               values.end();
  }

  static std::optional<double> number(std::string_view cell) {
    const auto value = io::parse_number(trim(cell), '.');
    return value ? value : io::parse_number(trim(cell), ',');
  }

  static std::vector<double> numbers(const io::Record& record) {
    std::vector<double> values;
    for (std::size_t j = 0; j < record.size(); ++j) {
      if (const auto value = number(record[j])) values.push_back(*value);
    }
    return values;
  }

  static bool is_ordered(const std::vector<double>& values) {
    return values.size() >= 2 &&
           (std::ranges::adjacent_find(values, std::greater_equal()) == values.end() ||
            std::ranges::adjacent_find(values, std::less_equal()) == values.end());
  }

  // Three or more evenly spaced numbers, each outside the range of the cells below it.
  static bool is_scale(const io::Record& record, std::span<const io::Record> below) {
    const std::vector<double> marks = numbers(record);
    if (marks.size() < 3 || below.size() < 2) return false;
    for (std::size_t k = 2; k < marks.size(); ++k) {
      if (marks[k] - marks[k - 1] != marks[1] - marks[0]) return false;
    }
    for (std::size_t j = 0; j < record.size(); ++j) {
      const auto mark = number(record[j]);
      const auto all_are = [&](auto beyond) {
        return std::ranges::all_of(below, [&](const io::Record& other) {
          const auto value = number(other[j]);
          return !value || beyond(*value, *mark);
        });
      };
      if (mark && !all_are(std::less()) && !all_are(std::greater())) return false;
    }
    return true;
  }

  // 0, 1, 2, ... as pandas names the columns of an array, perhaps after an index or before a name.
  [[nodiscard]] bool is_positions(const io::Record& record) const {
    const std::size_t first = trim(record[0]).empty() ? 1 : 0;
    std::size_t count = 0;
    while (trim(record[first + count]) == std::to_string(count)) ++count;
    return count >= 2 && (first + count == record.extent() ||
                          (first + count + 1 == record.extent() &&
                           look(record, first + count) == Look::text && count >= 3));
  }

  std::span<const io::Record> records_;
  std::size_t width_;
  const Request& request_;
  std::vector<bool> numeric_;
  std::set<std::string> expected_;
};

struct Top {
  std::optional<std::size_t> header;
  std::size_t first_data = 0;
  bool doubtful = false;
};

// The first column is often an index without a name.
std::size_t named_columns(const io::Record& record) {
  return record.filled() + (trim(record[0]).empty() ? 1 : 0);
}

bool is_above_table(const RowClassifier& judge, const Sample& sample, std::size_t i) {
  const std::vector<io::Record>& records = sample.records;
  if (judge.is_title(records[i])) return true;
  if (!judge.is_detail(records[i])) return false;
  const auto next = std::find_if(records.begin() + static_cast<std::ptrdiff_t>(i), records.end(),
                                 [&](const io::Record& r) { return !judge.is_detail(r); });
  if (next == records.end() || next->filled() <= 2) return false;
  const bool names = trim(records[i][0]).empty() && records[i].filled() + 1 == sample.width;
  return !names && (judge.is_wordy(*next) || judge.expected_names(*next) > 0 ||
                    judge.is_quiet_header(static_cast<std::size_t>(next - records.begin())));
}

Top find_top(const RowClassifier& judge, const Sample& sample, const Request& request) {
  const std::vector<io::Record>& records = sample.records;
  const Dialect& dialect = request.dialect;
  if (dialect.skip_rows && dialect.header) {
    return *dialect.header ? Top{0, 1} : Top{};
  }
  std::size_t row = 0;
  while (!dialect.skip_rows && row + 1 < records.size() && is_above_table(judge, sample, row))
    ++row;
  if (dialect.header == false) return {.header = {}, .first_data = row};
  if (row > 0 && sample.separator == ' ' && judge.is_commented_header(row - 1))
    return {row - 1, row};

  // Of several wordy rows (groups, names, units), the fullest names the columns.
  constexpr std::size_t most_header_rows = 3;
  Top top{.header = {}, .first_data = row};
  for (std::size_t i = row; i < std::min(records.size(), row + most_header_rows); ++i) {
    const std::size_t known = top.header ? judge.expected_names(records[*top.header]) : 0;
    if (judge.expected_names(records[i]) > known) {
      top = {i, i + 1};
      row = i;
    } else if (judge.is_wordy(records[i]) &&
               (i == row || (sample.width > 2 && !judge.has_category(i)))) {
      if (!top.header ||
          (known == 0 && named_columns(records[i]) > named_columns(records[*top.header]))) {
        top.header = i;
      }
      top.first_data = i + 1;
    } else {
      break;
    }
  }
  if (!top.header && dialect.header == true) return {row, row + 1};
  if (!top.header && judge.is_quiet_header(row)) return {row, row + 1, judge.could_be_row(row)};
  if (top.header && top.first_data < records.size() &&
      RowClassifier::is_rule(records[top.first_data]))
    ++top.first_data;
  return top;
}

void take_names(const io::Record& header, std::span<const io::Record> data, Layout& layout) {
  // R leaves the column of row names out of the header.
  const bool row_names = header.size() + 1 == layout.width && !data.empty() &&
                         std::ranges::all_of(data, [&](const io::Record& record) {
                           return record.extent() == layout.width;
                         });
  if (row_names) layout.names.emplace_back();
  for (std::size_t j = 0; j < header.size(); ++j) {
    std::string_view name = header[j];
    if (j == 0) take_prefix(name, "# ");  // numpy.savetxt writes the header as a comment.
    if (j > 0 || layout.separator != ' ' || name != "#") layout.names.push_back(io::tidy(name));
  }
  layout.header_line = header.line();
}

// Rows that another separator splits look like titles. But "Survey, 2024" may be a title indeed, so
// it takes several such lines if a header follows, or if there are no numbers to go by.
void require_one_separator(std::string_view text, const Layout& layout, const Dialect& dialect,
                           std::string_view source) {
  std::size_t allowed =
      layout.header_line == 0 && std::ranges::any_of(layout.numeric, std::identity()) ? 0 : 2;
  std::size_t passed = 0;
  for (const std::size_t number : layout.skipped_lines) {
    std::string_view line;
    for (; passed < number; ++passed) line = take_line(text);
    if (line.starts_with('#')) continue;
    const std::optional<char> other = other_separator(line, layout, dialect);
    if (other && allowed-- == 0)
      refuse_two_separators(source, number, *other, layout.first_line, layout.separator);
  }
}

// The sample lacks the rows whose cells are all missing, which may come first and need answers.
std::size_t first_data_line(const Sample& sample, const Top& top, bool answered) {
  if (answered && top.header) return sample.records[top.first_data - 1].last_line() + 1;
  if (answered && top.first_data == 0 && sample.width > 1) return sample.skipped + 1;
  return sample.records[top.first_data].line();
}

}  // namespace

Layout find_layout(std::string_view text, const Request& request, std::string_view source) {
  // Under a header that is one expected name, commas and semicolons are the punctuation of a text.
  Dialect dialect = request.dialect;
  if (!dialect.separator && std::ranges::count(request.widths, 1) > 0 &&
      std::ranges::count(request.names, trim(text.substr(0, text.find('\n')))) > 0 &&
      text[0] != '\n') {
    dialect.separator = '\t';
  }
  const Sample sample = sample_records(text, dialect, source);
  if (sample.records.empty() && request.dialect.skip_rows) {
    refuse("{}: has no rows below the {} of `skip_rows`. Skip fewer.", source,
           counted(*request.dialect.skip_rows, "line"));
  }
  if (sample.records.empty()) require_shape(0, 0, source);
  const RowClassifier judge(sample, request);
  const Top top = find_top(judge, sample, request);
  const auto data = std::span(sample.records).subspan(top.first_data);
  if (data.empty() && !request.answered)
    refuse("{}: has a header, but no rows below it. Add rows, or give `header=false`.", source);

  Layout layout{.separator = sample.separator,
                .width = sample.width,
                .first_line = first_data_line(sample, top, request.answered),
                .doubtful_header = top.doubtful,
                .aligned = sample.aligned,
                .numeric = judge.numeric()};
  for (std::size_t i = 0; i < top.first_data; ++i) {
    if (i != top.header) layout.skipped_lines.push_back(sample.records[i].line());
  }
  if (top.header) {
    take_names(sample.records[*top.header], data, layout);
    while (!layout.names.empty() && layout.names.back().empty()) layout.names.pop_back();
  }
  require_one_separator(text, layout, dialect, source);

  // A separator at the end of every row makes no column. The header sets the width, so that a row
  // with a cell too many or too few is reported, unless unnamed columns hold data.
  std::size_t used = layout.names.size();
  for (const io::Record& record : data) {
    if (record.size() == sample.width) used = std::max(used, record.extent());
  }
  if (top.header && sample.records[*top.header].size() < sample.width) used = layout.names.size();
  const bool expected = !top.header && std::ranges::count(request.widths, sample.width) > 0;
  if (!expected && used > 0) layout.width = used;
  if (top.header) layout.names.resize(layout.width);
  layout.numeric.resize(layout.width);
  std::vector<std::string_view> cells;
  for (std::size_t j = 0; j < layout.width; ++j) {
    cells.clear();
    for (const io::Record& record : data) {
      if (record.size() >= layout.width) cells.push_back(record[j]);
    }
    layout.lengths.push_back(common_length(cells, dialect));
  }
  return layout;
}

std::optional<char> other_separator(std::string_view line, const Layout& layout,
                                    const Dialect& dialect) {
  const bool has_numbers = std::ranges::any_of(layout.numeric, std::identity());
  for (const char separator : usual_separators) {
    if (separator == layout.separator || layout.width < 2 || (separator == ' ' && !has_numbers))
      continue;
    io::Record record;
    try {
      if (!io::RecordReader(line, separator, 0, {}).next(record)) continue;
    } catch (const InputError&) {
      continue;
    }
    bool is_row = record.size() == layout.width && record.filled() > 1;
    for (std::size_t j = 0; j < layout.width && is_row; ++j)
      is_row = !layout.numeric[j] || look_of(trim(record[j]), dialect) != Look::text;
    if (is_row) return separator;
  }
  return std::nullopt;
}

}  // namespace rankstream::table
