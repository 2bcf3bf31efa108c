#include "export/pieces.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <limits>

#include "export/c_text.h"
#include "io/csv_writer.h"

namespace rankstream::exporting {
namespace {

constexpr const char* search = R"(  size_t low = 0;
  size_t high = {pieces};
  while (high - low > 1) {{
    const size_t middle = low + (high - low) / 2;
    if (x < {p}_x[middle]) high = middle; else low = middle;
  }}
)";

constexpr const char* float_function = R"(
float {p}_lookup(float x);

float {p}_lookup(float x) {{
{clamp}{search}  return {p}_y[low] + {p}_slope[low] * (x - {p}_x[low]);
}}
)";

constexpr const char* fixed_function = R"(
/* An input stands for input / 2^{p}_input_bits, and an output likewise. */
enum {{ {p}_input_bits = {input_bits}, {p}_output_bits = {output_bits} }};

int16_t {p}_lookup(int16_t x);

int16_t {p}_lookup(int16_t x) {{
{clamp}{search}  /* The tables have 14 more fraction bits, and include a half for rounding. */
  const int64_t y = {p}_y[low] + (int64_t){p}_slope[low] * ((int32_t)x - {p}_x[low]);
  if (y < -536870912) return INT16_MIN;
  if (y > 536870911) return INT16_MAX;
  return (int16_t)((y + 536870912) / 16384 - 32768);
}}
)";

std::string function_text(const char* pattern, std::string_view prefix, std::size_t pieces,
                          Outside outside, int input_bits = 0, int output_bits = 0) {
  const std::string clamp = fmt::format(
      "  if (x < {0}_x[0]) x = {0}_x[0];\n  if (x > {0}_x[{1}]) x = {0}_x[{1}];\n", prefix, pieces);
  return fmt::format(fmt::runtime(pattern), fmt::arg("p", prefix),
                     fmt::arg("clamp", outside == Outside::clamp ? clamp : ""),
                     fmt::arg("search", fmt::format(fmt::runtime(search), fmt::arg("p", prefix),
                                                    fmt::arg("pieces", pieces))),
                     fmt::arg("input_bits", input_bits), fmt::arg("output_bits", output_bits));
}

// The most fraction bits with which 16 bits still hold `size`.
int fraction_bits(double size) {
  return size > 0 ? static_cast<int>(std::floor(std::log2(32767 / size))) : 15;
}

float float_toward(double value, float direction) {
  const auto near = static_cast<float>(value);
  return near == value || (near < value) == (direction < 0) ? near
                                                            : std::nextafter(near, direction);
}

}  // namespace

std::string to_breakpoints(const model::Polyline& line, std::string_view input,
                           std::string_view output) {
  std::string text = fmt::format("{},{}\n", io::csv_cell(input), io::csv_cell(output));
  for (std::size_t i = 0; i < line.x.size(); ++i)
    fmt::format_to(std::back_inserter(text), "{},{}\n", line.x[i], line.y[i]);
  return text;
}

// The incremental model: a piece may be used only once the one before it is full.
std::string to_lp(const model::Polyline& line) {
  std::string text = "Minimize\n objective: y\nSubject To\n";
  const auto out = std::back_inserter(text);
  for (const auto& [name, values] : {std::pair{"x", &line.x}, {"y", &line.y}}) {
    fmt::format_to(out, " {0}_value: {0}", name);
    for (std::size_t i = 1; i < values->size(); ++i)
      fmt::format_to(out, "\n  {:+} used{}", (*values)[i - 1] - (*values)[i], i);
    fmt::format_to(out, " = {}\n", values->front());
  }
  for (std::size_t i = 1; i < line.pieces(); ++i) {
    fmt::format_to(out, " fill{0}: used{0} - full{0} >= 0\n open{0}: full{0} - used{1} >= 0\n", i,
                   i + 1);
  }
  fmt::format_to(out, "Bounds\n {} <= x <= {}\n y free\n", line.x.front(), line.x.back());
  for (std::size_t i = 1; i <= line.pieces(); ++i) fmt::format_to(out, " 0 <= used{} <= 1\n", i);
  if (line.pieces() > 1) text += "Binary\n";
  for (std::size_t i = 1; i < line.pieces(); ++i) fmt::format_to(out, " full{}\n", i);
  return text + "End\n";
}

