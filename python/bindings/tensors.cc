#include "areas.h"
#include "call.h"
#include "numerics/tensor/decompose.h"
#include "numerics/ulra/spectra.h"
#include "rankstream/ulra.h"

namespace rankstream::python {
namespace {

template <class Decompose>
nb::tuple run_decompose(const nb::dict& keywords, const Decompose& work) {
  const Options given(keywords);
  DecomposeOptions options;
  RANKSTREAM_READ(given, options.rank, options.tolerance, options.slice_tolerance,
                  options.objective, options.max_rank, options.missing, options.restarts,
                  options.convergence, options.max_iterations, options.seed, options.threads);
  Call call(given["progress"], options.on_progress);
  const DecomposeReport report = call.run([&] { return work(options); });
  return nb::make_tuple(tensor::to_file(report.model, tensor::lasting_report(report)),
                        to_python(io::Json{{"slice_errors", report.slice_errors},
                                           {"seconds", report.seconds},
                                           {"warnings", report.warnings}}));
}

nb::tuple decompose_tensor(const Input<double>& tensor, const nb::dict& keywords) {
  return run_decompose(keywords,
                       [&](const auto& options) { return decompose(view_of(tensor), options); });
}

nb::tuple decompose_entries(const Shape& shape, const Positions& indices, const Vector& values,
                            const nb::dict& keywords) {
  const SparseTensor tensor{shape, values_of(indices), values_of(values)};
  return run_decompose(keywords, [&](const auto& options) { return decompose(tensor, options); });
}

nb::tuple decompose_file(const std::filesystem::path& path, const nb::dict& keywords) {
  return run_decompose(keywords, [&](const auto& options) {
    return std::visit([&](const auto& x) { return decompose(x, options); }, read_any_tensor(path));
  });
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
  RANKSTREAM_READ(given, options.tolerance, options.seed, options.threads);
  Call call(given["progress"], options.on_progress);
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
  module.def("decompose_entries", decompose_entries);
  module.def("decompose_file", decompose_file);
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
