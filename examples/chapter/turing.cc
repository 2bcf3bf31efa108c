// A machine that runs for T steps touches at most T + 1 cells, and each cell's next state depends
// on its neighbours alone. So T steps make a circuit, and a network, of about T^2 units.
#include <rankstream/rankstream.h>

#include <iostream>
#include <string>

#include "chapter.h"

namespace {

// It adds 1 to a binary number whose lowest bit is under the head: it turns ones into zeros while
// it moves right, then writes a one and halts. "head" marks the cell that it carries into.
std::string incrementer(int bits, int steps) {
  const auto name = [](const char* kind, int step, int cell) {
    return kind + std::to_string(step) + "_" + std::to_string(cell);
  };
  std::string text;
  const auto gate = [&](const std::string& out, const char* kind, const std::string& a,
                        const std::string& b) {
    text.append(out).append(" = ").append(kind).append("(").append(a).append(", ").append(b).append(
        ")\n");
  };
  for (int cell = 0; cell < bits; ++cell) {
    text.append("INPUT(")
        .append(name("tape", 0, cell))
        .append(")\nOUTPUT(")
        .append(name("tape", steps, cell))
        .append(")\n");
  }
  gate("never", "XOR", "tape0_0", "tape0_0");
  gate("head0_0", "NOR", "never", "never");
  for (int step = 0; step < steps; ++step) {
    for (int cell = 0; cell < bits; ++cell) {
      const std::string head = cell == 0 && step > 0 ? "never" : name("head", step, cell);
      if (step == 0 && cell > 0) gate(head, "AND", "never", "never");
      gate(name("tape", step + 1, cell), "XOR", name("tape", step, cell), head);
      gate(name("head", step + 1, cell + 1), "AND", name("tape", step, cell), head);
    }
  }
  return text;
}

}  // namespace

void unroll_turing_machine() {
  std::cout << "steps,units,checked,wrong_sums\n";
  for (const std::size_t steps : {2, 4, 8, 16}) {
    const auto report = rankstream::circuit_from_netlist(
        incrementer(static_cast<int>(steps), static_cast<int>(steps)));
    // `circuit` compares the network with the netlist. This compares it with arithmetic.
    const std::size_t count = std::size_t{1} << steps;
    std::vector<float> tapes(count * steps);
    for (std::size_t k = 0; k < tapes.size(); ++k)
      tapes[k] = static_cast<float>(k / steps >> k % steps & 1U);
    const auto ends =
        predict(report.network, rankstream::Dataset({tapes.data(), count, steps})).values;
    std::size_t wrong = 0;
    for (std::size_t k = 0; k < ends.size(); ++k)
      wrong += ends[k] == tapes[(k + steps) % tapes.size()] ? 0 : 1;
    std::cout << steps << ',' << report.units << ',' << report.checked_points << ',' << wrong
              << '\n';
  }
}
