// Solving, probing and converting operators.
#include "areas.h"
#include "call.h"
#include "linalg/parallel.h"
#include "numerics/operators/report.h"

namespace rankstream::python {
namespace {

Operator as_operator(const Operator& op) { return op; }
Operator as_operator(const LowRankOperator& op) { return op.as_operator(); }

template <class Op>
nb::tuple solve_from(const Op& op, const Grid& start, const nb::dict& keywords) {
  const Options given(keywords);
  SolveOptions options;
  RANKSTREAM_READ(given, options.tolerance, options.max_iterations, options.anderson,
                  options.threads);
  Call call(given["progress"], options.on_progress);
  SolveReport report = call.run([&] { return solve(op, matrix_of(start), options); });
  const nb::object json = to_python(operators::to_json(report, as_operator(op)));
  return nb::make_tuple(to_array(std::move(report.solution)), json, call.history());
}

template <class Probe>
auto run_probe(const nb::dict& keywords, const Probe& probe) {
  const Options given(keywords);
  ProbeOptions options;
  RANKSTREAM_READ(given, options.points, options.seed, options.threads);
  Call call(given["progress"], options.on_progress);
  return call.run([&] { return probe(options); });
}

nb::tuple probe_averagedness(const Operator& op, const Grid& center, double radius,
                             const nb::dict& keywords) {
  const Averagedness found = run_probe(keywords, [&](const ProbeOptions& options) {
    return averagedness(op, matrix_of(center), radius, options);
  });
  return nb::make_tuple(found.holds, found.alpha, found.expansion, found.pairs,
                        to_array(found.first), to_array(found.second));
}

nb::tuple probe_distance(const Operator& a, const Operator& b, const AnyDomain& where,
                         const nb::dict& keywords) {
  const ResidualDistance found = run_probe(keywords, [&](const ProbeOptions& options) {
    return residual_distance(a, b, where.domain, options);
  });
  return nb::make_tuple(found.distance, found.points, to_array(found.at));
}

nb::tuple load_problem(const std::filesystem::path& path, std::uint64_t seed) {
  const Problem problem = Call().run([&] {
    const linalg::Threads threads(0);
    return Problem::load(path, seed);
  });
  return nb::make_tuple(problem.op, to_array(problem.start), AnyDomain{problem.domain});
}

nb::tuple convert_operator(const Operator& op, const AnyDomain& where, const nb::dict& keywords) {
  const Options given(keywords);
  ConvertOptions options;
  RANKSTREAM_READ(given, options.tolerance, options.rank, options.form, options.lipschitz,
                  options.samples, options.max_points, options.inverse_distance, options.seed,
                  options.threads);
  Call call(given["progress"], options.on_progress);
  const LowRankOperator converted = call.run([&] { return convert(op, where.domain, options); });
  return nb::make_tuple(converted, to_python(operators::full_report(converted.contents())));
}

}  // namespace

void bind_operators(nb::module_& module) {
  using nb::arg;
  nb::class_<LowRankOperator>(module, "LowRankOperator")
      .def_static("from_file", operators::open_operator, arg(), arg(), arg().none())
      .def("to_file", [](const LowRankOperator& op) { return operators::to_file(op.contents()); })
      .def("as_operator", &LowRankOperator::as_operator)
      .def("center",
           [](const LowRankOperator& op) { return to_array(op.contents().region.layout().center); })
      .def("distance_from_domain", [](const LowRankOperator& op, const Grid& point) {
        return op.distance_from_domain(matrix_of(point));
      });
  module.def("solve", solve_from<Operator>);
  module.def("solve", solve_from<LowRankOperator>);
  module.def("averagedness", probe_averagedness);
  module.def("residual_distance", probe_distance);
  module.def("load_problem", load_problem);
  module.def("convert", convert_operator);
}

}  // namespace rankstream::python
