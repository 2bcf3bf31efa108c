// Whatever parses must also have enclosures that agree: that of a point lies in that of its box.
#include "fuzz.h"
#include "numerics/approximate/formula_function.h"

void consume(std::string_view bytes) {
  using namespace rankstream::approximation;
  if (bytes.starts_with("x=")) static_cast<void>(parse_domain(bytes));
  const std::vector<rankstream::Variable> domain{{"x", -1, 2}};
  FormulaFunction formula(parse_formula(bytes, domain), domain);
  formula.remove_singularity({1, {0}});
  for (const Interval side : {Interval(-1, 2), Interval(0, 0.25), Interval(1.3, 1.4)}) {
    const Cell cell{1, {side}};
    const Interval box = formula.enclose(cell, 2).value;
    const Interval point = formula.enclose(cell.middle(), 1).value;
    if (point.lo > box.hi || point.hi < box.lo) std::abort();
  }
}
