#include "core/random.h"

#include <map>

#include "support/support.h"

namespace rankstream {
namespace {

TEST(Random, IsPhiloxAsPublished) {
  // Random123's known answer for ten rounds with a zero key and counter.
  Random random(0, Stream{}, 0);
  for (const std::uint32_t word : {0x6627e8d5U, 0xe169c58dU, 0xbc57ac4cU, 0x9b00dbd8U}) {
    EXPECT_EQ(random.bits(), word);
  }
}

TEST(Random, GivesEveryOrderEquallyOften) {
  std::map<std::vector<std::uint32_t>, int> seen;
  for (std::uint64_t round = 0; round < 24000; ++round) {
    ++seen[Random(5, Stream::batches, round).permutation(4)];
  }
  EXPECT_EQ(seen.size(), 24);
  for (const auto& [order, count] : seen) {
    EXPECT_THAT(order, testing::UnorderedElementsAre(0, 1, 2, 3));
    EXPECT_NEAR(count, 1000, 4 * 31);
  }
}

}  // namespace
}  // namespace rankstream
