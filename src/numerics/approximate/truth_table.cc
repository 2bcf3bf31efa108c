#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "core/text.h"
#include "numerics/approximate/logic.h"

namespace rankstream::approximation {
namespace {

using Bits = std::uint64_t;

// The inputs that agree with `value` at the bits of `fixed`.
struct Cube {
  Bits fixed = 0;
  Bits value = 0;
};

// Inputs, which can be searched by cube in whichever way is shorter.
class InputSet {
 public:
  explicit InputSet(Bits every_bit) : every_bit_(every_bit) {}

  void add(Bits input) {
    list.push_back(input);
    set_.insert(input);
  }

  // Calls `stop` with each member in the cube, until it returns true.
  template <class Stop>
  [[nodiscard]] bool search(Cube cube, const Stop& stop) const {
    const Bits free = every_bit_ & ~cube.fixed;
    if (std::exp2(std::popcount(free) + 3) > static_cast<double>(list.size())) {
      return std::ranges::any_of(
          list, [&](Bits input) { return (input & cube.fixed) == cube.value && stop(input); });
    }
    for (Bits part = free;; part = (part - 1) & free) {
      if (set_.contains(cube.value | part) && stop(cube.value | part)) return true;
      if (part == 0) return false;
    }
  }

  std::vector<Bits> list;

 private:
  Bits every_bit_;
  std::unordered_set<Bits> set_;
};

// Each uncovered input drops every bit that it can without meeting the other value.
std::vector<Cube> cover(const InputSet& wanted, const InputSet& other, Bits every_bit,
                        Monitor& monitor) {
  std::vector<Cube> cubes;
  std::unordered_set<Bits> covered;
  for (const Bits input : wanted.list) {
    if (covered.contains(input)) continue;
    monitor.require({"covering", covered.size(), wanted.list.size()});
    Cube cube{every_bit, input};
    for (Bits bit = 1; bit <= every_bit; bit *= 2) {
      if (!other.search({cube.fixed, cube.value ^ bit}, [](Bits) { return true; }))
        cube = {cube.fixed & ~bit, cube.value & ~bit};
    }
    cubes.push_back(cube);
    static_cast<void>(wanted.search(cube, [&](Bits member) {
      covered.insert(member);
      return false;
    }));
  }
  return cubes;
}

// 1, 0 or -1, or NaN for anything else.
double truth_value(const table::Table& table, std::size_t row, std::size_t column) {
  const double cell = table.at(row, column);
  if (table.columns[column].kind != table::Kind::text || std::isnan(cell)) return cell;
  const std::string_view word = trim(table.columns[column].levels[static_cast<std::size_t>(cell)]);
  if (same_word(word, "true") || same_word(word, "t")) return 1;
  return same_word(word, "false") || same_word(word, "f") ? 0 : std::nan("");
}

}  // namespace

TruthTable to_truth_table(const table::Table& table, std::size_t outputs) {
  const std::size_t width = table.columns.size();
  if (outputs == 0 || width <= outputs || width > 63) {
    refuse(
        "{}: has {}, but a truth table needs inputs and then {}, each in a column of its own, and "
        "63 in all at most.",
        table.source, counted(width, "column"), counted(outputs, "output"));
  }
  TruthTable truth{width - outputs, outputs};
  std::optional<double> falsehood;
  std::unordered_map<Bits, std::size_t> first_rows;
  for (std::size_t i = 0; i < table.rows(); ++i) {
    Bits& row = truth.rows.emplace_back();
    for (std::size_t j = 0; j < width; ++j) {
      const double value = truth_value(table, i, j);
      if (!falsehood && (value == 0 || value == -1)) falsehood = value;
      if (value != 1 && value != falsehood)
        refuse(
            "{}: is not a truth value like the others. Use 0 and 1, -1 and 1, or true and false "
            "throughout.",
            table.place(i, j));
      if (value == 1) row |= Bits{1} << j;
    }
    const std::size_t first =
        first_rows.emplace(row & ((Bits{1} << truth.inputs) - 1), i).first->second;
    if (truth.rows[first] != row)
      refuse("{}, {}: has the inputs of {}, but another output. Remove one.", table.source,
             table.row_name(i), table.row_name(first));
  }
  truth.signed_values = falsehood == -1;
  return truth;
}

std::vector<Layer> truth_table_layers(const TruthTable& table, Monitor& monitor) {
  const Bits every_bit = (Bits{1} << table.inputs) - 1;
  Layer terms{.inputs = table.inputs, .activation = Activation::threshold};
  Layer joins{.outputs = table.outputs, .activation = Activation::threshold};
  std::vector<std::pair<std::size_t, double>> owners;  // Of each term, with its weight there.
  for (std::size_t output = 0; output < table.outputs; ++output) {
    std::array sets{InputSet(every_bit), InputSet(every_bit)};
    for (const Bits row : table.rows)
      sets[row >> (table.inputs + output) & 1U].add(row & every_bit);
    const std::size_t rarer = sets[1].list.size() <= sets[0].list.size() ? 1 : 0;
    const std::vector<Cube> cubes = cover(sets[rarer], sets[1 - rarer], every_bit, monitor);
    const double sign = rarer == 1 ? 1 : -1;
    for (const auto& [fixed, value] : cubes) {
      for (Bits bit = 1; bit <= every_bit; bit *= 2)
        terms.weight.push_back(
            (fixed & bit) == 0 ? 0 : 2 * static_cast<double>((value & bit) != 0) - 1);
      terms.bias.push_back(1 - std::popcount(fixed));
      owners.emplace_back(output, sign);
    }
    joins.bias.push_back(sign * (static_cast<double>(cubes.size()) - 1));
  }
  joins.inputs = terms.outputs = std::max<std::size_t>(owners.size(), 1);  // A constant needs none.
  terms.weight.resize(terms.outputs * terms.inputs);
  terms.bias.resize(terms.outputs);
  require_modest(joins.inputs * joins.outputs);
  joins.weight.resize(joins.inputs * joins.outputs);
  for (std::size_t unit = 0; unit < owners.size(); ++unit)
    joins.weight[owners[unit].first * joins.inputs + unit] = owners[unit].second;
  return {terms, joins};
}

}  // namespace rankstream::approximation
