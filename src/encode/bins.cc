#include "encode/bins.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>

#include "encode/table_coder.h"
#include "kernels/leaves.h"

namespace rankstream::encode {
namespace {

// It has no branches, since where a key lies is a toss-up.
std::size_t position_of(const std::vector<double>& keys, double key) {
  if (keys.empty()) return 0;
  const double* first = keys.data();
  for (std::size_t count = keys.size(); count > 1; count -= count / 2)
    first += count / 2 * static_cast<std::size_t>(first[count / 2] <= key);
  return *first == key ? static_cast<std::size_t>(first - keys.data()) : keys.size();
}

void find_keys(const Binning& binning, const CrossCode& cross, const CodedRows& coded,
               std::vector<std::int64_t>& keys) {
  const std::size_t categories = coded.levels.size() / keys.size();
  std::ranges::fill(keys, 0);
  for (const std::size_t parent : cross.parents) {
    const BinCode& code = binning.codes[parent];
    for (std::size_t i = 0; i < keys.size(); ++i)
      keys[i] = CrossCode::extend(keys[i], code.formula == Formula::category
                                               ? coded.levels[i * categories + code.first]
                                               : coded.bins_of(parent)[i]);
  }
  // Sorted rows, and those that reasons ask about, come in runs of equal keys.
  std::array<std::uint32_t, kernels::leaf_block> run_of;
  for (std::size_t first = 0; first < keys.size(); first += kernels::leaf_block) {
    const std::span some =
        std::span(keys).subspan(first, std::min(keys.size() - first, kernels::leaf_block));
    std::array<std::int64_t, kernels::leaf_block> found;
    std::size_t runs = 0;
    for (std::size_t i = 0; i < some.size(); ++i) {
      runs += static_cast<std::size_t>(i > 0 && some[i] != some[i - 1]);
      found[runs] = some[i];
      run_of[i] = static_cast<std::uint32_t>(runs);
    }
    for (std::int64_t& key : std::span(found).first(runs + 1))
      key = static_cast<std::int64_t>(position_of(cross.keys, static_cast<double>(key)));
    for (std::size_t i = 0; i < some.size(); ++i) some[i] = found[run_of[i]];
  }
}

}  // namespace

std::size_t Binning::numbers() const {
  std::size_t count = codes.size();
  while (count > 0 && codes[count - 1].formula != Formula::number) --count;
  return count;
}

void Binning::keep_only(std::vector<bool> used) {
  std::vector<bool> crossed(crosses.size());
  for (std::size_t j = codes.size(); j-- > 0;) {
    BinCode& code = codes[j];
    if (!used[j]) code = {};
    if (code.is_arithmetic()) used[code.first] = used[code.second] = true;
    if (code.formula != Formula::cross) continue;
    crossed[code.first] = true;
    for (const std::size_t parent : crosses[code.first].parents) used[parent] = true;
  }
  for (std::size_t c = 0; c < crosses.size(); ++c) {
    if (!crossed[c]) crosses[c] = {};
  }
  while (!codes.empty() && codes.back().formula == Formula::unused) codes.pop_back();
  while (!crosses.empty() && crosses.back().parents.empty()) crosses.pop_back();
}

void compute_values(const Binning& binning, std::size_t code, const CodedRows& coded,
                    std::size_t rows, float* out) {
  const BinCode& own = binning.codes[code];
  if (own.formula == Formula::word) {
    for (std::size_t i = 0; i < rows; ++i) {
      const auto entries =
          std::span(coded.entries).subspan(coded.starts[i], coded.starts[i + 1] - coded.starts[i]);
      out[i] = std::ranges::count(entries, own.first, &kernels::Entry::index) > 0 ? 1 : 0;
    }
    return;
  }
  const auto join = [&](const auto& operation) {
    const float* first = coded.values.view().row(own.first);
    std::transform(first, first + rows, coded.values.view().row(own.second), out, operation);
  };
  switch (own.formula) {
    case Formula::ratio: join(std::divides()); break;
    case Formula::product: join(std::multiplies()); break;
    case Formula::difference: join(std::minus()); break;
    default: std::copy_n(coded.values.view().row(code), rows, out);
  }
}

void fill_bins(const Binning& binning, BinTables tables, std::size_t rows, CodedRows& coded) {
  coded.bin_stride = round_up(rows, kernels::leaf_block);
  coded.bins.resize(coded.bin_stride * binning.codes.size());
  std::vector<float> values(coded.bin_stride);
  std::vector<std::int64_t> keys(rows);
  std::size_t keyed = absent;
  for (std::size_t j = 0; j < binning.codes.size() && rows > 0; ++j) {
    const BinCode& code = binning.codes[j];
    std::uint8_t* bins = &coded.bins[j * coded.bin_stride];
    const auto& table = j < tables.size() && !tables[j].empty() ? tables[j] : code.table;
    if (code.formula == Formula::category) {
      const std::size_t categories = coded.levels.size() / rows;
      for (std::size_t i = 0; i < rows; ++i)
        bins[i] = table[coded.levels[i * categories + code.first]];
    } else if (code.formula == Formula::cross) {
      if (keyed != code.first) find_keys(binning, binning.crosses[keyed = code.first], coded, keys);
      for (std::size_t i = 0; i < rows; ++i) bins[i] = table[static_cast<std::size_t>(keys[i])];
    } else if (code.formula != Formula::unused) {
      compute_values(binning, j, coded, rows, values.data());
      kernels::find_bins(values.data(), rows, code.edges, code.gap, bins);
    }
  }
}

// A value that fills several shares is a bin of its own, and the others share the rest.
void fit_edges(std::vector<float> values, std::size_t bins, bool gaps, BinCode& code) {
  std::erase_if(values, [](float x) { return std::isnan(x); });
  constexpr float largest = std::numeric_limits<float>::max();
  for (float& x : values) x = std::clamp(x, -largest, largest);
  std::ranges::sort(values);
  std::vector<std::size_t> ends;
  for (std::size_t i = 1; i <= values.size(); ++i) {
    if (i == values.size() || values[i] != values[i - 1]) ends.push_back(i);
  }
  const std::size_t heavy = divide_up(values.size() + 1, bins);
  const auto weight = [&](std::size_t k) {
    return std::min(ends[k] - (k > 0 ? ends[k - 1] : 0), heavy);
  };
  std::size_t left = 0;
  for (std::size_t k = 0; k < ends.size(); ++k) left += weight(k);
  // No bin reaches across a wide empty stretch between two clusters.
  const std::size_t tail = values.size() / 20;
  const float wide = values.empty() ? 0 : values[values.size() - 1 - tail] / 8 - values[tail] / 8;
  const auto is_wide = [&](std::size_t end) {
    return end > tail && end + tail < values.size() && values[end] - values[end - 1] > wide;
  };
  code.edges.clear();
  for (std::size_t k = 0, held = 0; k + 1 < ends.size() && code.edges.size() + 1 < bins; ++k) {
    held += weight(k);
    const std::size_t room = bins - code.edges.size();
    if (ends.size() - k > room && (2 * held + weight(k + 1)) * room <= 2 * left &&
        !is_wide(ends[k]))
      continue;
    const float below = values[ends[k] - 1];
    const float middle = below / 2 + values[ends[k]] / 2;
    code.edges.push_back(middle < values[ends[k]] ? std::max(middle, below) : below);
    left -= std::exchange(held, 0);
  }
  code.gap = 0;
  if (!gaps && !values.empty())
    code.gap = static_cast<std::uint8_t>(
        std::ranges::lower_bound(code.edges, values[values.size() / 2]) - code.edges.begin() + 1);
}

}  // namespace rankstream::encode
