// Tensors in every format, and saved CP models and operators.
#include "formats/read_tensor.h"
#include "fuzz.h"
#include "operators/low_rank.h"
#include "tensor/decompose.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  if (!formats::is_safetensors(bytes)) {
    static_cast<void>(formats::parse_tensor(formats::Bytes(bytes), {}, "fuzz"));
  } else if (bytes.find("factors") != std::string_view::npos) {
    static_cast<void>(tensor::cp_from_file(formats::parse_safetensors(bytes, "fuzz"), "fuzz"));
  } else {
    const auto op =
        operators::operator_from_file(formats::parse_safetensors(bytes, "fuzz"), "fuzz");
    static_cast<void>(op.step(op.region.layout().center));
  }
}
