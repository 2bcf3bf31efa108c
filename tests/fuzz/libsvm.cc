#include "formats/libsvm.h"

#include "fuzz.h"

void consume(std::string_view bytes) {
  static_cast<void>(rankstream::formats::is_libsvm(bytes));
  walk(rankstream::formats::read_libsvm(rankstream::formats::Bytes(bytes), "fuzz"));
}
