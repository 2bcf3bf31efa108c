// Safetensors and a model's metadata. Whatever loads must also export and predict.
#include "explain/reasons.h"
#include "export/export.h"
#include "fuzz.h"
#include "model/model_file.h"
#include "model/query.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  io::TensorFile file = io::parse_safetensors(bytes, "fuzz");
  file.altered = false;  // Else the checksum would stop every mutation.
  const std::shared_ptr<const model::Model> loaded = model::from_file(std::move(file), "fuzz");
  static_cast<void>(model::to_file(*loaded));
  static_cast<void>(exporting::to_c(*loaded, "model", ""));
  if (loaded->encoder.words.empty()) {
    const bool covers = loaded->coverage.rows > 0 && loaded->coverage.level_for(0.5) != absent;
    static_cast<void>(exporting::to_onnx(*loaded, Inputs::columns,
                                         covers ? std::optional(0.5) : std::nullopt, ""));
    if (loaded->compressed) static_cast<void>(exporting::plain_layers(*loaded));
  }
  const std::vector<float> row(loaded->spec.fields.size(), 1);
  const Dataset data({row.data(), 1, row.size()});
  static_cast<void>(model::predict(*loaded, data, {.threads = 1}));
  static_cast<void>(explaining::explain(*loaded, data, {.threads = 1}));
  static_cast<void>(model::predict(*loaded, data, {.coverage = 0.5, .threads = 1}));
}
