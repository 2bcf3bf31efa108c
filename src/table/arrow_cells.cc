#include "table/arrow_cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/text.h"
#include "io/date.h"
#include "io/decimal.h"
#include "io/packed_array.h"
#include "io/unicode.h"
#include "table/csv_cell.h"
#include "table/pandas.h"

// Types are named by the format strings of Arrow's C data interface.
namespace rankstream::table {
namespace {

using ArrowType = TypedColumn::Type;

bool is_list_format(std::string_view format) {
  return format == "+l" || format == "+L" || format.starts_with("+w:");
}

ArrowType plain_type(std::string_view format) {
  if (format == "b") return ArrowType::truth;
  if (format == "u" || format == "U" || format == "vu" || format == "z" || format == "Z" ||
      format == "vz" || format.starts_with("w:"))
    return ArrowType::text;
  if (format.starts_with("td") || format.starts_with("tt") || format.starts_with("ts"))
    return ArrowType::date;
  const bool number = format.size() == 1 || format.starts_with("d:") || format.starts_with("tD") ||
                      format.starts_with("ti");
  return number ? ArrowType::number : ArrowType::unusable;
}

// A file may give any name to any type, so an extension counts only over its own storage.
std::string_view extension_of(const ArrowSchema& field) {
  const std::string_view name = metadata_value(field, "ARROW:extension:name");
  const std::string_view format = field.format;
  const auto is_plain = [](const ArrowSchema* end) {
    const ArrowType type = plain_type(end->format);
    return end->dictionary == nullptr && (type == ArrowType::number || type == ArrowType::date);
  };
  const bool known = (name == "arrow.uuid" && format == "w:16") ||
                     (name == "arrow.bool8" && format == "c") ||
                     (name == "parquet.interval" && format == "w:12") ||
                     (name == "pandas.period" && format == "l") ||
                     (name == "pandas.interval" && format == "+s" && field.n_children == 2 &&
                      is_plain(field.children[0]) && is_plain(field.children[1]));
  return known && field.dictionary == nullptr ? name : "";
}

std::string_view extension_settings(const ArrowSchema& field) {
  return metadata_value(field, "ARROW:extension:metadata");
}

ArrowType type_of(const ArrowSchema& field) {
  const std::string_view extension = extension_of(field);
  if (extension.empty()) return plain_type(field.format);
  if (extension == "arrow.bool8") return ArrowType::truth;
  if (extension == "parquet.interval") return ArrowType::number;
  const bool unknown =
      extension == "pandas.period" && spell_period(0, extension_settings(field)).empty();
  return unknown ? ArrowType::unusable : ArrowType::text;
}

// Of a timestamp, "tsu:Asia/Tokyo".
std::string_view zone_of(std::string_view format) {
  return format.starts_with("ts") ? format.substr(4) : "";
}

void require_zones(const ArrowSchema& field, std::string_view column, std::string_view source) {
  const std::string_view zone = zone_of(field.format);
  if (!zone.empty() && !io::TimeZone::find(zone)) {
    refuse(
        "{}, column {}: its time zone {} is not known on this machine. Install the system package "
        "tzdata, or convert the column to UTC.",
        source, in_quotes(column), in_quotes(zone));
  }
  for (const ArrowSchema* end :
       std::span(field.children, static_cast<std::size_t>(field.n_children)))
    require_zones(*end, column, source);
}

constexpr std::int64_t seconds_in_day = 86400;

std::int64_t ticks_per_second(std::string_view format) {
  return std::array{1, 1'000, 1'000'000, 1'000'000'000}.at(
      std::string_view("smun").find(format[2]));
}

// The quotient and a remainder that is never negative, also before 1970.
std::pair<std::int64_t, std::int64_t> divide_down(std::int64_t count, std::int64_t unit) {
  const std::int64_t borrow = count % unit < 0 ? 1 : 0;
  return {count / unit - borrow, count % unit + borrow * unit};
}

// A month has 30 days, as when DuckDB and PostgreSQL compare intervals.
double interval_days(double months, double days, double milliseconds) {
  return 30 * months + days + milliseconds / (1000 * seconds_in_day);
}

// Of a decimal, "d:precision,scale,bits", whose bits may be left out.
int decimal_part(std::string_view format, int commas, int otherwise) {
  for (; commas > 0; --commas) {
    if (format.find(',') == std::string_view::npos) return otherwise;
    format.remove_prefix(format.find(',') + 1);
  }
  std::from_chars(format.begin(), format.end(), otherwise);
  return otherwise;
}

// Dates, times and durations are counted in days.
double unit_of(std::string_view format) {
  if (!format.starts_with('t') || format == "tdD" || format[1] == 'i') return 1;
  return static_cast<double>(seconds_in_day * ticks_per_second(format));
}

}  // namespace

// Metadata is a count, and then keys and values that each follow their length.
std::string_view metadata_value(const ArrowSchema& field, std::string_view key) {
  const char* next = field.metadata;
  const auto take_length = [&] {
    std::int32_t length = 0;
    std::memcpy(&length, std::exchange(next, next + sizeof length), sizeof length);
    return static_cast<std::size_t>(length);
  };
  const auto take_text = [&] {
    const std::size_t length = take_length();
    return std::string_view(std::exchange(next, next + length), length);
  };
  for (std::size_t left = next != nullptr ? take_length() : 0; left > 0; --left) {
    const std::string_view name = take_text();
    if (const std::string_view value = take_text(); name == key) return value;
  }
  return {};
}

TypedColumn arrow_column(const ArrowSchema& field, std::string_view source) {
  TypedColumn column{io::tidy(field.name != nullptr ? field.name : "")};
  const ArrowSchema* inner = &field;
  while (is_list_format(inner->format)) inner = inner->children[0];
  const bool coded = inner->dictionary != nullptr;
  const ArrowSchema& values = coded ? *inner->dictionary : *inner;
  const std::string_view format = values.format;
  column.type = type_of(values);
  if (column.type == ArrowType::unusable) {
    column.unusable_type =
        format == "+s" ? "records" : "cells of Arrow's type " + in_quotes(format);
    if (!extension_of(values).empty()) column.unusable_type = "periods of an unusual length";
  } else if (inner != &field) {
    const bool numeric =
        !coded && (column.type == ArrowType::number || column.type == ArrowType::truth);
    column.type = numeric ? ArrowType::list : ArrowType::unusable;
    column.unusable_type = "lists of other things than numbers";
  } else if (coded) {
    column.make_category();
  }
  if (column.type != ArrowType::unusable) require_zones(values, column.name, source);
  return column;
}

ArrowCells::ArrowCells(const ArrowSchema& field, const ArrowArray& array, std::size_t first)
    : field_(&field),
      array_(&array),
      format_(field.format),
      extension_(extension_of(field)),
      type_(type_of(field)),
      first_(first + static_cast<std::size_t>(array.offset)),
      unit_(unit_of(format_)) {
  if (format_.starts_with("d:")) {
    size_ = static_cast<std::size_t>(decimal_part(format_, 2, 128)) / 8;
    scale_ = decimal_part(format_, 1, 0);
  } else if (!zone_of(format_).empty()) {
    zone_ = io::TimeZone::find(zone_of(format_));
  } else if (format_.starts_with("w:") || format_.starts_with("+w:")) {
    std::string_view size = format_.substr(format_.find(':') + 1);
    size_ = take_count(size).value_or(0);
  }
}

template <class T>
T ArrowCells::item(std::size_t buffer, std::size_t index) const {
  T value;
  std::memcpy(&value, static_cast<const char*>(array_->buffers[buffer]) + index * sizeof(T),
              sizeof(T));
  return value;
}

bool ArrowCells::bit(std::size_t buffer, std::size_t index) const {
  return (item<std::uint8_t>(buffer, index / 8) & (1U << (index % 8))) != 0;
}

bool ArrowCells::is_null(std::size_t row) const {
  return format_[0] == 'n' ||
         (array_->null_count != 0 && array_->buffers[0] != nullptr && !bit(0, first_ + row));
}

template <class Action>
bool ArrowCells::with_storage(const Action& action) const {
  char storage = format_[0];
  if (extension_ == "arrow.bool8") return false;
  if (storage == 't' && format_[1] != 'i')
    storage = format_ == "tdD" || format_ == "tts" || format_ == "ttm" ? 'i' : 'l';
  switch (storage) {
    case 'c': action(std::int8_t{}); break;
    case 'C': action(std::uint8_t{}); break;
    case 's': action(std::int16_t{}); break;
    case 'S': action(std::uint16_t{}); break;
    case 'i': action(std::int32_t{}); break;
    case 'I': action(std::uint32_t{}); break;
    case 'l': action(std::int64_t{}); break;
    case 'L': action(std::uint64_t{}); break;
    case 'f': action(float{}); break;
    case 'g': action(double{}); break;
    default: return false;
  }
  return true;
}

double ArrowCells::other_number(std::size_t index) const {
  if (format_[0] == 'b') return bit(1, index) ? 1 : 0;
  if (format_[0] == 'e') return io::half_to_float(item<std::uint16_t>(1, index));
  if (format_[0] == 'c') return item<std::int8_t>(1, index) != 0 ? 1 : 0;
  if (format_[0] == 'd') return io::decimal_value(decimal(index), scale_);
  if (format_ == "tiM") return interval_days(item<std::int32_t>(1, index), 0, 0);
  if (format_ == "tiD") {
    return interval_days(0, item<std::int32_t>(1, 2 * index), item<std::int32_t>(1, 2 * index + 1));
  }
  if (format_ == "tin") {
    return interval_days(item<std::int32_t>(1, 4 * index), item<std::int32_t>(1, 4 * index + 1),
                         static_cast<double>(item<std::int64_t>(1, 2 * index + 1)) / 1e6);
  }
  if (extension_ != "parquet.interval") return 0;
  const auto [months, days, milliseconds] = item<std::array<std::uint32_t, 3>>(1, index);
  return interval_days(months, days, milliseconds);
}

std::string_view ArrowCells::decimal(std::size_t index) const {
  return {static_cast<const char*>(array_->buffers[1]) + index * size_, size_};
}

bool ArrowCells::numbers(Range rows, double* out, std::size_t step) const {
  const std::size_t first = first_ + rows.first;
  const bool plain = with_storage([&]<class T>(T) {
    const char* from = static_cast<const char*>(array_->buffers[1]) + first * sizeof(T);
    for (std::size_t i = 0; i < rows.count; ++i) {
      T value;
      std::memcpy(&value, from + i * sizeof(T), sizeof(T));
      out[i * step] = static_cast<double>(value);
    }
  });
  for (std::size_t i = 0; i < rows.count && !plain; ++i) out[i * step] = other_number(first + i);
  for (std::size_t i = 0; i < rows.count && unit_ != 1; ++i) out[i * step] /= unit_;
  mark_gaps(rows, out, step);
  return format_[0] != 'l' && format_[0] != 'L' && format_[0] != 'd';
}

double ArrowCells::utc_offset(std::size_t row) const {
  if (!zone_ || is_null(row)) return std::numeric_limits<double>::quiet_NaN();
  const auto [seconds, ticks] =
      divide_down(item<std::int64_t>(1, first_ + row), ticks_per_second(format_));
  return static_cast<double>(zone_->offset_at(seconds)) / seconds_in_day;
}

// As pandas writes it. With a zone it is the local time, and its offset.
std::string ArrowCells::timestamp(std::size_t row) const {
  const std::int64_t per_second = ticks_per_second(format_);
  const auto [seconds, ticks] = divide_down(item<std::int64_t>(1, first_ + row), per_second);
  const std::int64_t offset = zone_ ? zone_->offset_at(seconds) : 0;
  const auto [utc_day, utc_clock] = divide_down(seconds, seconds_in_day);
  const auto [carry, clock] = divide_down(utc_clock + offset, seconds_in_day);
  const auto time = [](std::int64_t count) {
    return io::format_time(static_cast<double>(count) / seconds_in_day);
  };
  std::string text = io::format_date(static_cast<double>(utc_day + carry));
  if (zone_ || clock > 0 || ticks > 0) text += ' ' + time(clock);
  if (ticks > 0) text += fmt::format(".{:09}", ticks * (1'000'000'000 / per_second));
  if (ticks > 0 && text.ends_with("000")) text.resize(text.size() - 3);
  if (!zone_) return text;
  return text + (offset < 0 ? '-' : '+') +
         time(std::abs(offset)).substr(0, offset % 60 == 0 ? 5 : 8);
}

std::string ArrowCells::extension_text(std::size_t row) const {
  if (extension_ == "pandas.period")
    return spell_period(item<std::int64_t>(1, first_ + row), extension_settings(*field_));
  if (extension_ == "arrow.uuid") {
    std::string digits =
        fmt::format("{:02x}", fmt::join(item<std::array<std::uint8_t, 16>>(1, first_ + row), ""));
    for (const std::size_t dash : {20U, 16U, 12U, 8U}) digits.insert(dash, "-");
    return digits;
  }
  const auto end = [&](std::size_t side) {
    const ArrowCells ends(*field_->children[side], *array_->children[side], first_);
    std::string scratch;
    std::string text(ends.text(row, scratch));
    // Python writes a whole float as 1.0, and a timestamp with its time.
    if (ends.format_ == "g" && text.find_first_of(".en") == std::string::npos) text += ".0";
    if (ends.format_.starts_with("ts") && text.find(':') == std::string::npos) text += " 00:00:00";
    return text;
  };
  return spell_interval(end(0), end(1), extension_settings(*field_));
}

// Gaps are few, so the bits that mark them are taken a word at a time.
void ArrowCells::mark_gaps(Range rows, double* out, std::size_t step) const {
  constexpr double gap = std::numeric_limits<double>::quiet_NaN();
  for (std::size_t i = 0; i < rows.count && format_[0] == 'n'; ++i) out[i * step] = gap;
  if (format_[0] == 'n' || array_->null_count == 0 || array_->buffers[0] == nullptr) return;
  const std::size_t first = first_ + rows.first;
  const std::size_t end = first + rows.count;
  for (std::size_t start = first / 8 * 8; start < end; start += 64) {
    std::uint64_t valid = ~std::uint64_t{0};
    std::memcpy(&valid, static_cast<const char*>(array_->buffers[0]) + start / 8,
                std::min<std::size_t>((end - start + 7) / 8, 8));
    for (std::uint64_t gaps = ~valid; gaps != 0; gaps &= gaps - 1) {
      const std::size_t i = start + static_cast<std::size_t>(std::countr_zero(gaps)) - first;
      if (i < rows.count) out[i * step] = gap;
    }
  }
}

const float* ArrowCells::floats() const {
  const bool plain = format_ == "f" && array_->null_count == 0 &&
                     reinterpret_cast<std::uintptr_t>(array_->buffers[1]) % alignof(float) == 0;
  return plain ? static_cast<const float*>(array_->buffers[1]) + first_ : nullptr;
}

std::size_t ArrowCells::codes() const {
  return field_->dictionary != nullptr ? static_cast<std::size_t>(array_->dictionary->length) : 0;
}

std::size_t ArrowCells::start(std::size_t row) const {
  if (format_.size() > 2 && format_.find(':') != std::string_view::npos)
    return (first_ + row) * size_;
  const bool large = format_.back() < 'a';
  return static_cast<std::size_t>(large ? item<std::int64_t>(1, first_ + row)
                                        : item<std::int32_t>(1, first_ + row));
}

std::string_view ArrowCells::bytes(std::size_t row) const {
  const auto data = [&](std::size_t buffer) {
    return static_cast<const char*>(array_->buffers[buffer]);
  };
  if (format_[0] != 'v') {
    const std::size_t from = start(row);
    return {data(format_[0] == 'w' ? 1 : 2) + from, start(row + 1) - from};
  }
  // A view holds a length, and then a short text itself, or its buffer and its offset.
  using View = std::array<std::uint32_t, 4>;
  const auto [length, prefix, buffer, offset] = item<View>(1, first_ + row);
  return {length <= 12 ? data(1) + (first_ + row) * sizeof(View) + 4 : data(2 + buffer) + offset,
          length};
}

std::string_view ArrowCells::text(std::size_t row, std::string& scratch) const {
  if (is_null(row)) return {};
  if (format_.size() == 1 && (format_[0] == 'u' || format_[0] == 'U') && extension_.empty())
    return bytes(row);
  if (field_->dictionary != nullptr) {
    std::size_t code = 0;
    with_storage([&]<class T>(T) {
      code = static_cast<std::size_t>(static_cast<double>(item<T>(1, first_ + row)));
    });
    return ArrowCells(*field_->dictionary, *array_->dictionary).text(code, scratch);
  }
  if (format_[0] == 'd') return scratch = io::decimal_text(decimal(first_ + row), scale_);
  if (format_.starts_with("ts")) return scratch = timestamp(row);
  if (type_ == ArrowType::text) {
    if (!extension_.empty()) return scratch = extension_text(row);
    const std::string_view cell = bytes(row);
    return format_.back() == 'u' || format_.back() == 'U' ? cell : scratch = io::to_utf8(cell);
  }
  double value = 0;
  numbers({row, 1}, &value, 1);
  if (std::isnan(value)) return {};
  if (type_ == ArrowType::truth) return value != 0 ? "True" : "False";
  if (type_ == ArrowType::date)
    return scratch = format_[1] == 't' ? io::format_time(value) : io::format_date(value);
  if (format_ == "l") return scratch = std::to_string(item<std::int64_t>(1, first_ + row));
  if (format_ == "L") return scratch = std::to_string(item<std::uint64_t>(1, first_ + row));
  return scratch = spell_number(value);
}

// Lists of lists are flattened.
std::size_t ArrowCells::list(std::size_t row, std::span<double> out) const {
  if (is_null(row)) return 0;
  ArrowCells inner = *this;
  Range items{row, 1};
  while (is_list_format(inner.format_) && items.count > 0) {
    items = {inner.start(items.first), inner.start(items.end()) - inner.start(items.first)};
    inner = ArrowCells(*inner.field_->children[0], *inner.array_->children[0]);
  }
  if (items.count == out.size() && items.count > 0) inner.numbers(items, out.data(), 1);
  return items.count;
}

}  // namespace rankstream::table
