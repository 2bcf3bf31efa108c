#include "model/network.h"

#include "areas.h"
#include "call.h"
#include "export/export.h"
#include "io/envelope.h"
#include "model/model_file.h"
#include "rankstream/export.h"

namespace rankstream::python {
namespace {

template <class Model>
nb::tuple predict_rows(const Model& model, const Dataset& data, const nb::dict& given) {
  std::size_t threads = 0;
  Options(given).read("threads", threads);

  Predictions found = Call().run([&] { return predict(model, data, threads); });
  const std::size_t labelled = found.classes.size();
  return nb::make_tuple(to_array(std::move(found.values), {found.rows, found.columns}),
                        to_array(std::move(found.classes), {labelled}),
                        to_python(found.score ? model::to_json(*found.score) : io::Json()),
                        to_python(io::Json(found.warnings)));
}

template <class Model>
nb::object export_to(const Model& model, const std::filesystem::path& path,
                     const nb::dict& keywords) {
  const Options given(keywords);
  ExportOptions options;
  RANKSTREAM_READ(given, options.lookup, options.outside, options.inputs);
  return to_python(Call().run([&] { return exporting::export_described(model, path, options); }));
}

}  // namespace

void bind_network(nb::module_& module) {
  nb::class_<Network>(module, "Network")
      .def_static("build",
                  [](const LayerArrays& layers, const std::string& precision) {
                    return Network(layers_of(layers), named<Precision>("precision", precision));
                  })
      .def_static("from_file", model::from_file)
      .def("to_file", nb::overload_cast<const Network&>(model::to_file))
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
      .def_prop_ro("outputs",
                   [](const Network& network) { return network.layers().back().outputs; })
      .def("predict", predict_rows<Network>)
      .def("export", export_to<Network>);

  nb::class_<Ensemble>(module, "Ensemble")
      .def_static("from_file", model::ensemble_from_file)
      .def("to_file", nb::overload_cast<const Ensemble&>(model::to_file))
      .def("metadata",
           [](const Ensemble& ensemble) { return to_python(model::describe(ensemble.contents())); })
      .def_prop_ro("outputs",
                   [](const Ensemble& ensemble) { return ensemble.contents().bias.size(); })
      .def("predict", predict_rows<Ensemble>)
      .def("export", export_to<Ensemble>);
}

}  // namespace rankstream::python
