#include "io/tns.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/interrupt.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/bytes.h"
#include "io/limits.h"
#include "io/number.h"

namespace rankstream::io {
namespace {

// The numbers on each line that has any.
class NumberLines {
 public:
  NumberLines(std::string_view text, std::string_view source) : rest_(text), source_(source) {}

  // Empty at the end.
  std::string_view next_text() {
    while (!rest_.empty()) {
      Interrupt::poll();
      const std::string_view line = take_line(rest_);
      ++line_;
      const std::string_view text = trim(line.substr(0, line.find_first_of("#%")));
      if (!text.empty()) return text;
    }
    return {};
  }

  const std::vector<double>& next() {
    numbers_.clear();
    const auto parts = [](char c) { return c == ' ' || c == '\t' || c == ','; };
    std::string_view text = next_text();
    const std::size_t comma = text.find(',');
    if (comma != std::string_view::npos && !text.substr(comma).starts_with(", ") &&
        trim(text.substr(0, comma)).find_first_of(" \t") != std::string_view::npos)
      fail("has a comma after numbers that spaces separate. Write decimals with a point");
    while (!text.empty()) {
      const std::string_view word(text.begin(), std::ranges::find_if(text, parts));
      text.remove_prefix(std::min(word.size() + 1, text.size()));
      if (word.empty()) continue;
      const auto number = parse_plain_number(word);
      if (!number) fail(in_quotes(word) + " is not a number. A tensor is npy, safetensors or .tns");
      numbers_.push_back(*number);
    }
    return numbers_;
  }

  [[nodiscard]] std::size_t whole(double number, std::size_t least, std::size_t most,
                                  std::string_view what) const {
    if (number >= static_cast<double>(least) && number <= static_cast<double>(most) &&
        number == std::floor(number)) {
      return static_cast<std::size_t>(number);
    }
    fail(fmt::format("{} is {}, but must be a whole number from {} to {}", what, number, least,
                     most));
  }

  // The next line, which must hold `count` numbers.
  const std::vector<double>& expect(std::size_t count, std::string_view what) {
    if (next().size() != count) {
      fail(fmt::format("{} should stand here, in {}, not {}", what, counted(count, "number"),
                       numbers_.size()));
    }
    return numbers_;
  }

  [[noreturn]] void fail(std::string_view cause) const {
    refuse("{}, line {}: {}. Correct the file, or write it again.", source_, line_, cause);
  }

  [[nodiscard]] std::size_t unread_bytes() const { return rest_.size(); }
  [[nodiscard]] std::string_view source() const { return source_; }

 private:
  std::string_view rest_;
  std::string_view source_;
  std::size_t line_ = 0;
  std::vector<double> numbers_;
};

Shape read_shape(NumberLines& lines) {
  const std::size_t order =
      lines.whole(lines.expect(1, "the number of axes")[0], 1, max_axes, "the number of axes");
  Shape shape;
  for (const double length : lines.expect(order, "the axes' lengths")) {
    shape.push_back(lines.whole(length, 1, max_rows, "an axis's length"));
  }
  return shape;
}

Tensor read_dense(NumberLines& lines, bool column_major) {
  Tensor tensor{read_shape(lines)};
  const std::size_t promised = entries(tensor.shape);
  if (promised > lines.unread_bytes()) {
    lines.fail(fmt::format("the file is too short for {} values", shape_text(tensor.shape)));
  }
  tensor.values.reserve(promised);
  while (tensor.values.size() <= promised) {
    const std::vector<double>& numbers = lines.next();
    if (numbers.empty()) break;
    tensor.values.insert(tensor.values.end(), numbers.begin(), numbers.end());
  }
  if (tensor.values.size() != promised) {
    lines.fail(fmt::format(
        "the header promises {} values, but {} follow", promised,
        tensor.values.size() > promised ? "more" : std::to_string(tensor.values.size())));
  }
  if (column_major) tensor.values = from_column_major(tensor.values, tensor.shape);
  return tensor;
}

// With a `count` the shape is given; without, it is the largest coordinates.
SparseTensor read_coordinates(NumberLines& lines, Shape shape, std::optional<std::size_t> count) {
  std::vector<std::uint32_t> places;
  std::vector<double> values;
  for (const auto* numbers = &lines.next(); !numbers->empty(); numbers = &lines.next()) {
    if (shape.empty()) shape.resize(std::clamp<std::size_t>(numbers->size() - 1, 1, max_axes));
    if (numbers->size() != shape.size() + 1) {
      lines.fail(fmt::format("has {}, but {} and a value are expected",
                             counted(numbers->size(), "number"),
                             counted(shape.size(), "coordinate")));
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const std::size_t place =
          lines.whole((*numbers)[axis], 1, count ? shape[axis] : max_rows, "a coordinate");
      shape[axis] = std::max(shape[axis], place);
      places.push_back(static_cast<std::uint32_t>(place - 1));
    }
    values.push_back(numbers->back());
  }
  if (shape.empty()) refuse("{}: holds no entries. Write the tensor again.", lines.source());
  if (count && values.size() != *count) {
    lines.fail(fmt::format("the header promises {} entries, but {} follow", *count, values.size()));
  }
  return {std::move(shape), std::move(places), std::move(values)};
}

}  // namespace

Tensor to_dense(const SparseTensor& sparse, bool unknown, std::string_view source) {
  const auto& [shape, places, values] = sparse;
  require_room(saturating_product(entries(shape), sizeof(double)),
               fmt::format("{}, as a dense tensor of {}", source, shape_text(shape)));
  const double absent = unknown ? std::numeric_limits<double>::quiet_NaN() : 0;
  Tensor tensor{shape, std::vector<double>(entries(shape), absent)};
  std::vector<bool> listed(tensor.values.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::size_t place = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      place = place * shape[axis] + places[k * shape.size() + axis];
    }
    tensor.values[place] = listed[place] ? tensor.values[place] + values[k] : values[k];
    listed[place] = true;
  }
  return tensor;
}

AnyTensor read_tns(std::string_view text, std::string_view source) {
  NumberLines lines(text, source);
  const std::string_view first = lines.next_text();
  const std::string_view kind = first.substr(0, first.find_first_of(" \t"));
  if (kind == "tensor" || kind == "matrix") return read_dense(lines, kind == "tensor");
  if (kind == "sptensor") {
    Shape shape = read_shape(lines);
    const std::size_t count = lines.whole(lines.expect(1, "the number of entries")[0], 0,
                                          max_file_bytes, "the number of entries");
    return read_coordinates(lines, std::move(shape), count);
  }
  if (kind == "ktensor") lines.fail("this is a CP model, and its full tensor is needed");
  NumberLines again(text, source);
  return read_coordinates(again, {}, std::nullopt);
}

}  // namespace rankstream::io
