#include "fuzz.h"
#include "table/formats.h"

void consume(std::string_view bytes) {
  using namespace rankstream::table;
  static_cast<void>(is_arff(bytes));
  walk(read_arff(rankstream::io::Bytes(bytes), {}, "fuzz"));
}
