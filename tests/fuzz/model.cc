// Safetensors and a network's metadata. Whatever loads must also export and predict.
#include "fuzz.h"
#include "network/export.h"
#include "network/model_file.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  const Network loaded = network::from_file(formats::parse_safetensors(bytes, "fuzz"), "fuzz");
  static_cast<void>(network::to_file(loaded));
  static_cast<void>(network::to_c(loaded.contents(), "model"));
  static_cast<void>(network::to_onnx(loaded.contents()));
  const std::vector<float> row(loaded.contents().preprocessing.schema.fields.size(), 1);
  static_cast<void>(predict(loaded, Dataset({row.data(), 1, row.size()}), 1));
}