Written to_float_lookup(const model::Polyline& line, Outside outside, std::string_view prefix) {
  constexpr float far = std::numeric_limits<float>::infinity();
  std::vector<float> x{float_toward(line.x[0], -far)};
  for (const double place : line.x) {
    // Rounded up, so that each float of the domain falls in the piece that it belongs to.
    if (place > line.x[0] && float_toward(place, far) > x.back())
      x.push_back(float_toward(place, far));
  }
  std::vector<float> y;
  std::vector<float> slopes;
  long double worst = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    y.push_back(static_cast<float>(line.at(x[i])));
    slopes.push_back(static_cast<float>(line.slope(line.piece_at(x[i]))));
    const float last =
        i + 2 < x.size() ? std::nextafter(x[i + 1], -far) : float_toward(line.x.back(), -far);
    const long double rise = slopes[i] * (static_cast<long double>(last) - x[i]);
    const long double misplaced =
        std::max(std::abs(y[i] - line.at(x[i])), std::abs(y[i] + rise - line.at(last)));
    // The difference, the product and the sum are each rounded once.
    const long double sizes =
        2 * std::abs(rise) + std::max<long double>(std::abs(y[i]), std::abs(y[i] + rise));
    worst = std::max(worst, misplaced + 1.001L * 0x1p-24L * sizes + 0x1p-125L);
    if (!std::isfinite(x[i] + x[i + 1] + y[i] + slopes[i]))
      refuse("The pieces do not fit in floats. Export the layers, or scale the function.");
  }
  return {"#include <stddef.h>\n\n" + c_numbers(prefix, "x", x) + c_numbers(prefix, "y", y) +
              c_numbers(prefix, "slope", slopes) +
              function_text(float_function, prefix, y.size(), outside),
          static_cast<double>(worst), 0x1p-23 * std::max(-line.x.front(), line.x.back())};
}

Written to_fixed_lookup(const model::Polyline& line, Outside outside, std::string_view prefix) {
  constexpr std::int64_t unit = 16384;
  const int input_bits = fraction_bits(std::max(-line.x.front(), line.x.back()));
  const int output_bits =
      fraction_bits(std::max(-std::ranges::min(line.y), std::ranges::max(line.y)));
  const auto first = static_cast<int>(std::ceil(std::ldexp(line.x.front(), input_bits)));
  const auto last = static_cast<int>(std::floor(std::ldexp(line.x.back(), input_bits)));
  if (first >= last)
    refuse("The domain is too narrow for 16-bit inputs of its size. Shift it toward 0.");
  const auto exact = [&](int input) {
    return std::ldexp(line.at(std::ldexp(input, -input_bits)), output_bits);
  };

  std::vector<std::int16_t> x{static_cast<std::int16_t>(first)};
  for (const double place : line.x) {
    const int input = std::min(static_cast<int>(std::ceil(std::ldexp(place, input_bits))), last);
    if (input > x.back()) x.push_back(static_cast<std::int16_t>(input));
  }
  std::vector<std::int32_t> y;
  std::vector<std::int32_t> slopes;
  long double worst = 0;
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const int end = i + 2 < x.size() ? x[i + 1] - 1 : last;
    const int aim = std::max(end, x[i] + 1);
    y.push_back(static_cast<std::int32_t>(std::llround(exact(x[i]) * unit) + unit / 2));
    slopes.push_back(
        static_cast<std::int32_t>(std::llround((exact(aim) - exact(x[i])) * unit / (aim - x[i]))));
    for (int input = x[i]; input <= end; ++input) {
      const std::int64_t sum = std::clamp(y[i] + std::int64_t{slopes[i]} * (input - x[i]),
                                          -32768 * unit, 32768 * unit - 1);
      const std::int64_t output = (sum + 32768 * unit) / unit - 32768;
      worst = std::max(worst, std::abs(static_cast<long double>(output) - exact(input)));
    }
  }
  return {"#include <stddef.h>\n#include <stdint.h>\n\n" + c_numbers(prefix, "x", x) +
              c_numbers(prefix, "y", y) + c_numbers(prefix, "slope", slopes) +
              function_text(fixed_function, prefix, y.size(), outside, input_bits, output_bits),
          static_cast<double>(std::ldexp(worst + 1e-9L, -output_bits)), std::ldexp(1, -input_bits)};
}

}  // namespace rankstream::exporting
