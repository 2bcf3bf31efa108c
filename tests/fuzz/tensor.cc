// Tensors in every format, and saved CP models and operators.
#include "fuzz.h"
#include "io/read_tensor.h"
#include "numerics/operators/low_rank.h"
#include "numerics/tensor/decompose.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  if (!io::is_safetensors(bytes)) {
    static_cast<void>(io::parse_tensor(io::Bytes(bytes), {}, "fuzz"));
  } else if (bytes.find("factors") != std::string_view::npos) {
    static_cast<void>(tensor::cp_from_file(io::parse_safetensors(bytes, "fuzz"), "fuzz"));
  } else {
    const auto op = operators::operator_from_file(io::parse_safetensors(bytes, "fuzz"), "fuzz");
    static_cast<void>(op.step(op.region.layout().center));
  }
}
