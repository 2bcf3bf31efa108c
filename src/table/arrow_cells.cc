#include "table/arrow_cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/text.h"
#include "io/date.h"
#include "io/packed_array.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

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
  const bool number = format.size() == 1 || format.starts_with("d:") || format.starts_with("tD");
  return number ? ArrowType::number : ArrowType::unusable;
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
  if (format.starts_with("d:")) return std::pow(10.0, decimal_part(format, 1, 0));
  if (!format.starts_with('t') || format == "tdD") return 1;
  return 86400 * std::pow(1000.0, std::string_view("smun").find(format[2]));
}

}  // namespace

TypedColumn arrow_column(const ArrowSchema& field) {
  TypedColumn column{io::tidy(field.name != nullptr ? field.name : "")};
  const ArrowSchema* inner = &field;
  while (is_list_format(inner->format)) inner = inner->children[0];
  const bool coded = inner->dictionary != nullptr;
  const std::string_view format = coded ? inner->dictionary->format : inner->format;
  column.type = plain_type(format);
  if (column.type == ArrowType::unusable) {
    column.unusable_type =
        format == "+s" ? "records" : "cells of Arrow's type " + in_quotes(format);
  } else if (inner != &field) {
    const bool numeric =
        !coded && (column.type == ArrowType::number || column.type == ArrowType::truth);
    column.type = numeric ? ArrowType::list : ArrowType::unusable;
    column.unusable_type = "lists of other things than numbers";
  } else if (coded) {
    column.type = ArrowType::category;
  }
  return column;
}

ArrowCells::ArrowCells(const ArrowSchema& field, const ArrowArray& array, std::size_t first)
    : field_(&field),
      array_(&array),
      format_(field.format),
      type_(plain_type(format_)),
      first_(first + static_cast<std::size_t>(array.offset)),
      unit_(unit_of(format_)) {
  if (format_.starts_with("d:")) {
    size_ = static_cast<std::size_t>(decimal_part(format_, 2, 128)) / 8;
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
  if (storage == 't')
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
  if (size_ == 0) return 0;
  // A decimal is a whole number in two's complement, with the least significant word first.
  const std::size_t words = size_ / 4;
  double value = item<std::int32_t>(1, (index + 1) * words - 1);
  for (std::size_t k = words - 1; k-- > 0;)
    value = value * 0x1p32 + item<std::uint32_t>(1, index * words + k);
  return value;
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
  return format_[0] != 'l' && format_[0] != 'L';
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
  if (format_.find(':') != std::string_view::npos) return (first_ + row) * size_;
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
  if (field_->dictionary != nullptr) {
    std::size_t code = 0;
    with_storage([&]<class T>(T) {
      code = static_cast<std::size_t>(static_cast<double>(item<T>(1, first_ + row)));
    });
    return ArrowCells(*field_->dictionary, *array_->dictionary).text(code, scratch);
  }
  if (type_ == ArrowType::text) {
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
