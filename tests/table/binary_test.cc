#include "io/safetensors.h"
#include "support/tables.h"
#include "support/writers.h"

namespace rankstream::table {
namespace {

using namespace std::string_literals;
using test::Grid;
using test::grid_of;
using test::parse;
using test::problem_with;
using testing::HasSubstr;

TEST(Npy, ReadsHalvesBooleansAndOldHeaders) {
  EXPECT_EQ(grid_of(parse(test::npy("<f2", "(4,)", "\x00\x3C\x00\xC1\x01\x00\x00\x7E"s))),
            (Grid{{"1"}, {"-2.5"}, {"5.960464477539063e-08"}, {""}}));
  EXPECT_EQ(grid_of(parse(test::npy("|b1", "(1L, 2L)", "\x01\x00"s))), (Grid{{"1", "0"}}));
}

TEST(BinaryFiles, AreRefusedBeforeTheirPromisesAreBelieved) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {test::npy("<f8", "(100000000000, 1000)", "12345678"), "cut short"},
      {test::npy("<f8", "(4294967296, 4294967296)", ""), "cut short"},
      {test::npy("<f4", "(1,)", "12345678"), "several arrays"},
      {test::npy("<f4", "(0, 3)", ""), "no rows"},
      {test::npy("<f4", "()", "1234"), "single number"},
      {test::npy("<c8", "(1,)", "12345678"), "not a real number"},
      {test::npy("|O", "(1,)", "12345678"), "pickled"},
      {test::npy("<f4", "(-1,)", "1234"), "corrupt"},
      {test::idx(0x08, {0xFFFFFFFF, 0xFFFFFFFF, 0xFFFFFFFF}, "abc"), "cut short"},
      {test::idx(0x08, {1, 1}, "a").substr(0, 7), "cut short"}};
  for (const auto& [file, cause] : cases) EXPECT_THAT(problem_with(file), HasSubstr(cause));
}

class Compressed : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(Codecs, Compressed, testing::Values("gzip", "bzip2", "xz", "zstd"));

TEST_P(Compressed, JoinsMembers) {
  EXPECT_EQ(
      grid_of(parse(test::compress("1,2\n3,", GetParam()) + test::compress("4\n", GetParam()))),
      (Grid{{"1", "2"}, {"3", "4"}}));
  EXPECT_THAT(problem_with(test::compress("", GetParam())), HasSubstr("is empty"));
}

TEST_P(Compressed, RefusesEveryCut) {
  std::string rows;
  for (int i = 0; i < 300; ++i) rows += std::to_string(i * 7919 % 1000) + ",1\n";
  const std::string packed = test::compress(rows, GetParam());
  for (std::size_t size = 14; size < packed.size(); ++size)
    EXPECT_THAT(problem_with(packed.substr(0, size)), HasSubstr("cut short")) << size;
}

TEST_P(Compressed, RefusesBombs) {
  const std::string member = test::compress(std::string(8 << 20, '0'), GetParam());
  std::string bomb;
  for (int i = 0; i < 1000; ++i) bomb += member;
  EXPECT_THAT(problem_with(bomb), HasSubstr("expands more than 500 times"));
}

TEST(Gzip, AcceptsPaddingButNotJunkOrAWrongChecksum) {
  const std::string whole = test::compress("1,2\n3,4\n");
  EXPECT_EQ(grid_of(parse(whole + "\0\0\0\0\0"s)), (Grid{{"1", "2"}, {"3", "4"}}));
  EXPECT_THAT(problem_with(whole + "junk"), HasSubstr("corrupt"));
  std::string damaged = whole;
  damaged[damaged.size() - 6] ^= 1;
  EXPECT_THAT(problem_with(damaged), HasSubstr("corrupt"));
  EXPECT_THAT(problem_with(damaged + whole), HasSubstr("corrupt"));
}

TEST(Libsvm, KeepsIndicesAndLabels) {
  const Table table = parse("# rows\n+1 qid:3 3:0.5 1:2\n-1\n+1 2:1e1 # a remark\n");
  EXPECT_EQ(grid_of(table), (Grid{{"1", "2", "3", "label"},
                                  {"2", "0", "0.5", "1"},
                                  {"0", "0", "0", "-1"},
                                  {"0", "10", "0", "1"}}));
  EXPECT_EQ(table.columns[3].remarks->spellings.at(1), "+1");
  EXPECT_EQ(table.row_name(0), "line 2");
  EXPECT_EQ(table.row_name(2), "line 4");
  EXPECT_EQ(grid_of(parse("1 0:4 1:5\n"))[0], (std::vector<std::string>{"0", "1", "label"}));
}

TEST(Libsvm, NamesABadLine) {
  for (const auto& [line, cause] :
       std::vector<std::pair<std::string, std::string>>{{"1 2:x", "'2:x'"},
                                                        {"1 2:1 2:3", "twice"},
                                                        {"1 99999999999:1", "limit"},
                                                        {"1,x 1:1", "label"}}) {
    EXPECT_THAT(problem_with("1 1:1\n" + line),
                testing::AllOf(HasSubstr("line 2"), HasSubstr(cause)));
  }
}

TEST(Safetensors, RefusesHeadersThatLie) {
  const auto problem = [](const std::string& header, std::size_t data_bytes) {
    std::string file(8, '\0');
    file[0] = static_cast<char>(header.size());
    file += header + std::string(data_bytes, '\0');
    return test::refusal([&] { static_cast<void>(io::parse_safetensors(file, "file")); });
  };
  const auto tensor = [](const std::string& shape, const std::string& offsets) {
    return R"({"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  EXPECT_EQ(problem("{\"a\":" + tensor("[2]", "[0,8]") + "}", 8), "");
  EXPECT_THAT(problem("{\"a\":" + tensor("[2]", "[0,8]") + "}", 7), HasSubstr("cut short"));
  EXPECT_THAT(problem("{\"a\":" + tensor("[4611686018427387906]", "[0,8]") + "}", 8),
              HasSubstr("does not fit"));
  EXPECT_THAT(problem("{\"a\":" + tensor("[-2]", "[0,8]") + "}", 8), HasSubstr("corrupt"));
  EXPECT_THAT(
      problem("{\"a\":" + tensor("[2]", "[0,8]") + ",\"b\":" + tensor("[2]", "[0,8]") + "}", 8),
      HasSubstr("does not fit"));
  EXPECT_THAT(problem("{\"a\":" + std::string(100, '['), 0), HasSubstr("nests deeper"));
}

}  // namespace
}  // namespace rankstream::table
