// npy and IDX, plain or gzipped.
#include "formats/gzip.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "fuzz.h"

void consume(std::string_view bytes) {
  using namespace rankstream::formats;
  Bytes file = is_gzip(bytes) ? gunzip(Bytes(bytes), "fuzz") : Bytes(bytes);
  const auto read = is_npy(file.view()) ? read_npy : read_idx;
  walk(read(std::move(file), "fuzz"));
}
