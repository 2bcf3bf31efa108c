#include "support/tables.h"

namespace rankstream::table {
namespace {

using namespace std::string_literals;
using test::Grid;
using test::grid_of;
using test::parse;
using test::problem_with;
using testing::AllOf;
using testing::HasSubstr;

TEST(Csv, ReadsUntidyFilesAsTheirCleanTwin) {
  const Grid clean{
      {"size", "cost", "kind"}, {"1.5", "1200", "é, b"}, {"-2", "30.25", "c"}, {"4", "5", "c"}};
  const std::string body = "1.5,1200,\"é, b\"\n-2,30.25,c\n4,5,c\n";
  const std::string header = "size,cost,kind\n";
  const std::vector<std::string> files{
      header + body,
      "\xEF\xBB\xBF" + header + body + "\n\n,,\n  \n",
      "size,cost,kind\r1.5,1200,\"é, b\"\r-2,30.25,c\r4,5,c"s,
      "size\tcost\tkind\n1.5\t1200\té, b\n-2\t30.25\tc\n4\t5\tc\n"s,
      "Stock;;\r\n;;\r\nsize;cost;kind\r\n1,5;1.200;\xE9, b\r\n-2;30,25;c\r\n;;\r\n4;5;c\r\n"s,
      "sep=|\nsize|cost|kind|\n1.5|1,200|é, b|\n(2)|30.25|c|\n4|5|c|\n"s,
      "size, cost, kind\n1.5, 1200, \"é, b\"\n-2, 30.25, c\n4, 5, c\n"s,
      "  size   cost kind\n  1.5 1.2e3 \"é, b\"\n -2\t30.25 c\n  4   5 c\n"s,
      "\"size\",\"cost\",\"kind\"\n\"1,5\",\"1200\",\"é, b\"\n\"-2\",\"30,25\",\"c\"\n\"4\",\"5\",\"c\"\n"s,
      "Report, spring\nMade,2024-01-31\nBy,us,\n\n" + header + body,
      "# made by a script\n# " + header + body + "# the end\n",
      header + "cm,EUR,\n" + body + "Total,1235.25,\nSource: our survey\n",
      "Measures,,Notes\n" + header + body,
      header + "-,-,\n" + body,
      "Report,,2024-05-01\n" + header + body,
      "2024,,\n" + header + body,
      ",Report,\n,,\n" + header + body,
      header + body + "Total (3),1235.25,\nAverage,411.75,\n",
      header + "USD 1.5,=\"1200\",\"é, b\"\n-2 kr,R$ 30.25,c\n4,5,c\n",
      header + "1.5,1200,\"é, b\"\n" + header + "-2,30.25,c\n4,5,c\n",
  };
  for (const std::string& file : files) {
    ASSERT_EQ(problem_with(file), "") << file;
    EXPECT_EQ(grid_of(parse(file)), clean) << file;
  }
}

TEST(Csv, ReadsUtf16ByItsMarkOrItsName) {
  for (const bool big : {false, true}) {
    std::string file;
    for (const char c : "a\tb\r\n1\t\xE9\r\n2\tx\r\n"s)
      file += big ? std::string{'\0', c} : std::string{c, '\0'};
    const Grid expected{{"a", "b"}, {"1", "é"}, {"2", "x"}};
    EXPECT_THAT(problem_with(file), HasSubstr("UTF-16 without a byte-order mark"));
    EXPECT_EQ(grid_of(parse(file, {.encoding = big ? "UTF-16BE" : "UTF-16LE"})), expected);
    EXPECT_EQ(grid_of(parse((big ? "\xFE\xFF" : "\xFF\xFE") + file)), expected);
  }
}

TEST(Csv, TellsAHeaderFromData) {
  const std::vector<std::pair<std::string, bool>> cases{
      {"1,2,0\n3,4,1\n", false},
      {"1.5,red,cat\n2.5,blue,dog\n3.5,red,cat\n", false},
      {"NA,,cat\n2.5,1,dog\n3.5,2,cat\n", false},
      {"red,cat\nblue,dog\nred,dog\nblue,cat\n", false},
      {"colour,pet\nblue,dog\nred,dog\nblue,cat\n", true},
      {"400,410,420,label\n0.3,0.1,0.2,1\n0.2,0.5,0.1,0\n", true},
      {"400,410,420,label\n0.3,0.1,0.2,a\n0.2,0.5,0.1,b\n0.1,0.5,0.1,a\n", true},
      {"0,1,2\n0.5,0.1,1\n0.2,0.7,0\n", true},
      {"0,1,2\n5,1,1\n2,7,0\n", false},
      {",a,b\n0,5.5,1\n1,2.5,0\n", true},
      {"a,b\nfirst,5.5,1\nsecond,2.5,0\nthird,1,1\n", true},
      {"name,2021,2022,class\na,3000,100,x\nb,137,4000,y\na,1,2,x\n", true},
      {"0,1,2,3\n0.5,7,0.1,1\n0.2,3,0.7,0\n", true},
      {"colour,size,spam\nred,S,spam\nblue,M,ham\nred,M,ham\n", true},
      {"price\n1,5\n2,25\n", true}};
  for (const auto& [file, named] : cases) EXPECT_EQ(parse(file).named, named) << file;
}

TEST(Csv, NamesThePlaceAndCauseOfAProblem) {
  const std::string rows = "1,2,a\n3,4,b\n5,6,a\n";
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {"", {"is empty"}},
      {"x,y,z\n", {"no rows"}},
      {"x,y,z\n" + rows + "7,8\n" + rows, {"line 5", "2 cells", "3 are expected"}},
      {"x,y,z\n" + rows + "7,8,9,b\n", {"line 5", "4 cells"}},
      {"1,2\n" + rows, {"line 1", "2 cells"}},
      {"x,y,z\n1,2,\"two\nlines\"\n" + rows + "7,oops,b\n",
       {"line 7", "'y'", "'oops' is not a number"}},
      {"1,x2,a\n" + rows, {"line 1", "column 2", "`header"}},
      {"x,y,z\n" + rows + "1e999,1,a\n", {"line 5", "'x'", "infinite"}},
      {"x,y,z\n1,2,\"open\n" + rows, {"line 2", "quote"}},
      {"x,y,z\n1,2,\"Big\" Ben\n1,2,\"Little\" Jo\"\n" + rows, {"line 2", "quote"}},
      {"x;y\n1.234;a\n5.678;b\n", {"line 2", "ambiguous", "`decimal"}},
      {"x;y\n1.5;a\n2,5;b\n3.25;a\n", {"line 3", "decimal mark"}},
      {"x,y\n01/02/2024,a\n03/04/2024,b\n", {"line 2", "ambiguous", "`date_order"}},
      {"x,y\n24-09-18,a\n23-10-01,b\n", {"line 2", "ambiguous", "ymd"}},
      {"x,y\né,1\n\xE9,2\n", {"line 3", "`encoding`"}},
      {"PK\x03\x04rest", {"zip", "corrupt"}},
      {"\x01\x02\x03\x04\x05\x06\x07"s, {"binary"}}};
  for (const auto& [file, words] : cases) {
    for (const std::string& word : words) EXPECT_THAT(problem_with(file), HasSubstr(word)) << file;
  }
}

TEST(Csv, ObeysTheDialectThatItIsGiven) {
  const std::string marks = "x;y\n1.234;a\n5.678;b\n";
  EXPECT_EQ(grid_of(parse(marks, {.decimal = ','}))[1][0], "1234");
  EXPECT_EQ(grid_of(parse(marks, {.decimal = '.'}))[1][0], "1.234");
  EXPECT_EQ(grid_of(parse("x,y\n01/02/1970,a\n", {.date_order = DateOrder::month_first}))[1][0],
            "1");
  EXPECT_EQ(grid_of(parse("x,y\n01.02.1970,a\n", {.date_order = DateOrder::month_first}))[1][0],
            "1");
  EXPECT_EQ(grid_of(parse("x,y\n01.02.1970,a\n"))[1][0], "31");
  EXPECT_EQ(grid_of(parse("x,y\n70-01-03,a\n", {.date_order = DateOrder::year_first}))[1][0], "2");
  EXPECT_EQ(parse("1,2\n3,4\n", {.header = true}).rows(), 1);
  EXPECT_EQ(parse("a,b\nc,d\n", {.header = false}).rows(), 2);
  EXPECT_EQ(grid_of(parse("9,9\n1:2\n3:4\n", {.separator = ':', .skip_rows = 1})),
            (Grid{{"1", "2"}, {"3", "4"}}));
  EXPECT_EQ(grid_of(parse("x,y\n1,\xC4\n", {.encoding = "Windows-1251"}))[1][1], "Д");
  EXPECT_EQ(grid_of(parse("x,y\n-99,NA\n2,EU\n", {.missing = {{"-99"}}})),
            (Grid{{"x", "y"}, {"", "NA"}, {"2", "EU"}}));
}

TEST(Csv, KnowsATotalByItsNumbers) {
  const std::string table = "grade,a,b\nGood,1,4\nPoor,2,4\nGood,2,3\nPoor,2,4\nGood,1,5\n";
  for (const char* footer : {",8,20\n", "All,8,20\n", "Gesamtergebnis,8,20\n"}) {
    EXPECT_EQ(parse(table + footer).rows(), 5) << footer;
  }
  for (const char* row : {"Average,2,3\n", "Mean,1.6,4\n", "Very good,,\n", ",8,3\n"}) {
    EXPECT_EQ(parse(table + row).rows(), 6) << row;
  }
}

TEST(Csv, TellsUnitsFromARowWithWordsForNumbers) {
  EXPECT_THAT(problem_with("name,age,y\nAnn,unknown,x\nBob,31,y\nCy,32,x\nDi,33,y\n"),
              HasSubstr("line 2"));
  EXPECT_EQ(grid_of(parse(",a,y\nunit,cm,usd\nr1,1,2\nr2,3,4\n"))[0][2], "y");
}

TEST(Csv, TakesPlaceholdersForGapsAmongNumbersOnly) {
  EXPECT_EQ(grid_of(parse("x,y\n1,none\n-,some\n#DIV/0!,N/A\n2,-\n")),
            (Grid{{"x", "y"}, {"1", "none"}, {"", "some"}, {"", ""}, {"2", "-"}}));
}

TEST(Csv, HeedsEvidenceThatComesLate) {
  std::string file = "amount;code;day\n";
  for (int i = 0; i < 70000; ++i)
    file += i < 50000 ? "1.200;7;01/02/1970\n" : "1.200;x;01/02/1970\n";
  const Table table = parse(file + "0,5;8;01/13/1970\n");
  EXPECT_EQ(grid_of(table)[1], (std::vector<std::string>{"1200", "7", "1"}));
  EXPECT_EQ(table.columns[1].kind, Kind::text);
  EXPECT_THAT(table.columns[1].remarks->doubt.text, HasSubstr("line 50002"));
}

TEST(Csv, KeepsWholePixelsInBytes) {
  EXPECT_EQ(parse("0,255\n7,1\n").cells.data.index(), 0);
  EXPECT_EQ(parse("0,255\n7,256\n").cells.data.index(), 1);
  EXPECT_EQ(parse("0,255\n7,0.1\n").at(1, 1), 0.1);
}

TEST(Csv, RefusesTooManyColumns) {
  std::string line;
  for (int i = 0; i < 1'000'001; ++i) line += "1,";
  EXPECT_THAT(problem_with(line + "1\n"), AllOf(HasSubstr("line 1"), HasSubstr("1000000 columns")));
}

}  // namespace
}  // namespace rankstream::table
