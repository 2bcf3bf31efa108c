#include "table/column_set.h"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "io/limits.h"
#include "table/csv_cell.h"
#include "table/marks.h"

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
    : separator_(separator), request_(request), table_(table) {
  table_.columns.clear();
  states_.reserve(sources.size());
  for (SourceColumn& source : sources) {
    table_.columns.push_back({.name = source.name});
    states_.push_back({.source = std::move(source), .index = states_.size()});
  }
  ask_for_rules();
  for (ColumnState& column : states_) {
    if ((column.rule.kind == Kind::text || column.rule.target) && !column.source.has_lists)
      column.source.length = 0;
  }
  lay_out();
  if (!table_.origins.empty()) ask_for_rules();

  const Dialect& dialect = request.dialect;
  for (ColumnState& column : states_) {
    const auto& [source, rule] = std::tie(column.source, column.rule);
    const Reading& reading = column.reading = *rule.reading;
    // A number or a date by its type stays one, whichever of the two was expected.
    const bool typed = source.typing == Typing::none && source.kind && rule.kind != Kind::text;
    const bool label = rule.target && source.type == CellType::truth;
    column.kind = rule.kind;
    if (!rule.kind || typed) column.kind = label ? Kind::text : source.kind;
    column.assumed = {
        .text = column.kind == Kind::text && source.length == 0,
        .literal = reading.literal || (!rule.kind && column.kind == Kind::text),
        .compact = (reading.compact || rule.kind == Kind::date) && source.kind != Kind::date,
        .zoned = !reading.zone.offsets.empty(),
        .counted = rule.target && request.infer,
        .decimal = dialect.decimal.value_or(reading.decimal.value_or('.')),
        .order = dialect.date_order.value_or(reading.date_order.value_or(DateOrder::day_first))};
  }
}

void ColumnSet::ask_for_rules() {
  if (!request_.rules) return;
  const std::vector<ColumnRule> rules = request_.rules(table_);
  for (ColumnState& column : states_) column.rule = rules[column.index];
}

void ColumnSet::lay_out() {
  starts_ = {0};
  for (ColumnState& column : states_) {
    column.index = starts_.back();
    starts_.push_back(column.index +
                      std::clamp<std::size_t>(column.source.length, 1, io::max_rows));
  }
  if (starts_.back() > io::max_columns) {
    refuse("{}: has {} columns and entries of vectors, past the limit of {}. Use fewer.",
           table_.source, starts_.back(), io::max_columns);
  }
  if (std::ranges::all_of(states_, [](const ColumnState& c) { return c.source.length == 0; }))
    return;
  table_.columns.assign(starts_.back(), {});
  for (std::size_t j = 0; j < states_.size(); ++j) {
    const SourceColumn& source = states_[j].source;
    for (std::size_t k = 0; k < starts_[j + 1] - starts_[j]; ++k) {
      table_.origins.push_back(j);
      table_.columns[starts_[j] + k].name = source.length == 0 || source.name.empty()
                                                ? source.name
                                                : fmt::format("{}[{}]", source.name, k);
    }
  }
}

void ColumnSet::restart() {
  readers_.clear();
  readers_.reserve(states_.size());
  level_room_ = std::max(request_.room / 2, 4 * mebibyte);
  for (ColumnState& column : states_)
    readers_.emplace_back(request_.dialect, column, request_.infer || column.rule.kind,
                          level_room_);
  table_.owner.reset();
  table_.stored.reset();
  table_.lines = {};
}

double* ColumnSet::read_vector(std::size_t j, std::string_view cell, std::size_t line,
                               double* out) {
  cell = trim(cell);
  if (parse_vector(cell, entries_) && entries_.size() == states_[j].source.length)
    return std::ranges::copy(entries_, out).out;
  if (!is_missing(cell, request_.dialect) && cell != "[]") add_misfit(j, line);
  return std::fill_n(out, states_[j].source.length, std::numeric_limits<double>::quiet_NaN());
}

void ColumnSet::add_misfit(std::size_t j, std::size_t line) {
  Shared<Remarks>& remarks = table_.columns[starts_[j]].remarks;
  if (!remarks->problem.text.empty()) return;
  const Message problem = message(
      "{}, {} {}, column {}: is not a vector of {} like those above it. Give all one length, or "
      "give the column to `ignore`.",
      table_.source, table_.line_word, line,
      states_[j].source.name.empty() ? std::to_string(j + 1) : in_quotes(states_[j].source.name),
      counted(states_[j].source.length, "number"));
  remarks.set(&Remarks::problem, problem);
}

bool ColumnSet::revise(bool whole) {
  std::vector<Assumption> before(states_.size());
  std::ranges::transform(states_, before.begin(), &ColumnState::assumed);
  habits_ = settle_marks(states_, request_.dialect, separator_, table_);
  if (request_.infer) request_.infer(table_, states_, whole);
  return !std::ranges::equal(states_, before, {}, &ColumnState::assumed);
}

void ColumnSet::settle(const std::function<void()>& pass) {
  constexpr int most_passes = 5;
  for (int done = 1;; ++done) {
    restart();
    pass();
    if (!revise(/*whole=*/true) || done == most_passes) break;
  }
  require_shape(table_.rows(), states_.size(), table_.source);
  for (std::size_t j = 0; j < states_.size(); ++j) {
    const std::size_t length = states_[j].source.length;
    if (length == 0) finish(j);
    if (length > 0) habits_.push_back(fmt::format("vectors of {}", length));
  }
}

void ColumnSet::finish(std::size_t j) {
  ColumnState& state = states_[j];
  const Tally& seen = state.seen;
  Column& column = table_.columns[state.index];
  column.kind =
      state.kind.value_or(seen.dates.count > seen.numbers.count ? Kind::date : Kind::number);
  if (state.assumed.compact) column.kind = Kind::date;
  if (state.assumed.text) column.kind = Kind::text;
  Remarks remarks{std::move(state.problem), std::move(state.doubt), seen.marker};
  column.type = state.source.type;
  if (!column.type && state.source.typing != Typing::none) column.type = CellType::text;
  column.truths = seen.truths > 0;
  column.bounds = seen.bounds.count > 0;
  column.levels = readers_[j].list_levels(remarks);
  column.remarks = remarks;
  if (!state.rule.kind && column.kind != Kind::date) state.reading.date_order.reset();
  if (!state.rule.kind && column.kind != Kind::number) state.reading.decimal.reset();
  // A level such as NA is one in new rows too, in any format. Other such texts are gaps there.
  if (!state.rule.kind || request_.infer)
    state.reading.literal = std::ranges::any_of(column.levels, [&](const std::string& level) {
      return is_missing(trim(level), request_.dialect);
    });
  // Neighbours mostly read alike.
  const bool alike = state.index > 0 && *table_.columns[state.index - 1].reading == state.reading;
  column.reading = alike ? table_.columns[state.index - 1].reading : state.reading;
  if (!state.rule.target) return;

  std::map<double, std::size_t> most;
  for (const auto& [spelling, rows] : seen.spellings) {
    if (rows <= most[spelling.first]) continue;
    most[spelling.first] = rows;
    remarks.spellings[spelling.first] = spelling.second;
  }
  column.remarks = remarks;
  for (const std::string& level : column.levels) {
    const std::optional<double> value =
        parse_value(trim(level), state.assumed.decimal, state.reading.unit);
    if (value) column.values.push_back(*value);
  }
  if (column.values.size() < column.levels.size()) column.values.clear();
}

}  // namespace rankstream::table
