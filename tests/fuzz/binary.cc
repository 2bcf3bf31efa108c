// npy and IDX, plain or gzipped.
#include "fuzz.h"
#include "io/gzip.h"
#include "io/idx.h"
#include "io/npy.h"

void consume(std::string_view bytes) {
  using namespace rankstream::io;
  using namespace rankstream::table;
  Bytes file = is_gzip(bytes) ? gunzip(Bytes(bytes), "fuzz") : Bytes(bytes);
  const auto read = is_npy(file.view()) ? read_npy : read_idx;
  walk(read(std::move(file), "fuzz"));
}
