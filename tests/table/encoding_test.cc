#include <gtest/gtest.h>

#include "infer/types.h"
#include "table/read_table.h"

namespace rankstream::table {
namespace {

Table read_text(std::string_view text, Request request) {
  request.infer = infer::infer_types;
  return parse_table(io::Bytes(text), request, "t.csv");
}

TEST(Encoding, TheUsualOneIsForTextThatIsNotUnicode) {
  const Request request{.usual_encoding = "WINDOWS-1253"};
  const Table legacy = read_text("x,y\n1,\xE1\n", request);
  EXPECT_EQ(legacy.columns[1].levels[0], "α");
  EXPECT_EQ(legacy.encoding, "WINDOWS-1253");
  const Table unicode = read_text("x,y\n1,é\n", request);
  EXPECT_EQ(unicode.columns[1].levels[0], "é");
  EXPECT_EQ(unicode.encoding, "");
}

TEST(Encoding, IsRecordedWhetherGivenOrDetected) {
  EXPECT_EQ(
      read_text("x,y\n1,\xE1\n", {.dialect = {.encoding = "KOI8-R"}, .usual_encoding = "CP874"})
          .encoding,
      "KOI8-R");
  EXPECT_EQ(read_text("x,y\n1,a\n", {.dialect = {.encoding = "utf8"}}).encoding, "");
  EXPECT_EQ(read_text("x,y\n1,M\xFCnchen\n2,K\xF6ln\n", {}).encoding, "WINDOWS-1252");
}

}  // namespace
}  // namespace rankstream::table
