#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "io/npy.h"
#include "io/read_tensor.h"
#include "support/property.h"
#include "support/support.h"
#include "support/writers.h"

namespace rankstream::io {
namespace {

Tensor tensor_from(std::string_view bytes, const ReadTensorOptions& options = {}) {
  return parse_tensor(Bytes(bytes), options, "file");
}

TEST(Property, ATensorReadsBackFromEveryFormat) {
  test::check_property([] {
    const auto length = rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, 5));
    Tensor x{{*length, *length, *length}};
    x.values = *rc::gen::container<std::vector<double>>(x.shape[0] * x.shape[1] * x.shape[2],
                                                        rc::gen::arbitrary<double>());
    std::string coordinates;
    std::string column_major;
    std::vector<double> packed;
    for (std::size_t k = 0; k < x.shape[2]; ++k) {
      for (std::size_t j = 0; j < x.shape[1]; ++j) {
        for (std::size_t i = 0; i < x.shape[0]; ++i) {
          packed.push_back(x.values[(i * x.shape[1] + j) * x.shape[2] + k]);
          coordinates += fmt::format("{} {}\t{} {}\r\n", i + 1, j + 1, k + 1, packed.back());
          column_major += fmt::format("{}\n", packed.back());
        }
      }
    }
    const std::string header = fmt::format("3\n{}\n", fmt::join(x.shape, " "));
    const std::vector<std::string> files{
        "# a comment\n" + coordinates,
        test::compress(coordinates),
        fmt::format("tensor\n{}{}", header, column_major),
        fmt::format("sptensor\n{}{}\n{}", header, packed.size(), coordinates),
        format_npy(x),
        test::npy("<f8", fmt::format("({})", fmt::join(x.shape, ", ")),
                  {reinterpret_cast<const char*>(packed.data()), 8 * packed.size()}, true)};
    for (const std::string& file : files) {
      RC_ASSERT(tensor_from(file).shape == x.shape);
      RC_ASSERT(tensor_from(file).values == x.values);
    }
  });
}

TEST(Tns, AddsRepeatsAndLeavesUnlistedEntriesZeroOrUnknown) {
  const char* file = "1 1 1 2\n1 2 2 5\n1 1 1 0.5\n";
  EXPECT_EQ(tensor_from(file).values, (std::vector<double>{2.5, 0, 0, 5}));
  EXPECT_TRUE(std::isnan(tensor_from(file, {.unlisted_missing = true}).values[1]));
}

TEST(Tns, NamesThePlaceAndCauseOfAProblem) {
  for (const auto& [file, words] : std::vector<std::pair<std::string, std::string>>{
           {"1 1 1 2\n0 1 1 2\n", "line 2: a coordinate is 0"},
           {"1 1 1 2\n1 1 2\n", "line 2: has 3 numbers"},
           {"1 1 x 2\n", "line 1: 'x' is not a number"},
           {"tensor\n3\n2 2 2\n1\n2\n3\n4\n5\n", "promises 8 values, but 5"},
           {"tensor\n3\n900000 900000 900000\n1\n", "too short"},
           {"sptensor\n3\n2 2 2\n1\n1 1 3 4\n", "line 5: a coordinate is 3"},
           {"sptensor\n3\n2 2 2\n2\n1 1 1 4\n", "promises 2 entries"},
           {"900000 900000 900000 1\n", "as a dense tensor"},
           {test::npy("<f8", "(9000, 9000, 9000)", "12345678", false), "cut short"}}) {
    const std::string& bytes = file;
    EXPECT_THAT(test::refusal([&] { tensor_from(bytes); }), testing::HasSubstr(words));
  }
}

}  // namespace
}  // namespace rankstream::io
