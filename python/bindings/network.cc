#include "areas.h"
#include "call.h"
#include "export/export.h"
#include "io/envelope.h"
#include "model/model.h"
#include "model/model_file.h"
#include "model/score.h"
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
  return to_python(
      Call().run([&] { return exporting::export_described(model.contents(), path, options); }));
}

template <class Model>
nb::class_<Model> bind_model(nb::module_& module, const char* name, const char* kind) {
  return nb::class_<Model>(module, name)
      .def_static("from_file",
                  [kind](io::TensorFile file, const std::string& source) {
                    return Model(model::from_file(std::move(file), source, kind));
                  })
      .def("to_file", [](const Model& self) { return model::to_file(self.contents()); })
      .def("metadata",
           [](const Model& self) {
             return to_python(self.contents().bare ? io::Json::object()
                                                   : model::describe(self.contents()));
           })
      .def_prop_ro("outputs", [](const Model& self) { return self.contents().outputs(); })
      .def("predict", predict_rows<Model>)
      .def("export", export_to<Model>);
}

}  // namespace

void bind_network(nb::module_& module) {
  bind_model<Ensemble>(module, "Ensemble", "ensemble");
  bind_model<Network>(module, "Network", "network")
      .def_static("build",
                  [](const LayerArrays& layers, const std::string& precision) {
                    return Network(layers_of(layers), named<Precision>("precision", precision));
                  })
      .def("layers", [](const Network& network) { return to_python(network.layers()); })
      .def_prop_ro("precision", [](const Network& network) { return name_of(network.precision()); })
      .def_prop_ro("widths",
                   [](const Network& network) {
                     std::vector<std::size_t> widths{network.layers()[0].inputs};
                     for (const Layer& layer : network.layers()) widths.push_back(layer.outputs);
                     return widths;
                   })
      .def_prop_ro("features",
                   [](const Network& network) { return network.contents().feature_names(); });
}

}  // namespace rankstream::python
