// Encodings, layout, cells, numbers and dates.
#include "formats/csv.h"

#include "formats/unicode.h"
#include "fuzz.h"

void consume(std::string_view bytes) {
  using namespace rankstream::formats;
  const Text text = decode(Bytes(bytes), {}, "fuzz");
  Request request;
  if (bytes.size() % 2 == 1) request = {.names = {"a", "b"}, .widths = {2, 3}};
  if (bytes.size() % 5 == 1) request.dialect.header = bytes.size() % 3 == 0;
  request.wishes = [&](const Table& table) {
    std::vector<Wish> wishes(table.columns.size(), {.keep_spellings = true});
    if (bytes.size() % 7 < 3) wishes[0].kind = static_cast<Kind>(bytes.size() % 7);
    return wishes;
  };
  walk(read_csv(text.bytes, request, "fuzz"));
}
