#include "table/csv_separator.h"

#include <algorithm>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/limits.h"
#include "io/number.h"
#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

// Rows of unlike widths cannot be read as they are. If all have as many filled cells, the extra
// tabs can only be padding.
bool is_aligned(const std::vector<io::Record>& records) {
  const auto differ = [&](auto measure) {
    return std::ranges::adjacent_find(records, std::not_equal_to(), measure) != records.end();
  };
  return differ(&io::Record::size) && differ(&io::Record::extent) && !differ(&io::Record::filled) &&
         records[0].filled() > 1;
}

Sample take_sample(std::string_view text, char separator, std::size_t skipped,
                   std::string_view source) {
  constexpr std::size_t most_records = 400;
  constexpr std::size_t fewest_records = 8;
  Sample sample{.separator = separator, .skipped = skipped};
  io::RecordReader reader(text, separator, skipped, source);
  const std::size_t start = reader.unread_bytes();
  std::map<std::size_t, std::size_t> widths;
  for (io::Record record; sample.records.size() < most_records && reader.next(record);) {
    if (!record[0].starts_with('#') || record.size() > 1) ++widths[record.size()];
    sample.records.push_back(record);
    if (start - reader.unread_bytes() > mebibyte / 8 && sample.records.size() >= fewest_records) {
      break;
    }
  }
  if (separator == '\t' && is_aligned(sample.records)) {
    for (io::Record& record : sample.records) record.drop_empty();
    sample.width = sample.records.back().size();
    sample.aligned = true;
    return sample;
  }
  // Lines of one cell are titles or notes if enough others have more.
  const bool has_table = widths.contains(1) && widths[1] * 4 <= sample.records.size() * 3;
  if (has_table && widths.size() > 1) widths.erase(1);
  std::size_t most = 0;
  for (const io::Record& record : sample.records) {
    if (const auto count = widths.find(record.size());
        count != widths.end() && count->second > most) {
      most = count->second;
      sample.width = record.size();
    }
  }
  sample.width = std::max<std::size_t>(sample.width, 1);
  return sample;
}

// Between 0 and 2: how many records have the usual width, plus how many of their cells are values.
double regularity(const Sample& sample, const Dialect& dialect) {
  if (sample.width < 2) return 0;
  constexpr std::size_t most_cells = 64;
  double regular = 0;
  double values = 0;
  double cells = 0;
  for (const io::Record& record : sample.records) {
    if (record.size() != sample.width) continue;
    ++regular;
    for (std::size_t j = 0; j < std::min(record.size(), most_cells); ++j, ++cells) {
      values += look_of(trim(record[j]), dialect) == Look::text ? 0 : 1;
    }
  }
  // Words with spaces between them are a column of text unless there are numbers among them.
  if (sample.separator == ' ' && values * 2 < cells) return 0;
  return regular / static_cast<double>(sample.records.size()) + values / cells;
}

// A name above numbers with decimal commas is one column, not two. So are vectors without quotes.
bool is_named_column(const Sample& whole_lines, const Dialect& dialect) {
  const std::vector<io::Record>& lines = whole_lines.records;
  if (whole_lines.width != 1 || lines.empty()) return false;
  if (std::vector<double> entries; parse_vector(trim(lines.back()[0]), entries)) return true;
  if (lines.size() < 2) return false;
  return lines[0][0].find(',') == std::string_view::npos &&
         look_of(trim(lines[0][0]), dialect) == Look::text &&
         std::all_of(lines.begin() + 1, lines.end(),
                     [](const io::Record& line) { return io::parse_number(trim(line[0]), ','); });
}

}  // namespace

std::string separator_name(char separator) {
  switch (separator) {
    case ',': return "commas";
    case ';': return "semicolons";
    case '\t': return "tabs";
    case ' ': return "spaces";
    default: return in_quotes({&separator, 1});
  }
}

void refuse_two_separators(std::string_view source, std::size_t earlier_line, char earlier,
                           std::size_t line, char separator) {
  refuse(
      "{}, line {}: has {} between its cells, but line {} has {}. Use one separator throughout, or "
      "give `skip_rows={}` to leave the earlier lines out.",
      source, line, separator_name(separator), earlier_line, separator_name(earlier), line - 1);
}

Sample sample_records(std::string_view text, const Dialect& dialect, std::string_view source) {
  std::size_t skipped = dialect.skip_rows.value_or(0);
  std::optional<char> separator = dialect.separator;
  std::string_view rest = text;
  std::string_view first = take_line(rest);
  if (take_prefix(first, "\"")) take_suffix(first, "\"");
  if (first.size() == 5 && same_word(first.substr(0, 4), "sep=")) {
    if (!separator) separator = first.back();
    skipped = std::max<std::size_t>(skipped, 1);
  }
  if (separator) return take_sample(text, *separator, skipped, source);

  std::optional<Sample> best;
  double best_score = -1;
  std::exception_ptr failure;
  for (const char candidate : usual_separators) {
    try {
      Sample sample = take_sample(text, candidate, skipped, source);
      if (candidate == ';' && is_named_column(sample, dialect)) return sample;
      const double score = regularity(sample, dialect);
      // Spaces must do clearly better, and a single column is best read as tab-separated.
      const double margin = candidate == ' ' && best_score > 0 ? 0.5 : 0;
      if (score > best_score + margin) {
        best = std::move(sample);
        best_score = score;
      }
    } catch (const InputError&) {
      if (candidate == ',' || !failure) failure = std::current_exception();
    }
  }
  if (!best || (failure && best_score <= 0)) std::rethrow_exception(failure);
  if (best->width > 1 && best_score <= 0) return take_sample(text, '\t', skipped, source);
  return std::move(*best);
}

}  // namespace rankstream::table
