#include "features/admission.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "core/text.h"
#include "features/placement.h"
#include "features/scaling.h"
#include "io/unicode.h"

namespace rankstream::features {
namespace {

// A column is taken for an identifier only if it has at least this many values.
constexpr std::size_t fewest_identifiers = 6;

bool has_identifier_name(const std::string& name) {
  const std::string key = io::fold(name);
  constexpr std::array whole{"",    "id", "index",      "idx",       "row",     "no",
                             "no.", "#",  "unnamed: 0", "row.names", "rownames"};
  constexpr std::array endings{"_id", " id", "-id", ".id"};
  return std::ranges::count(whole, key) > 0 || name.ends_with("Id") || key.starts_with("id_") ||
         (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] > 'Z') ||
         std::ranges::any_of(endings, [&](const char* ending) { return key.ends_with(ending); });
}

bool counts_rows(const Table& table, std::size_t column) {
  const double first = table.at(0, column);
  std::size_t run = 0;
  while (run < table.rows() && table.at(run, column) == first + static_cast<double>(run)) ++run;
  return run == table.rows() &&
         (first == 0 || first == 1 || io::fold(table.columns[column].name).ends_with("id"));
}

// Whole numbers that count the rows of a table, or that are named and varied like identifiers.
bool is_numeric_identifier(const Table& table, std::size_t column) {
  if ((table.lines.empty() && (!table.named || table.numbered)) || table.sparse ||
      table.is_entry(column) || table.columns[column].kind != Kind::number ||
      table.rows() < fewest_identifiers) {
    return false;
  }
  if (counts_rows(table, column)) return true;
  const std::string& name = table.columns[column].name;
  if (!table.named || !has_identifier_name(name)) return false;

  std::vector<double> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double value = table.at(row, column);
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return false;
    values.push_back(value);
  }
  std::ranges::sort(values);
  const std::size_t distinct = values.size() - std::ranges::unique(values).size();
  const bool index = column == 0 && name.empty();  // It repeats where tables were joined.
  return distinct >= fewest_identifiers && (index || distinct * 2 > values.size());
}

void warn_of_identifier(const Table& table, std::size_t column, std::string_view reason,
                        Warnings& warnings) {
  warnings.add("{}, {}: looks like an identifier ({}), so it is left out. `keep` would use it.",
               table.source, table.column_name(column), reason);
}

std::size_t rows_with_text(const table::Column& column, const std::vector<Level>& levels) {
  std::size_t rows = column.unlisted;
  for (const Level& level : levels) rows += level.rows;
  return rows;
}

}  // namespace

// A lone column of 1, 2, 3, ... is the variable of a curve.
bool is_kept(const Schema& schema, const std::vector<std::size_t>& kept, std::size_t column) {
  return std::ranges::count(kept, column) > 0 ||
         (schema.inputs.size() == 1 && schema.fields[column].kind != Kind::text);
}

bool is_newly_suspect(const Table& table, std::size_t column) {
  const std::string name = io::fold(table.columns[column].name);
  return table.lines.empty() ||
         ((name == "row.names" || name == "rownames") && !counts_rows(table, column));
}

bool admit_column(const Subset& training, std::size_t column, const Summary& summary, bool kept,
                  Warnings& warnings) {
  const Table& table = training.table;
  const table::Column& about = table.columns[column];
  about.require_usable();
  if (!about.doubt.text.empty()) warnings.add("{}", about.doubt);
  if (summary.empty) {
    warnings.add("{}, {}: has no values, so it is left out.", table.source,
                 table.column_name(column));
    return false;
  }
  if (about.kind == Kind::text) return true;
  if (!kept && is_numeric_identifier(table, column)) {
    warn_of_identifier(table, column, "its whole numbers tell the rows apart", warnings);
    return false;
  }
  require_within(training, column, summary, largest_input);
  return true;
}

bool is_text_identifier(const Table& table, std::size_t column, const std::vector<Level>& levels) {
  const table::Column& about = table.columns[column];
  const std::size_t distinct = levels.size() + about.unlisted_levels;
  // An estimate must be clear of the line, or the limit would decide what the model is.
  const std::size_t doubt = about.unlisted_levels / 4;
  return distinct >= fewest_identifiers && distinct * 2 > rows_with_text(about, levels) + doubt;
}

void warn_of_text_identifier(const Table& table, std::size_t column,
                             const std::vector<Level>& levels, Warnings& warnings) {
  const table::Column& about = table.columns[column];
  warn_of_identifier(
      table, column,
      fmt::format("{}{} distinct texts in {} rows", about.unlisted > 0 ? "about " : "",
                  levels.size() + about.unlisted_levels, rows_with_text(about, levels)),
      warnings);
}

// Codes such as AB-1234-X have parts too, but no spaces. In Chinese each character is a word.
bool is_free_text(const Table& table, std::size_t column, const std::vector<Level>& levels) {
  constexpr std::size_t many = 100;
  const bool unique = is_text_identifier(table, column, levels);
  if (!unique && levels.size() < many) return false;
  const std::size_t sampled = std::min<std::size_t>(levels.size(), 2000);
  std::set<std::string> distinct;
  std::size_t words = 0;
  for (std::size_t i = 0; i < sampled; ++i) {
    const std::string& text = levels[i * levels.size() / sampled].spelling;
    const auto is_code = [](unsigned char c) { return c > ' ' && c < 0x80; };
    if (std::ranges::all_of(text, is_code)) continue;
    for (std::string& word : io::split_words(text)) {
      if (is_digit(word[0])) continue;
      ++words;
      distinct.insert(std::move(word));
    }
  }
  return 2 * words >= (unique ? 3 : 6) * sampled && distinct.size() > 1 &&
         10 * distinct.size() < 9 * words;
}

void require_listed(const Table& table, std::size_t column) {
  const table::Column& about = table.columns[column];
  if (about.unlisted == 0) return;
  std::size_t bytes = 0;
  for (const table::Column& each : table.columns) bytes += each.level_bytes;
  refuse(
      "{}, {}: has about {} distinct texts, more than the memory limit leaves room for. Give "
      "`memory_limit={}M`, or give the column to `ignore`.",
      table.source, table.column_name(column), about.levels.size() + about.unlisted_levels,
      memory_for_levels(bytes + bytes / 8) / mebibyte + 1);
}

void refuse_for_no_columns(const Table& table) {
  refuse(
      "{}: no column is left to learn from. If one only looks like an identifier, give it to "
      "`keep`. If the file has several, name the separator with `separator`; if its labels are "
      "elsewhere, give `labels`.",
      table.source);
}

}  // namespace rankstream::features
