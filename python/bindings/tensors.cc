#include "areas.h"
#include "call.h"
#include "rankstream/ulra.h"
#include "tensor/decompose.h"
#include "ulra/spectra.h"

namespace rankstream::python {
namespace {

nb::tuple decompose_tensor(const Input<double>& tensor, const nb::dict& keywords) {
  const Options given(keywords);
  DecomposeOptions options;
  given.read("rank", options.rank);
  given.read("tolerance", options.tolerance);
  given.read("slice_tolerance", options.slice_tolerance);
  given.read("objective", options.objective);
  given.read("max_rank", options.max_rank);
  given.read("missing", options.missing);
  given.read("restarts", options.restarts);
  given.read("convergence", options.convergence);
  given.read("max_iterations", options.max_iterations);
  given.read_run(options);
  Call call(given["progress"]);
  options.on_progress = call.callback();
  const DecomposeReport report = call.run([&] { return decompose(view_of(tensor), options); });
  return nb::make_tuple(tensor::to_file(report.model, tensor::lasting_report(report)),
                        to_python(io::Json{{"slice_errors", report.slice_errors},
                                           {"seconds", report.seconds},
                                           {"warnings", report.warnings}}));
}

nb::object read_tensor_file(const std::filesystem::path& path, const std::string& name,
                            bool unlisted_missing) {
  Tensor tensor = Call().run([&] { return read_tensor(path, {name, unlisted_missing}); });
  return to_array(std::move(tensor.values), tensor.shape);
}

template <class Test>
nb::object run_ulra(const nb::dict& keywords, const Test& test) {
  const Options given(keywords);
  UlraOptions options;
  given.read("tolerance", options.tolerance);
  given.read_run(options);
  Call call(given["progress"]);
  options.on_progress = call.callback();
  return to_python(streamability::to_json(call.run([&] { return test(options); })));
}

void bind_ulra(nb::module_& module) {
  module.def(
      "ulra_of_stack",
      [](const Input<double>& residuals, const std::optional<Input<double>>& points,
         const nb::dict& keywords) {
        return run_ulra(keywords, [&](const UlraOptions& options) {
          return ulra(view_of(residuals), options,
                      points ? std::optional(view_of(*points)) : std::nullopt);
        });
      },
      nb::arg().noconvert(), nb::arg().noconvert().none(), nb::arg());
  module.def(
      "ulra_of_operator", [](const Operator& op, const AnyDomain& where, const nb::dict& keywords) {
        return run_ulra(
            keywords, [&](const UlraOptions& options) { return ulra(op, where.domain, options); });
      });
  module.def("ulra_of_data", [](const Dataset& data, const nb::dict& training,
                                const nb::dict& keywords) {
    const TrainOptions run = train_options(Options(training));
    return run_ulra(keywords, [&](const UlraOptions& options) { return ulra(data, run, options); });
  });
}

}  // namespace

void bind_tensors(nb::module_& module) {
  module.def("decompose", decompose_tensor, nb::arg().noconvert(), nb::arg());
  module.def("read_tensor", read_tensor_file);
  nb::class_<CpModel>(module, "CpModel")
      .def_static("from_file", tensor::cp_from_file)
      .def("weights", [](const CpModel& model) { return to_array(model.weights, {model.rank()}); })
      .def("factors",
           [](const CpModel& model) {
             nb::list factors;
             for (const Matrix& factor : model.factors) factors.append(to_array(factor));
             return factors;
           })
      .def("full", [](const CpModel& model) {
        Tensor whole = Call().run([&] { return model.full(); });
        return to_array(std::move(whole.values), whole.shape);
      });
  bind_ulra(module);
}

}  // namespace rankstream::python
