#include "table/read_table.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/interrupt.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/number.h"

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

}  // namespace

bool is_libsvm(std::string_view text) {
  for (int seen = 0; seen < 1000 && !text.empty(); ++seen) {
    std::string_view line = take_uncommented(text);
    const std::string_view first = take_word(line);
    const std::string_view second = take_word(line);
    if (first.empty() || (second.empty() && io::parse_plain_number(first))) continue;
    // In "1 12:30 5" the pair is a time of day, so every word must be a pair.
    for (std::string_view word = second; !word.empty(); word = take_word(line)) {
      if (word.find(':') == std::string_view::npos) return false;
    }
    return io::parse_plain_number(first.substr(0, first.find(','))) &&
           (parse_entry(second) || second.starts_with("qid:"));
  }
  return false;
}

Table read_libsvm(const io::Bytes& file, const std::string& source) {
  std::string_view text = file.view();
  SparseCells::Builder cells(file.in_memory() ? file.room() : std::min(file.room(), mebibyte));
  Column labels{.name = "label"};
  Lines lines;
  std::vector<Entry> entries;
  std::size_t lowest = 1;
  std::size_t highest = 0;
  for (std::size_t number = 1; !text.empty(); ++number) {
    Interrupt::poll();
    file.reached(file.size() - text.size());
    std::string_view line = take_uncommented(text);
    const std::string_view word = take_word(line);
    if (word.empty()) continue;
    const auto label = io::parse_plain_number(word);
    if (!label || !std::isfinite(*label)) {
      refuse("{}, line {}: {} is not a LIBSVM label. Start each line with one number.", source,
             number, in_quotes(word));
    }
    constexpr std::size_t most_spellings = 10000;
    if (labels.spellings.size() < most_spellings) labels.spellings.try_emplace(*label, word);
    parse_entries(line, source, number, entries);
    if (!entries.empty()) {
      lowest = std::min(lowest, entries.front().column);
      highest = std::max(highest, entries.back().column);
    }
    entries.push_back(
        {io::max_sparse_columns, *label});  // The label's place is not known until the end.
    cells.append(entries);
    lines.push_back(number);
  }

  Table table = sparse_table(source, std::move(cells).finish(lowest, highest), lines.size(),
                             highest + 2 - lowest);
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    table.columns[j].name = std::to_string(table.place_of(j) + lowest);
  }
  table.columns.back() = std::move(labels);
  table.named = true;
  table.open_ended = true;
  table.lines = std::move(lines);
  table.description = "LIBSVM";
  return table;
}

}  // namespace rankstream::table
