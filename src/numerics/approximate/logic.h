#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/monitor.h"
#include "rankstream/network.h"
#include "table/table.h"

/// Boolean functions as layers of threshold units, on values of -1 for false and 1 for true.
namespace rankstream::approximation {

/// 64 cases at once, one in each bit.
using Cases = std::uint64_t;

enum class GateKind { input, all, any, parity };

/// NOT and BUF are gates of one input.
struct LogicGate {
  std::string name = {};
  GateKind kind = GateKind::input;
  bool inverted = false;
  std::vector<std::size_t> inputs = {};  ///< Earlier gates.
};

struct Netlist {
  std::vector<LogicGate> gates =
      {};  ///< The inputs come first. Gates that no output needs are gone.
  std::size_t inputs = 0;
  std::vector<std::size_t> outputs = {};

  [[nodiscard]] std::vector<Cases> simulate(std::vector<Cases> values) const;
};

[[nodiscard]] bool is_netlist(std::string_view text);
[[nodiscard]] Netlist parse_netlist(std::string_view text, std::string_view source);
/// It also counts the units that only pass a signal on.
[[nodiscard]] std::vector<Layer> netlist_layers(const Netlist& netlist, std::size_t& pass_through);

/// Bit j of a row is its column j. Inputs that are not listed may have any output.
struct TruthTable {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  bool signed_values = false;
  std::vector<std::uint64_t> rows = {};
};

[[nodiscard]] TruthTable to_truth_table(const table::Table& table, std::size_t outputs);
/// A unit for each of a few conjunctions that cover an output's rarer value, and one that joins
/// them.
[[nodiscard]] std::vector<Layer> truth_table_layers(const TruthTable& table, Monitor& monitor);

/// Refuses layers with more weights than is sensible to hold densely.
void require_modest(std::size_t weights);

}  // namespace rankstream::approximation
