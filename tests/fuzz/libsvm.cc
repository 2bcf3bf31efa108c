#include "table/read_table.h"

#include "fuzz.h"

void consume(std::string_view bytes) {
  static_cast<void>(rankstream::table::is_libsvm(bytes));
  walk(rankstream::table::read_libsvm(rankstream::io::Bytes(bytes), "fuzz"));
}
