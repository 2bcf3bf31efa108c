#include "table/column_reader.h"

#include <algorithm>
#include <limits>

#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

}  // namespace

ColumnReader::ColumnReader(const Dialect& dialect, ColumnState& state, bool wanted,
                           std::size_t& level_room)
    : dialect_(dialect),
      state_(state),
      assumed_(state.assumed),
      seen_(state.seen = {}),
      wanted_(wanted),
      codes_(missing_codes(dialect)),
      level_room_(level_room) {
  seen_.unit = state.rule.reading->unit;
}

double ColumnReader::read_marker(std::string_view cell) {
  if (seen_.marker.empty()) seen_.marker = cell;
  seen_.has_empty = seen_.has_empty || cell.empty();
  return gap;
}

double ColumnReader::read_text(std::string_view cell, std::size_t line) {
  if (cell.empty() && state_.reading.null_is_none && state_.source.typing == Typing::nullable)
    cell = "None";
  if (cell.empty()) return read_marker(cell);
  constexpr std::size_t slots = 61;
  if (recent_.empty()) recent_.resize(slots);
  const auto*& recent =
      recent_[(cell.size() + static_cast<std::size_t>(cell.front() * 8 + cell.back())) % slots];
  if (recent != nullptr && recent->first == cell) return static_cast<double>(recent->second);
  auto level = levels_.find(cell);
  if (level == levels_.end()) {
    const bool literal = assumed_.literal && (!dialect_.missing || state_.rule.kind);
    if (literal ? trim(cell).empty() : is_missing(trim(cell), dialect_))
      return read_marker(trim(cell));
    // Identifiers would fill any memory. Categories, which are few, must still find a place.
    constexpr std::size_t free_levels = 2000;
    constexpr std::size_t longest_free = 100;
    const bool free = levels_.size() < free_levels && cell.size() <= longest_free;
    const std::size_t bytes = free ? 0 : 2 * cell.size() + 256;
    if (bytes > level_room_ && state_.rule.knows && !state_.rule.knows(cell)) {
      if (stranger_) return static_cast<double>(*stranger_);
      stranger_ = levels_.size();
    } else if (bytes > level_room_ && !state_.rule.must_list) {
      ++unlisted_;
      unlisted_levels_.add(cell);
      unlisted_bytes_ += bytes;
      return gap;
    }
    level_room_ -= std::min(bytes, level_room_);
    listed_bytes_ += bytes;
    level = levels_.emplace(cell, levels_.size()).first;
    (io::parse_number(trim(cell), assumed_.decimal) ? seen_.numbers : seen_.words).add(cell, line);
  }
  recent = &*level;
  return static_cast<double>(level->second);
}

double ColumnReader::read_value(std::string_view cell, std::size_t line) {
  if (cell.empty() || (dialect_.missing && is_missing(cell, dialect_))) return read_marker(cell);
  if (!wanted_ && seen_.words) return gap;
  if (seen_.dates.count > seen_.numbers.count) {  // Failing to be a number takes longer.
    if (const auto date = read_date(cell, line)) return *date;
  }
  const std::optional<double> value = io::parse_number(cell, assumed_.decimal);
  if (!value) return read_other(cell, line);
  if (assumed_.compact && !is_code(*value, codes_)) return read_compact(*value, line);
  return read_number(cell, cell, *value, line);
}

void ColumnReader::note_marks(std::string_view cell, std::string_view digits, std::size_t line) {
  const auto* point = std::ranges::find_if(digits, [](char c) { return c == '.' || c == ','; });
  if (const auto mark = static_cast<std::size_t>(point - digits.begin()); mark < digits.size()) {
    const char other = io::other_mark(assumed_.decimal);
    Sighting& either = seen_.either_mark[digits[mark] == ',' ? 1 : 0];
    // Against the training's mark, every doubtful cell counts, wherever it stands.
    const bool unusual =
        state_.rule.kind && assumed_.decimal != state_.reading.decimal.value_or('.');
    if (!seen_.sure_mark || (unusual && !either))
      (io::parse_number(digits, other) ? either : seen_.sure_mark).add(cell, line);
    if (seen_.sure_mark && !unusual) quick_mark_ = assumed_.decimal;
    seen_.grouped = seen_.grouped || digits[mark] == other;
    const std::string_view decimals = cell.substr(mark + 1);
    if (decimals.size() < 16 && digits[mark] != other && std::ranges::all_of(decimals, is_digit))
      seen_.forms.add(cell, decimals.size());
  } else {
    seen_.forms.add(cell, 0);
  }
}

