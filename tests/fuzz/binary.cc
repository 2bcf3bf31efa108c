// npy and IDX, plain or compressed.
#include "fuzz.h"
#include "io/decompress.h"
#include "table/formats.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  io::Bytes file(bytes);
  io::decompress(file, "fuzz");
  walk(table::read_array(std::move(file), {}, "fuzz"));
}
