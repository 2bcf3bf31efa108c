// What rankstream.torch asks the core.
#include "areas.h"
#include "nets/optim/moment_policy.h"

namespace rankstream::python {

void bind_policy(nb::module_& module) {
  namespace moments = optim::moments;
  module.def("rank_pays", moments::pays);
  module.def("rank_cap", moments::rank_cap);
  module.def("first_rank", [](const std::vector<double>& squares, double total, double tolerance) {
    return moments::first_rank(squares, total, tolerance);
  });
  module.def("next_rank", moments::next_rank);
  module.def("sketch_rank", moments::sketch_rank, nb::arg(), nb::arg(), nb::arg().none());
  module.def("has_turn", moments::has_turn);
  module.def("is_refresh", moments::is_refresh);
  module.def("is_review", moments::is_review);
  module.def("remainder_error", moments::error);
}

}  // namespace rankstream::python
