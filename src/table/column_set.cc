#include "table/column_set.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "io/limits.h"

namespace rankstream::table {

std::size_t common_length(std::span<const std::string_view> cells, const Dialect& dialect) {
  std::size_t length = 0;
  std::vector<double> entries;
  for (const std::string_view cell : cells) {
    if (is_missing(trim(cell), dialect) || trim(cell) == "[]") continue;
    if (!parse_vector(trim(cell), entries) || (length > 0 && entries.size() != length)) return 0;
    length = entries.size();
  }
  return length;
}

ColumnSet::ColumnSet(std::vector<SourceColumn> sources, char separator, const Request& request,
                     Table& table)
    : sources_(std::move(sources)),
      separator_(separator),
      dialect_(request.dialect),
      room_(request.room),
      table_(table) {
  table_.columns.clear();
  for (const SourceColumn& source : sources_) table_.columns.push_back({.name = source.name});
  hints_ = ask(request);
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    const ColumnHint& hint = hints_[j];
    const bool as_written = hint.kind ? hint.kind == Kind::text : hint.plain;
    if ((as_written || hint.keep_spellings) && !sources_[j].has_lists) sources_[j].length = 0;
  }
  lay_out();
  if (!table_.origins.empty()) {
    const std::vector<ColumnHint> all = ask(request);
    for (std::size_t j = 0; j < sources_.size(); ++j) hints_[j] = all[starts_[j]];
  }
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    ColumnHint& hint = hints_[j];
    const SourceColumn& source = sources_[j];
    const bool typed_label = hint.keep_spellings && source.typing == Typing::nullable;
    hint.declared = !hint.kind;
    // A number or a date by its type stays one, whichever of the two was expected.
    if (hint.declared || (source.typing == Typing::none && source.kind && hint.kind != Kind::text))
      hint.kind = typed_label ? Kind::text : source.kind;
    if (source.date_order) hint.date_order = source.date_order;
    readings_.push_back(
        {hint.kind == Kind::text && source.length == 0, dialect_.decimal.value_or('.'),
         dialect_.date_order.value_or(DateOrder::day_first),
         hint.literal || (hint.declared && hint.kind == Kind::text && !dialect_.missing)});
  }
}

std::vector<ColumnHint> ColumnSet::ask(const Request& request) const {
  return request.hints ? request.hints(table_) : std::vector<ColumnHint>(table_.columns.size());
}

void ColumnSet::lay_out() {
  starts_ = {0};
  for (const SourceColumn& source : sources_)
    starts_.push_back(starts_.back() + std::clamp<std::size_t>(source.length, 1, io::max_rows));
  if (starts_.back() > io::max_columns) {
    refuse("{}: has {} columns and entries of vectors, past the limit of {}. Use fewer.",
           table_.source, starts_.back(), io::max_columns);
  }
  if (std::ranges::all_of(sources_, [](const SourceColumn& s) { return s.length == 0; })) return;
  table_.has_new_types = true;
  table_.columns.assign(starts_.back(), {});
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    const std::string& name = sources_[j].name;
    for (std::size_t k = 0; k < starts_[j + 1] - starts_[j]; ++k) {
      table_.origins.push_back(j);
      table_.columns[starts_[j] + k].name =
          sources_[j].length == 0 || name.empty() ? name : fmt::format("{}[{}]", name, k);
    }
  }
}

void ColumnSet::restart() {
  readers_.clear();
  level_room_ = std::max(room_ / 2, 4 * mebibyte);
  for (std::size_t j = 0; j < sources_.size(); ++j)
    readers_.emplace_back(dialect_, hints_[j], sources_[j].typing, readings_[j], level_room_);
  table_.owner.reset();
  table_.stored.reset();
  table_.lines = {};
}

double* ColumnSet::read_vector(std::size_t j, std::string_view cell, std::size_t line,
                               double* out) {
  cell = trim(cell);
  if (parse_vector(cell, entries_) && entries_.size() == sources_[j].length)
    return std::ranges::copy(entries_, out).out;
  if (!is_missing(cell, dialect_) && cell != "[]") add_misfit(j, line);
  return std::fill_n(out, sources_[j].length, std::numeric_limits<double>::quiet_NaN());
}

void ColumnSet::add_misfit(std::size_t j, std::size_t line) {
  Message& problem = table_.columns[starts_[j]].problem;
  if (!problem.text.empty()) return;
  problem = message(
      "{}, {} {}, column {}: is not a vector of {} like those above it. Give all one length, or "
      "give the column to `ignore`.",
      table_.source, table_.line_word, line,
      sources_[j].name.empty() ? std::to_string(j + 1) : in_quotes(sources_[j].name),
      counted(sources_[j].length, "number"));
}

void ColumnSet::make_text(std::size_t j) {
  made_text_ = made_text_ || !readings_[j].as_text;
  readings_[j].as_text = true;
}

bool ColumnSet::revise(bool whole) {
  conventions_ = {};
  for (const ColumnReader& reader : readers_) reader.add_habits(conventions_);
  bool changed = false;
  for (std::size_t j = 0; j < readers_.size(); ++j) {
    Reading best = readers_[j].best_reading(conventions_, separator_);
    // Text is never taken back, so part of a file can only prove it for a column of words alone.
    if (!whole && readers_[j].value_count() > 0) best.as_text = readings_[j].as_text;
    best.as_text = best.as_text || readings_[j].as_text;
    // Texts by their type stay usable as such, even if they fail as numbers or dates.
    if (whole && best == readings_[j] && sources_[j].typing == Typing::nullable &&
        !hints_[j].kind) {
      const Message problem = readers_[j].problem(conventions_, separator_, table_, starts_[j]);
      if (!problem.text.empty()) {
        table_.columns[starts_[j]].doubt = message("{} Until then the column is text.", problem);
        best.as_text = true;
      }
    }
    changed = changed || best != readings_[j];
    readings_[j] = best;
  }
  return std::exchange(made_text_, false) || changed;
}

void ColumnSet::settle(const std::function<void()>& pass) {
  constexpr int most_passes = 4;
  for (int done = 1;; ++done) {
    restart();
    pass();
    if (!revise(/*whole=*/true) || done == most_passes) break;
  }
  require_shape(table_.rows(), sources_.size(), table_.source);
  for (std::size_t j = 0; j < sources_.size(); ++j) {
    if (sources_[j].length == 0) readers_[j].finish(conventions_, separator_, table_, starts_[j]);
  }
}

std::vector<std::string> ColumnSet::habits() const {
  std::vector<std::string> parts;
  if (conventions_.commas || dialect_.decimal == ',') parts.emplace_back("decimal commas");
  if (std::ranges::any_of(readers_, &ColumnReader::saw_thousands))
    parts.emplace_back("thousands marks");
  if (conventions_.days_first) parts.emplace_back("dates with the day first");
  if (conventions_.months_first) parts.emplace_back("dates with the month first");
  for (const SourceColumn& source : sources_) {
    if (source.length > 0) parts.push_back(fmt::format("vectors of {}", source.length));
  }
  return parts;
}

}  // namespace rankstream::table
