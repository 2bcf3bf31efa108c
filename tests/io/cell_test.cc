#include "io/csv_writer.h"
#include "io/date.h"
#include "io/number.h"
#include "io/unicode.h"
#include "support/support.h"

namespace rankstream::io {
namespace {

TEST(Number, IsReadAsPeopleWriteIt) {
  const std::vector<std::tuple<std::string, char, double>> cases{{"12", '.', 12},
                                                                 {"+1", '.', 1},
                                                                 {"-.5", '.', -0.5},
                                                                 {"1.5E+03", '.', 1500},
                                                                 {"1,5e-1", ',', 0.15},
                                                                 {"1,234.5", '.', 1234.5},
                                                                 {"1.234.567,8", ',', 1234567.8},
                                                                 {"1\u00A0234,5", ',', 1234.5},
                                                                 {"1'234.5", '.', 1234.5},
                                                                 {"12,34,567", '.', 1234567},
                                                                 {"−3", '.', -3},
                                                                 {"(1,200.00)", '.', -1200},
                                                                 {"7-", '.', -7},
                                                                 {"-$4.20", '.', -4.2},
                                                                 {"4,20 €", ',', 4.2},
                                                                 {"12.3%", '.', 0.123},
                                                                 {"1,234", ',', 1.234},
                                                                 {"1,234", '.', 1234}};
  for (const auto& [text, decimal, value] : cases)
    EXPECT_EQ(parse_number(text, decimal), value) << text;
}

TEST(Number, IsNotGuessedFromOtherText) {
  for (const char* text : {"", "-", "1,5", "0,123", "1,2345", "1234,567", "1.2.3", "12kg", "1 2",
                           "--1", "+-1", "0x1F", "1e", "nan", "5-7", "$", "1,,234", "-5-"}) {
    EXPECT_EQ(parse_number(text, '.'), std::nullopt) << text;
  }
}

TEST(Date, IsCountedInDaysSince1970) {
  constexpr double day = 19753;  // 31 January 2024: 54 years, 13 leap days and 30 days.
  for (const char* text :
       {"2024-01-31", "2024/1/31", "31.01.2024", "31/01/2024", "31-1-24", "31 Jan 2024",
        "31-JAN-24", "January 31, 2024", "2024-01-31T00:00:00Z", "2024-01-31 02:00+02:00",
        "2024-01-31 05:30+530", "2024-01-30 19:00:00 -0500", "31/01/2024 12:00 AM"}) {
    EXPECT_EQ(parse_date(text, DateOrder::day_first), day) << text;
  }
  EXPECT_EQ(parse_date("1/31/2024 6:00 PM", DateOrder::month_first), day + 0.75);
  for (const char* text : {"Wednesday, January 31, 2024", "31Jan2024", "2024-01-31 01:00:00 CET"}) {
    EXPECT_EQ(parse_date(text, DateOrder::day_first), day) << text;
  }
  for (const char* text : {"Weds 31 Jan 2024", "31 Janitor 2024", "31-01/2024", "Jan 24", "12:60"})
    EXPECT_EQ(parse_date(text, DateOrder::day_first), std::nullopt) << text;
  EXPECT_EQ(parse_date("1 Sept 69", DateOrder::day_first), -122);
  EXPECT_EQ(parse_date("24.01.31", DateOrder::year_first), day);
  EXPECT_EQ(parse_date("36:00:13.5", DateOrder::day_first), 1.5 + 13.5 / 86400);
  EXPECT_EQ(parse_date("Feb-24", DateOrder::day_first), day + 1);
  EXPECT_EQ(parse_date("2024-02", DateOrder::day_first), day + 1);
  EXPECT_EQ(parse_date("06:00", DateOrder::day_first), 0.25);
  for (const char* text :
       {"2023-02-29", "1/31/2024", "1.2.10", "10-20", "May", "2024-01-31 25:00", "1 2 2024"}) {
    EXPECT_EQ(parse_date(text, DateOrder::day_first), std::nullopt) << text;
  }
}

TEST(Fold, IgnoresCaseSpacesAndHowAccentsAreStored) {
  EXPECT_EQ(fold(" RE\u0301GLÉ\u00A0"), "réglé");
  EXPECT_EQ(fold("ПРИВЕТ"), "привет");
  EXPECT_NE(fold("regle"), fold("réglé"));
}

TEST(CsvCell, KeepsTextFromBecomingAFormula) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"cat", "cat"},       {"-1", "-1"},
      {"+2.5", "+2.5"},     {"=1+1", "'=1+1"},
      {"@sum", "'@sum"},    {"-2+3", "'-2+3"},
      {"-A1", "'-A1"},      {"a,b", "\"a,b\""},
      {"x;=1", "\"x;=1\""}, {"=\"a\"", R"("'=""a""")"}};
  for (const auto& [text, cell] : cases) EXPECT_EQ(csv_cell(text), cell);
  for (const std::string text : {"=A1", " =1", "+SUM(A1)", "-(1)", "-$A$1", "--2*3", "-1e3+B2",
                                 "-5% + 1", "+a+b", "-1 x|y!z", "+1 ABS (2)", "-é(1)", "\t1"})
    EXPECT_THAT(csv_cell(text), testing::HasSubstr("'" + text));
}

TEST(CsvCell, LeavesSignsQuantitiesAndWordsAlone) {
  for (const char* text :
       {"",          "+",      "-",      "=",        "--",   "+++",  "+/-",  "=>",
        "-5%",       "+1 km",  "-3 m/s", "-1e-3",    "-.5",  "-$20", "-€5",  "+/-2",
        "-10 to -5", "+05:30", "+65+",   "-1 (low)", "-4°C", "+ve",  "-inf", "- none"})
    EXPECT_EQ(csv_cell(text), text);
}

}  // namespace
}  // namespace rankstream::io
