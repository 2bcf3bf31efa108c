#include "areas.h"
#include "call.h"
#include "export/export.h"
#include "io/envelope.h"
#include "model/model.h"
#include "model/model_file.h"
#include "model/score.h"
#include "pages/compress_page.h"
#include "pages/fit_page.h"
#include "rankstream/explain.h"
#include "rankstream/export.h"

namespace rankstream::python {
namespace {

template <class Model>
nb::tuple predict_rows(const Model& model, const Dataset& data, const nb::dict& given) {
  PredictOptions options;
  RANKSTREAM_READ(Options(given), options.threads, options.threshold);
  Predictions found = Call().run([&] { return predict(model, data, options); });
  const std::size_t labelled = found.classes.size();
  return nb::make_tuple(to_array(std::move(found.values), {found.rows, found.columns}),
                        to_array(std::move(found.classes), {labelled}),
                        to_python(found.score ? model::to_json(*found.score) : io::Json()),
                        to_python(io::Json(found.warnings)));
}

// The low ends and the high ones, or else the sets.
nb::tuple cover_rows(const Ensemble& model, const Dataset& data, const nb::dict& given) {
  PredictOptions options;
  RANKSTREAM_READ(Options(given), options.threads, options.coverage);
  Predictions found = Call().run([&] { return predict(model, data, options); });
  const auto rows = [&](auto& values) {
    const std::size_t count = values.size() / found.columns;
    return to_array(std::move(values), {count, found.columns});
  };
  return nb::make_tuple(rows(found.low), rows(found.high), rows(found.sets),
                        to_python(io::Json(found.warnings)));
}

// Each input's cells, with the texts that they stand for if it has any.
nb::list input_cells(const model::Model& model, const Dataset& data) {
  const table::Table& table = data.contents().table;
  nb::list columns;
  for (const std::size_t column : spec::match_columns(model.spec, table).inputs) {
    std::vector<double> cells(table.rows());
    for (std::size_t i = 0; i < cells.size() && column != absent; ++i)
      cells[i] = table.at(i, column);
    columns.append(nb::make_tuple(
        to_array(std::move(cells), {table.rows()}),
        to_python(column != absent ? io::Json(table.columns[column].levels) : io::Json::array())));
  }
  return columns;
}

template <class Model>
nb::tuple explain_rows(const Model& model, const Dataset& data, const nb::dict& given) {
  ExplainOptions options;
  RANKSTREAM_READ(Options(given), options.threads, options.label);
  Reasons found = Call().run([&] { return explain(model, data, options); });
  io::Json rest{
      {"columns", found.columns}, {"classes", found.classes}, {"warnings", found.warnings}};
  for (const std::vector<WordReason>& row : found.words) {
    io::Json& words = rest["words"].emplace_back(io::Json::array());
    for (const auto& [column, word, value] : row) words.push_back({column, word, value});
  }
  return nb::make_tuple(
      to_array(std::move(found.values), {found.rows, found.columns.size(), found.outputs}),
      to_array(std::move(found.base), {found.rows, found.outputs}),
      input_cells(model.contents(), data), to_python(rest));
}

// `report` is JSON. The page is a whole file, or else one element.
nb::object page_of(const Ensemble& model, const std::string& report, bool whole) {
  const io::Json json = io::Json::parse(report);
  const spec::Target& target = model.contents().spec.target;
  const bool compressed = model.contents().compressed;
  const pages::Page page =
      compressed ? pages::compress_page(json)
                 : pages::fit_page(json, {target.names, model.classes(), target.positive});
  const auto warnings = json.value("warnings", std::vector<std::string>());
  const char* title = compressed ? "rankstream.compress" : "rankstream.fit";
  return to_text(whole ? page.document(title, "", warnings) : page.element(title, "", warnings));
}

template <class Model>
nb::object export_to(const Model& model, const std::filesystem::path& path,
                     const nb::dict& keywords) {
  const Options given(keywords);
  ExportOptions options;
  RANKSTREAM_READ(given, options.lookup, options.outside, options.inputs, options.interval);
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
      .def("report",
           [](const Model& self) {
             const std::string& report = self.contents().report;
             return to_python(report.empty() ? io::Json::object() : io::Json::parse(report));
           })
      .def_prop_ro("outputs", [](const Model& self) { return self.contents().outputs(); })
      .def("predict", predict_rows<Model>)
      .def("explain", explain_rows<Model>)
      .def("export", export_to<Model>);
}

}  // namespace

void bind_network(nb::module_& module) {
  bind_model<Ensemble>(module, "Ensemble", "ensemble")
      .def_prop_ro("compressed", [](const Ensemble& self) { return self.contents().compressed; })
      .def("cover", cover_rows)
      .def("page", page_of);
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
