#include "table/pandas.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/text.h"
#include "io/date.h"
#include "io/json.h"

namespace rankstream::table {
namespace {

// A frame's `attrs` come last, and may hold what Python writes but JSON lacks, such as NaN. So each
// list is taken as soon as it is parsed.
io::Json leading_lists(std::string_view json) {
  using Event = io::Json::parse_event_t;
  io::Json lists = io::Json::object();
  std::string key;
  const auto keep = [&](int depth, Event event, const io::Json& value) {
    if (depth == 1 && event == Event::key) key = value;
    if (depth == 1 && event == Event::array_end) lists[key] = value;
    return static_cast<std::size_t>(depth) < io::max_json_depth;
  };
  std::ignore = io::Json::parse(json, keep, /*allow_exceptions=*/false);
  return lists;
}

std::optional<RangeIndex> named_range(const io::Json& level) {
  const io::Json& name = level.at("name");
  const auto integer = [&](const char* key) {
    return level.at(key).is_number_integer() ? level.at(key).get<std::int64_t>() : 0;
  };
  const std::int64_t step = integer("step");
  if (level.at("kind") != "range" || name.is_null() || step == 0) return std::nullopt;
  const long double size =
      std::ceil((static_cast<long double>(integer("stop")) - integer("start")) / step);
  return RangeIndex{name.is_string() ? name.get<std::string>() : name.dump(),
                    static_cast<std::uint64_t>(integer("start")), static_cast<std::uint64_t>(step),
                    static_cast<std::size_t>(std::max(size, 0.0L))};
}

// The last text in settings such as {"subtype": "int64", "closed": "right"}.
std::string_view last_setting(std::string_view settings) {
  settings = settings.substr(0, settings.rfind('"'));
  return settings.substr(settings.rfind('"') + 1);
}

}  // namespace

PandasMetadata read_pandas_metadata(std::string_view json) {
  PandasMetadata found;
  io::Json lists = leading_lists(json);
  try {
    for (const io::Json& level : lists["index_columns"]) {
      if (level.is_string()) found.index.insert(level.get<std::string>());
      if (level.is_object()) found.range = named_range(level);
    }
    for (const io::Json& column : lists["columns"]) {
      const io::Json& name = column.at("field_name");
      if (!name.is_string()) continue;
      if (column.at("pandas_type") == "categorical")
        found.categorical.insert(name.get<std::string>());
      if (column.at("pandas_type") == "unicode" || column.at("numpy_type") == "str")
        found.text.insert(name.get<std::string>());
    }
  } catch (const io::Json::exception&) {
    return found;
  }
  return found;
}

// An ordinal counts periods from 1970. A frequency is such as M, 2h, Q-DEC or W-SUN.
std::string spell_period(std::int64_t ordinal, std::string_view settings) {
  std::string_view frequency = last_setting(settings);
  take_count(frequency);
  const std::string_view unit = frequency.substr(0, frequency.find('-'));
  const auto count = static_cast<double>(ordinal);
  const auto year = [&](double periods) { return 1970 + std::floor(count / periods); };
  const auto within = [&](int periods) { return (ordinal % periods + periods) % periods + 1; };
  const auto moment = [&](double periods, std::size_t digits) {
    const double day = std::floor(count / periods);
    return io::format_date(day) + ' ' +
           io::format_time((count - day * periods) / periods).substr(0, digits);
  };
  if (unit == "Y" || unit == "A") return fmt::format("{}", year(1));
  if (unit == "Q") return fmt::format("{}Q{}", year(4), within(4));
  if (unit == "M") return fmt::format("{}-{:02}", year(12), within(12));
  if (unit == "D") return io::format_date(count);
  if (unit == "h" || unit == "H") return moment(24, 5);
  if (unit == "min" || unit == "T") return moment(24 * 60, 5);
  if (unit == "s" || unit == "S") return moment(24 * 60 * 60, 8);
  const std::size_t weekday =
      std::string_view("-SUN-MON-TUE-WED-THU-FRI-SAT").find(frequency.substr(unit.size())) / 4;
  if (unit != "W" || weekday > 6) return {};
  const double last = 7 * count + static_cast<double>(weekday) - 4;
  return io::format_date(last - 6) + '/' + io::format_date(last);
}

std::string spell_interval(std::string_view left, std::string_view right,
                           std::string_view settings) {
  const std::string_view closed = last_setting(settings);
  return fmt::format("{}{}, {}{}", closed == "left" || closed == "both" ? '[' : '(', left, right,
                     closed == "right" || closed == "both" ? ']' : ')');
}

}  // namespace rankstream::table
