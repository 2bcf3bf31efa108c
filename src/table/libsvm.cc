#include "table/formats.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <limits>
#include <map>
#include "core/interrupt.h"
#include "core/text.h"
#include "io/date.h"
#include "io/limits.h"
#include "io/number.h"
#include "table/cell_store.h"
#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

using Entry = SparseCells::Entry;

std::string_view take_word(std::string_view& line) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* start = std::ranges::find_if_not(line, blank);
  const std::string_view word(start, std::find_if(start, line.end(), blank));
  line = {word.end(), line.end()};
  return word;
}

std::optional<Entry> parse_entry(std::string_view word) {
  const auto index = take_count(word);
  if (!index || !take_prefix(word, ":")) return std::nullopt;
  const auto value = io::parse_plain_number(word);
  return value ? std::optional(Entry{*index, *value}) : std::nullopt;
}

void parse_entries(std::string_view line, std::string_view source, std::size_t number,
                   std::vector<Entry>& entries) {
  entries.clear();
  for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
    if (word.starts_with("qid:")) continue;
    const auto entry = parse_entry(word);
    if (!entry || std::isinf(entry->value)) {
      refuse("{}, line {}: {} is not a LIBSVM pair of an index and a finite number. Correct it.",
             source, number, in_quotes(word));
    }
    if (entry->column >= io::max_sparse_columns) {
      refuse("{}, line {}: index {} is past the limit of {} columns. Renumber the features.",
             source, number, entry->column, io::max_sparse_columns);
    }
    entries.push_back(*entry);
  }
  std::ranges::sort(entries, {}, &Entry::column);
  if (const auto twice = std::ranges::adjacent_find(entries, {}, &Entry::column);
      twice != entries.end()) {
    refuse("{}, line {}: index {} appears twice. Keep one.", source, number, twice->column);
  }
}

// Removes the labels from the front of a line. They are empty if it starts with a pair.
std::string_view take_labels(std::string_view& line) {
  std::string_view rest = line;
  const std::string_view word = take_word(rest);
  if (word.find(':') != std::string_view::npos) return {};
  line = rest;
  return word;
}

// The labels of each row, of which there may be none, one or several.
class LabelLists {
 public:
  explicit LabelLists(const std::string& source) : source_(source) {}

  // Returns the row's label, or NaN unless it has just one.
  double add(std::string_view word, std::size_t line) {
    parse(word, line);
    several_ = several_ || word.find(',') != std::string_view::npos;
    return row_.size() == 1 ? row_[0] : std::numeric_limits<double>::quiet_NaN();
  }

  [[nodiscard]] bool several() const { return several_; }
  [[nodiscard]] const std::map<double, std::string>& spellings() const { return spellings_; }

  // A column of "0" and "1" for each label, or for each of `names` if there are several.
  [[nodiscard]] Table table(const io::Bytes& file, const Lines& lines,
                            const std::vector<std::string>& names) {
    Table labels{.source = source_, .named = true, .lines = lines};
    const std::map<double, std::size_t> places = lay_out(names, labels);
    CellStore store(lines.size() * labels.columns.size(), file.room());
    std::vector<double> cells;
    std::string_view text = file.view();
    for (std::size_t row = 0, number = 1; row < lines.size(); ++number) {
      file.reached(file.size() - text.size());
      std::string_view line = take_uncommented(text);
      if (number != lines[row]) continue;
      ++row;
      parse(take_labels(line), number);
      cells.assign(labels.columns.size(), 0);
      for (const double label : row_) {
        if (const auto place = places.find(label); place != places.end()) {
          cells[place->second] = 1;
        } else if (labels.warnings.empty()) {
          labels.warnings.push_back(fmt::format(
              "{}, line {}: the label {} was not in training. Such labels are not scored.", source_,
              number, label));
        }
      }
      store.append(cells);
    }
    std::move(store).move_into(labels);
    labels.description = "lists of " + counted(labels.columns.size(), "label");
    return labels;
  }

 private:
  void parse(std::string_view word, std::size_t line) {
    row_.clear();
    for (std::string_view rest = word; !rest.empty();) {
      const std::string_view item = rest.substr(0, rest.find(','));
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
      const auto label = io::parse_plain_number(item);
      if (!label || !std::isfinite(*label)) {
        refuse(
            "{}, line {}: {} is not a LIBSVM label. Start each line with a number, with several "
            "that commas join, or with its first pair.",
            source_, line, in_quotes(word));
      }
      if (spellings_.size() <= io::max_classes) spellings_.try_emplace(*label, item);
      row_.push_back(*label);
    }
  }

