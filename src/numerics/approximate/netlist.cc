#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/text.h"
#include "io/unicode.h"
#include "numerics/approximate/logic.h"

namespace rankstream::approximation {
namespace {

class NetlistReader {
 public:
  explicit NetlistReader(std::string_view source) : source_(source) {}

  Netlist read(std::string_view text) && {
    for (std::size_t line = 1; !text.empty(); ++line) {
      if (const std::string_view statement = take_uncommented(text); !statement.empty())
        read_statement(statement, line);
    }
    if (netlist_.inputs == 0 || outputs_.empty())
      refuse("{}: needs an INPUT(name) and an OUTPUT(name) at least. Add them.", source_);
    for (const auto& [name, line] : outputs_) netlist_.outputs.push_back(place(name, line));
    return std::move(netlist_);
  }

 private:
  struct Definition {
    LogicGate gate;
    std::size_t line = 0;
    std::vector<std::string_view> operands = {};
    std::optional<std::size_t> index = {};
    bool entered = false;
  };

  [[noreturn]] void fail(std::size_t line, std::string_view cause) const {
    refuse("{}, line {}: {}.", source_, line, cause);
  }

  void read_statement(std::string_view text, std::size_t line) {
    const std::size_t equals = text.find('=');
    const std::string_view call = equals == std::string_view::npos ? text : text.substr(equals + 1);
    const std::size_t open = call.find('(');
    if (open == std::string_view::npos || !call.ends_with(')'))
      fail(line, "write INPUT(a), OUTPUT(a) or a gate such as c = NAND(a, b)");
    const std::string word = io::fold(call.substr(0, open));
    Definition made{.line = line};
    for (std::size_t start = open + 1; start < call.size();
         start = std::min(call.find(',', start), call.size() - 1) + 1) {
      made.operands.push_back(
          trim(call.substr(start, std::min(call.find(',', start), call.size() - 1) - start)));
      if (made.operands.back().empty()) fail(line, "a signal's name is missing");
    }
    const bool port = equals == std::string_view::npos;
    if (port && ((word != "input" && word != "output") || made.operands.size() != 1))
      fail(line, "write INPUT(a), OUTPUT(a) or a gate such as c = NAND(a, b)");
    if (port && word == "output") {
      outputs_.emplace_back(made.operands[0], line);
      return;
    }
    const std::string_view name = port ? made.operands[0] : trim(text.substr(0, equals));
    made.gate = port ? LogicGate{} : gate_named(word, made.operands.size(), line);
    made.gate.name = name;
    if (port) {
      made.index = netlist_.inputs++;
      netlist_.gates.push_back(made.gate);
    }
    if (!definitions_.emplace(name, std::move(made)).second)
      fail(line, in_quotes(name) + " is defined twice. Rename one");
  }

  [[nodiscard]] LogicGate gate_named(const std::string& word, std::size_t operands,
                                     std::size_t line) const {
    if (word == "not" || word == "buf" || word == "buff") {
      if (operands != 1) fail(line, "NOT and BUF take one signal");
      return {.kind = GateKind::all, .inverted = word == "not"};
    }
    if (word == "and" || word == "nand") return {.kind = GateKind::all, .inverted = word == "nand"};
    if (word == "or" || word == "nor") return {.kind = GateKind::any, .inverted = word == "nor"};
    if (word == "xor" || word == "xnor")
      return {.kind = GateKind::parity, .inverted = word == "xnor"};
    if (word == "dff")
      fail(line,
           "a flip-flop has state, and a network has none. Make its output an INPUT and its input "
           "an OUTPUT");
    fail(line,
         in_quotes(word) + " is not a gate. They are AND, NAND, OR, NOR, XOR, XNOR, NOT and BUF");
  }

  Definition& find(std::string_view name, std::size_t line) {
    const auto found = definitions_.find(name);
    if (found == definitions_.end())
      fail(line, in_quotes(name) + " is never defined. Add its gate or its INPUT");
    return found->second;
  }

  // Depth first with a stack of its own, for a chain of gates may be longer than the call stack.
  std::size_t place(std::string_view name, std::size_t line) {
    std::vector<Definition*> path{&find(name, line)};
    while (!path.empty()) {
      Definition& top = *path.back();
      top.entered = true;
      if (!top.index && top.gate.inputs.size() == top.operands.size()) {
        top.index = netlist_.gates.size();
        netlist_.gates.push_back(top.gate);
      }
      if (top.index) {
        path.pop_back();
        continue;
      }
      Definition& next = find(top.operands[top.gate.inputs.size()], top.line);
      if (next.index) {
        top.gate.inputs.push_back(*next.index);
      } else {
        if (next.entered)
          fail(top.line, in_quotes(next.gate.name) + " depends on itself. Break the loop");
        path.push_back(&next);
      }
    }
    return *find(name, line).index;
  }

  std::string_view source_;
  Netlist netlist_;
  std::map<std::string_view, Definition> definitions_;
  std::vector<std::pair<std::string_view, std::size_t>> outputs_;
};

}  // namespace

void require_modest(std::size_t weights) {
  constexpr std::size_t most = 100'000'000;
  if (weights > most)
    refuse("The network would have over {} weights. Split the function into smaller ones.", most);
}

std::vector<Cases> Netlist::simulate(std::vector<Cases> values) const {
  for (const LogicGate& gate : std::span(gates).subspan(inputs)) {
    Cases value = gate.kind == GateKind::all ? ~Cases{0} : 0;
    for (const std::size_t input : gate.inputs) {
      if (gate.kind == GateKind::all) value &= values[input];
      if (gate.kind == GateKind::any) value |= values[input];
      if (gate.kind == GateKind::parity) value ^= values[input];
    }
    values.push_back(gate.inverted ? ~value : value);
  }
  std::vector<Cases> results(outputs.size());
  std::ranges::transform(outputs, results.begin(),
                         [&](std::size_t output) { return values[output]; });
  return results;
}

bool is_netlist(std::string_view text) {
  std::string_view first;
  while (first.empty() && !text.empty()) first = take_uncommented(text);
  const std::string word = io::fold(first.substr(0, first.find('(')));
  return first.ends_with(')') &&
         (word == "input" || word == "output" || word.find('=') != std::string::npos);
}

Netlist parse_netlist(std::string_view text, std::string_view source) {
  return NetlistReader(source).read(text);
}

}  // namespace rankstream::approximation
