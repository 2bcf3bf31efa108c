#include "fuzz.h"
#include "numerics/approximate/logic.h"
#include "rankstream/approximate.h"

void consume(std::string_view bytes) {
  constexpr std::size_t few_inputs = 8;
  if (rankstream::approximation::parse_netlist(bytes, "fuzz").inputs > few_inputs) return;
  if (rankstream::circuit_from_netlist(bytes, {.threads = 1}).error != 0) std::abort();
}