  std::map<double, std::size_t> lay_out(std::vector<std::string> names, Table& labels) const {
    if (names.size() < 2) {
      names.clear();
      for (const auto& [label, spelling] : spellings_) names.push_back(spelling);
    }
    if (names.size() > io::max_classes) {
      refuse("{}: has over {} distinct labels, which is past the limit. Keep the commonest.",
             source_, io::max_classes);
    }
    // Targets that were columns have other names, and are counted from 0.
    const bool numeric = std::ranges::all_of(
        names, [](const std::string& name) { return io::parse_plain_number(name).has_value(); });
    std::map<double, std::size_t> places;
    for (const std::string& name : names) {
      const std::size_t k = labels.columns.size();
      places.emplace(numeric ? io::parse_plain_number(name).value_or(0) : static_cast<double>(k),
                     k);
      labels.columns.push_back({name, Kind::text, {"0", "1"}});
    }
    return places;
  }

  const std::string& source_;
  std::vector<double> row_;
  std::map<double, std::string> spellings_;
  bool several_ = false;
};

// scikit-learn says it in a comment, if it is given one of its own to write.
std::optional<std::size_t> stated_base(std::string_view text) {
  while (text.starts_with('#')) {
    const std::string_view line = take_line(text);
    if (line == "# Column indices are zero-based") return 0;
    if (line == "# Column indices are one-based") return 1;
  }
  return std::nullopt;
}

}  // namespace

bool is_libsvm(std::string_view text) {
  for (int seen = 0; seen < 1000 && !text.empty(); ++seen) {
    std::string_view line = take_uncommented(text);
    const std::string_view labels = take_labels(line);
    const bool numeric = labels.find_first_not_of("0123456789+-.eE,") == std::string_view::npos &&
                         io::parse_plain_number(labels.substr(0, labels.find(',')));
    if (!labels.empty() && !numeric) return false;
    const std::string_view first = take_word(line);
    if (first.empty()) continue;
    // In "1 12:30 5" the pair is a time of day, so every word must be a pair.
    std::size_t pairs = 1;
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line), ++pairs) {
      if (word.find(':') == std::string_view::npos) return false;
    }
    if (!parse_entry(first) && !first.starts_with("qid:")) return false;
    if (!labels.empty() || pairs > 1 || !io::parse_date(first, DateOrder::day_first)) return true;
  }
  return false;
}

Table read_libsvm(const io::Bytes& file, const Request& request, const std::string& source) {
  std::string_view text = file.view();
  std::optional<std::size_t> base =
      request.dialect.index_base ? request.dialect.index_base : stated_base(text);
  SparseCells::Builder cells(file.in_memory() ? file.room() : std::min(file.room(), mebibyte));
  const std::vector<double> codes = missing_codes(request.dialect);
  LabelLists labels(source);
  Lines lines;
  std::vector<Entry> entries;
  std::size_t highest = 0;
  std::size_t blank = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    Interrupt::poll();
    file.reached(file.size() - text.size());
    // Without a label and without entries, a row is written as the space between the two.
    const bool bare = text.starts_with(" \n");
    if (text.starts_with('\n') && blank == 0) blank = number;
    std::string_view line = take_uncommented(text);
    if (line.empty() && !bare) continue;
    const double label = labels.add(take_labels(line), number);
    parse_entries(line, source, number, entries);
    for (Entry& entry : entries) {
      if (is_code(entry.value, codes)) entry.value = std::numeric_limits<double>::quiet_NaN();
    }
    if (!entries.empty()) highest = std::max(highest, entries.back().column);
    if (!entries.empty() && entries.front().column == 0) {
      if (base == 1U)
        refuse("{}, line {}: has the index 0, so it does not count from 1. Give `index_base=0`.",
               source, number);
      base = 0;
    }
    entries.push_back({io::max_sparse_columns, label});  // Its place is not known until the end.
    cells.append(entries);
    lines.push_back(number);
  }

  const std::size_t lowest = base.value_or(1);
  Table table = sparse_table(
      source, std::make_shared<const SparseCells>(std::move(cells).finish(lowest, highest)),
      lines.size(), highest + 2 - lowest);
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    table.columns[j].name = std::to_string(table.place_of(j) + lowest);
  }
  table.columns.back() = {.name = "label", .remarks = Remarks{.spellings = labels.spellings()}};
  const bool labelled = !labels.spellings().empty();
  if (labels.several() || (labelled && request.target_names.size() > 1))
    table.labels = std::make_shared<const Table>(labels.table(file, lines, request.target_names));
  if (!labelled && blank > 0 && blank < lines[lines.size() - 1]) {
    table.warnings.push_back(
        fmt::format("{}: skipped empty lines, the first on line {}. Write a row of zeros as 1:0.",
                    source, blank));
  }
  table.named = true;
  table.open_ended = true;
  table.index_base = base;
  table.lines = std::move(lines);
  table.description = labelled ? "LIBSVM" : "LIBSVM without labels";
  return table;
}

}  // namespace rankstream::table
