#include "model/network.h"

#include "areas.h"
#include "call.h"
#include "export/export.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "rankstream/export.h"

namespace rankstream::python {
namespace {

nb::tuple predict_rows(const Network& network, const Dataset& data, const nb::dict& given) {
  std::size_t threads = 0;
  Options(given).read("threads", threads);

  Predictions found = Call().run([&] { return predict(network, data, threads); });
  const std::size_t labelled = found.classes.size();
  return nb::make_tuple(to_array(std::move(found.values), {found.rows, found.columns}),
                        to_array(std::move(found.classes), {labelled}),
                        to_python(found.score ? model::to_json(*found.score) : io::Json()),
                        to_python(io::Json(found.warnings)));
}

nb::object export_to(const Network& held, const std::filesystem::path& path,
                     const nb::dict& keywords) {
  const Options given(keywords);
  ExportOptions options;
  RANKSTREAM_READ(given, options.lookup, options.outside);
  const Network network = exporting::as_exported(held);
  const ExportReport report = Call().run([&] { return export_network(network, path, options); });
  const features::Preprocessing& preprocessing = network.contents().preprocessing;
  return to_python(io::Json{{"inputs", features::feature_names(preprocessing)},
                            {"outputs", features::output_names(preprocessing)},
                            {"error", io::json_of(report.error)},
                            {"added_error", report.added_error},
                            {"statement", report.statement},
                            {"warnings", exporting::export_warnings(network.contents(), path)}});
}

}  // namespace

void bind_network(nb::module_& module) {
  nb::class_<Network>(module, "Network")
      .def_static("build",
                  [](const LayerArrays& layers, const std::string& precision) {
                    return Network(layers_of(layers), named<Precision>("precision", precision));
                  })
      .def_static("from_file", model::from_file)
      .def("to_file", model::to_file)
      .def("layers", [](const Network& network) { return to_python(network.layers()); })
      .def("metadata",
           [](const Network& network) {
             return to_python(network.contents().bare ? io::Json::object()
                                                      : model::describe(network.contents()));
           })
      .def_prop_ro("precision", [](const Network& network) { return name_of(network.precision()); })
      .def_prop_ro("widths",
                   [](const Network& network) {
                     std::vector<std::size_t> widths{network.layers()[0].inputs};
                     for (const Layer& layer : network.layers()) widths.push_back(layer.outputs);
                     return widths;
                   })
      .def_prop_ro("features",
                   [](const Network& network) {
                     return features::feature_names(network.contents().preprocessing);
                   })
      .def("predict", predict_rows)
      .def("export", export_to);
}

}  // namespace rankstream::python
