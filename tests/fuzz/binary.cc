// npy and IDX, plain or compressed.
#include "fuzz.h"
#include "io/decompress.h"
#include "io/idx.h"
#include "io/npy.h"
#include "table/stored_cells.h"

void consume(std::string_view bytes) {
  using namespace rankstream;
  io::Bytes file(bytes);
  io::decompress(file, "fuzz");
  const auto layout =
      (io::is_npy(file.view()) ? io::npy_layout : io::idx_layout)(file.head(), "fuzz");
  walk(table::unpack_table(std::move(file), layout, "fuzz"));
}
