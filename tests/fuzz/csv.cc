// Encodings, layout, cells, numbers and dates.
#include "table/formats.h"

#include "fuzz.h"
#include "infer/types.h"
#include "io/unicode.h"

void consume(std::string_view bytes) {
  using namespace rankstream::io;
  using namespace rankstream::table;
  const Text text = decode(Bytes(bytes), {}, "fuzz");
  Request request;
  if (bytes.size() % 2 == 1) request = {.names = {"a", "b"}, .widths = {2, 3}};
  request.answered = bytes.size() % 4 == 1;
  if (bytes.size() % 5 == 1) request.dialect.header = bytes.size() % 3 == 0;
  if (bytes.size() % 4 != 1) request.infer = rankstream::infer::infer_types;
  request.rules = [&](const Table& table) {
    std::vector<ColumnRule> rules(table.columns.size(), {.target = bytes.size() % 3 == 0});
    if (bytes.size() % 7 < 3) rules[0].kind = static_cast<Kind>(bytes.size() % 7);
    if (bytes.size() % 11 < 3)
      rules[0].reading =
          Reading{.decimal = ',', .zone = {{{0, 0.125}}}, .unit = "km", .sizes = {1, 90}};
    return rules;
  };
  walk(read_csv(text.bytes, request, "fuzz"));
}