// `digits` are the cell without any unit or bound.
double ColumnReader::read_number(std::string_view cell, std::string_view digits, double value,
                                 std::size_t line) {
  if (is_code(value, codes_)) return read_marker(cell);
  seen_.numbers.add(cell, line);
  const Typing typing = state_.source.typing;
  const auto is_whole = [&] {
    return std::ranges::all_of(cell.substr(cell[0] == '-' ? 1 : 0), is_digit);
  };
  if (typing != Typing::none && is_whole()) ++seen_.whole_numbers;
  if (std::abs(value) >= 0x1p53 && is_whole()) seen_.long_integers = true;
  if (std::isinf(value)) seen_.infinite.add(cell, line);
  note_marks(cell, digits, line);
  const bool counting = assumed_.counted && !seen_.is_varied();
  if (counting) ++seen_.spellings[{value, std::string(cell)}];
  quick_ = !counting && !dialect_.missing && typing == Typing::none;
  return std::isinf(value) ? gap : value;
}

double ColumnReader::read_compact(double number, std::size_t line) {
  const std::optional<double> days = io::compact_date(number);
  if (days) ++seen_.dates.count;
  if (!days && !std::isnan(number)) seen_.numbers.add(spell_number(number), line);
  return days.value_or(gap);
}

double ColumnReader::read_moment(const io::Moment& moment) {
  const auto& [days, offset] = moment;
  if (!offset) {
    seen_.has_clock_times = true;
    return assumed_.zoned ? days - state_.reading.zone.offset_at(days) : days;
  }
  const double clock = days + *offset;
  if (state_.rule.kind) return assumed_.zoned ? days : clock;
  double& earliest = seen_.offsets.try_emplace({std::floor(clock), *offset}, clock).first->second;
  earliest = std::min(earliest, clock);
  return days;
}

std::optional<double> ColumnReader::read_date(std::string_view cell, std::size_t line) {
  const std::optional<io::Moment> moment = io::parse_moment(cell, assumed_.order);
  if (!moment) return std::nullopt;
  seen_.dates.add(cell, line);
  const bool year_first = cell.size() > 4 && std::ranges::all_of(cell.substr(0, 4), is_digit);
  if (!year_first && seen_.year_or_day.count + 1 == seen_.dates.count && cell.size() >= 8 &&
      cell[2] == '-' && io::parse_date(cell, DateOrder::year_first))
    seen_.year_or_day.add(cell, line);
  if (!year_first && (!seen_.sure_order || (state_.rule.kind && !seen_.either_order))) {
    const auto swapped = io::parse_date(cell, io::other_order(assumed_.order));
    if (swapped != moment->days) (swapped ? seen_.either_order : seen_.sure_order).add(cell, line);
  }
  return read_moment(*moment);
}

// The first unit that a column shows is its own, unless it is given one or none.
std::optional<double> ColumnReader::read_quantity(std::string_view cell, std::size_t line) {
  const std::optional<io::Quantity> quantity = io::split_quantity(cell);
  if (!quantity) return std::nullopt;
  const auto& [digits, unit, bound] = *quantity;
  const std::optional<double> value = io::parse_number(digits, assumed_.decimal);
  if (!value && !io::parse_number(digits, io::other_mark(assumed_.decimal))) return std::nullopt;
  if (seen_.unit.empty() && !state_.kind) seen_.unit = unit;
  if (!unit.empty() && !is_same_unit(unit, seen_.unit)) return std::nullopt;
  if (!unit.empty()) seen_.units.add(cell, line);
  if (bound) seen_.bounds.add(cell, line);
  if (!value) seen_.other_mark.add(cell, line);
  return value ? read_number(cell, digits, *value, line) : gap;
}

double ColumnReader::read_other(std::string_view cell, std::size_t line) {
  if (const std::optional<bool> truth = parse_truth(cell)) {
    if (state_.kind != Kind::number) seen_.words.add(cell, line);
    ++seen_.truths;
    return *truth ? 1 : 0;
  }
  if (io::parse_number(cell, io::other_mark(assumed_.decimal))) {
    seen_.other_mark.add(cell, line);
    return gap;
  }
  if (const auto date = seen_.units ? std::nullopt : read_date(cell, line)) return *date;
  if (!seen_.units && io::parse_date(cell, io::other_order(assumed_.order))) {
    seen_.other_order.add(cell, line);
  } else if (const auto quantity = read_quantity(cell, line)) {
    return *quantity;
  } else if (!is_missing_number(cell, dialect_)) {
    seen_.words.add(cell, line);
  } else {
    if (!is_missing(cell, dialect_)) seen_.placeholders.add(cell, line);
    return read_marker(cell);
  }
  return gap;
}

std::vector<std::string> ColumnReader::list_levels(Remarks& remarks) const {
  remarks.unlisted = unlisted_;
  remarks.unlisted_levels = std::min(unlisted_levels_.value(), unlisted_);
  remarks.level_bytes = listed_bytes_ + unlisted_bytes_ / std::max<std::size_t>(unlisted_, 1) *
                                            remarks.unlisted_levels;
  std::vector<std::string> levels(levels_.size());
  for (const auto& [level, code] : levels_) levels[code] = level;
  return levels;
}

}  // namespace rankstream::table
