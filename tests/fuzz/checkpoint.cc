#include "nets/train/checkpoint.h"

#include "fuzz.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  const training::Checkpoint checkpoint(io::parse_safetensors(bytes, "fuzz"), "fuzz");
  static_cast<void>(checkpoint.parts(1));
}
