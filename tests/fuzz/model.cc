// Safetensors and a model's metadata. Whatever loads must also export and predict.
#include "export/export.h"
#include "fuzz.h"
#include "model/model_file.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  io::TensorFile file = io::parse_safetensors(bytes, "fuzz");
  file.altered = false;  // Else the checksum would stop every mutation.
  if (model::holds_ensemble(file, "fuzz")) {
    const Ensemble ensemble = model::ensemble_from_file(std::move(file), "fuzz");
    static_cast<void>(model::to_file(ensemble));
    static_cast<void>(exporting::to_onnx(ensemble.contents(), Inputs::columns));
    const std::vector<float> row(ensemble.contents().spec.fields.size(), 1);
    static_cast<void>(predict(ensemble, Dataset({row.data(), 1, row.size()}), 1));
    return;
  }
  const Network loaded = model::from_file(std::move(file), "fuzz");
  static_cast<void>(model::to_file(loaded));
  static_cast<void>(exporting::to_c(loaded.contents(), "model"));
  static_cast<void>(exporting::to_onnx(loaded.contents(), Inputs::columns, {}));
  const std::vector<float> row(loaded.contents().preprocessing.spec.fields.size(), 1);
  static_cast<void>(predict(loaded, Dataset({row.data(), 1, row.size()}), 1));
}
