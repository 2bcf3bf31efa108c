// Encodings, layout, cells, numbers and dates.
#include "table/formats.h"

#include "fuzz.h"
#include "io/unicode.h"

void consume(std::string_view bytes) {
  using namespace rankstream::io;
  using namespace rankstream::table;
  const Text text = decode(Bytes(bytes), {}, "fuzz");
  Request request;
  if (bytes.size() % 2 == 1) request = {.names = {"a", "b"}, .widths = {2, 3}};
  request.answered = bytes.size() % 4 == 1;
  if (bytes.size() % 5 == 1) request.dialect.header = bytes.size() % 3 == 0;
  request.hints = [&](const Table& table) {
    std::vector<ColumnHint> hints(table.columns.size(), {.keep_spellings = bytes.size() % 3 == 0});
    if (bytes.size() % 7 < 3) hints[0].kind = static_cast<Kind>(bytes.size() % 7);
    return hints;
  };
  walk(read_csv(text.bytes, request, "fuzz"));
}
