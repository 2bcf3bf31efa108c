#include "areas.h"
#include "call.h"
#include "infer/types.h"
#include "numerics/approximate/circuit.h"
#include "numerics/approximate/formula.h"
#include "numerics/approximate/profile.h"
#include "numerics/approximate/report.h"
#include "table/numeric_table.h"
#include "table/read_table.h"

namespace rankstream::python {
namespace {

using Ranges = std::vector<std::tuple<std::string, double, double>>;

std::vector<Variable> variables_of(const Ranges& ranges) {
  std::vector<Variable> domain;
  for (const auto& [name, lower, upper] : ranges) domain.push_back({name, lower, upper});
  return domain;
}

// `build` takes the options. A network that it makes has a domain of its own.
template <class Build>
nb::tuple judge(const nb::dict& keywords, const Build& build,
                const std::optional<std::vector<Variable>>& domain = {}) {
  const Options given(keywords);
  ApproximateOptions options;
  Claim& claim = options.claim;
  RANKSTREAM_READ(given, claim.tolerance, claim.norm, claim.relative, claim.side, claim.precision,
                  claim.lipschitz, claim.loss_lipschitz, claim.max_boxes, claim.seed, claim.threads,
                  options.method, options.pieces, options.activation, options.max_units);
  Call call(given["progress"], claim.on_progress);
  const ApproximateReport report = call.run([&] { return build(options); });
  io::Json json = approximation::to_json(report, claim, domain.value_or(report.network.domain()));
  json.update({{"error", report.error}, {"seconds", report.seconds}});
  return nb::make_tuple(report.network, to_python(json));
}

nb::tuple approximate_callable(const nb::object& function, const Ranges& ranges,
                               const nb::dict& keywords) {
  const Function called = [&](std::span<const double> point) {
    const Locked locked;
    return nb::cast<double>(call_back(function, std::vector(point.begin(), point.end())));
  };
  return judge(keywords, [&](const ApproximateOptions& options) {
    return approximate(called, variables_of(ranges), options);
  });
}

nb::object formula_values(const std::string& formula, const Ranges& ranges, const Grid& points) {
  const std::vector<double> values =
      approximation::values_of(formula, variables_of(ranges), matrix_of(points));
  return to_array(values, {values.size()});
}

nb::tuple read_points(const std::filesystem::path& path) {
  const table::Table table =
      Call().run([&] { return table::read_table(path, infer::open_request()); });
  table::NumericTable points = table::numbers_of(table, false);
  return nb::make_tuple(to_array(std::move(points.numbers)), points.names,
                        to_python(io::Json(table.warnings)));
}

nb::tuple separate_points(const Grid& a, const Grid& b, const nb::dict& keywords) {
  const Options given(keywords);
  SeparateOptions options;
  RANKSTREAM_READ(given, options.margin, options.names, options.seed, options.threads);
  Call call(given["progress"], options.on_progress);
  const SeparateReport found =
      call.run([&] { return separate(matrix_of(a), matrix_of(b), options); });
  return nb::make_tuple(found.network, found.seconds);
}

template <class Source, CircuitReport (*Build)(Source, const CircuitOptions&)>
nb::tuple build_circuit(Source source, const nb::dict& keywords) {
  const Options given(keywords);
  CircuitOptions options;
  RANKSTREAM_READ(given, options.outputs, options.seed, options.threads);
  given.read("signed", options.signed_values);
  Call call(given["progress"], options.on_progress);
  const CircuitReport report = call.run([&] { return Build(source, options); });
  return nb::make_tuple(report.network, report.seconds);
}

}  // namespace

void bind_approximation(nb::module_& module) {
  module.def("parse_domain", [](const std::string& text) {
    Ranges ranges;
    for (const auto& [name, lower, upper] : approximation::parse_domain(text))
      ranges.emplace_back(name, lower, upper);
    return ranges;
  });
  module.def("formula_values", formula_values);
  module.def("approximate_formula",
             [](const std::string& formula, const Ranges& ranges, const nb::dict& keywords) {
               return judge(keywords, [&](const ApproximateOptions& options) {
                 return approximate(formula, variables_of(ranges), options);
               });
             });
  module.def("approximate_callable", approximate_callable);
  module.def("approximate_table", [](const Dataset& table, const nb::dict& keywords) {
    return judge(keywords,
                 [&](const ApproximateOptions& options) { return approximate(table, options); });
  });
  module.def("verify", [](const Network& network, const std::string& formula, const Ranges& ranges,
                          const nb::dict& keywords) {
    const std::vector<Variable> domain = variables_of(ranges);
    return judge(
        keywords,
        [&](const ApproximateOptions& options) {
          return verify(network, formula, domain, options.claim);
        },
        domain);
  });
  module.def("read_points", read_points);
  module.def("separate", separate_points);
  module.def("circuit_of_file", build_circuit<const std::filesystem::path&, circuit>);
  module.def("circuit_of_netlist", build_circuit<std::string_view, circuit_from_netlist>);
  module.def("circuit_of_table", build_circuit<const table::Table&, approximation::from_table>);
}

}  // namespace rankstream::python
