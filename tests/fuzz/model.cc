// Safetensors and a network's metadata. Whatever loads must also export and predict.
#include "export/export.h"
#include "fuzz.h"
#include "model/model_file.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  const Network loaded = model::from_file(io::parse_safetensors(bytes, "fuzz"), "fuzz");
  static_cast<void>(model::to_file(loaded));
  static_cast<void>(exporting::to_c(loaded.contents(), "model"));
  static_cast<void>(exporting::to_onnx(loaded.contents()));
  const std::vector<float> row(loaded.contents().preprocessing.schema.fields.size(), 1);
  static_cast<void>(predict(loaded, Dataset({row.data(), 1, row.size()}), 1));
}
