#include "fuzz.h"
#include "table/formats.h"

void consume(std::string_view bytes) {
  using namespace rankstream::table;
  static_cast<void>(is_libsvm(bytes));
  Request request;
  if (bytes.size() % 3 < 2) request.dialect.index_base = bytes.size() % 3;
  if (bytes.size() % 5 == 1) request.target_names = {"1", "2"};
  const Table table = read_libsvm(rankstream::io::Bytes(bytes), request, "fuzz");
  walk(table);
  if (table.labels) walk(*table.labels);
}
