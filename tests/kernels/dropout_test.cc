#include "kernels/dropout.h"

#include <numeric>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

class DropoutMasks : public test::EachTarget {
 protected:
  static constexpr std::size_t rows = 4000;
  static constexpr std::size_t columns = 37;

  // The factor that each of some ones gets. Consecutive keys are the hardest case for the hash.
  static FloatMatrix factors(float rate) {
    FloatMatrix values(rows, columns);
    fill(values, 1);
    FloatMatrix slopes = values;
    std::vector<std::uint32_t> keys(rows);
    std::iota(keys.begin(), keys.end(), 77);
    drop_out(values, slopes, false, keys.data(), rate);
    EXPECT_EQ(values.flat(), slopes.flat());
    return values;
  }
};

TEST_P(DropoutMasks, DropEachUnitAtTheRateAndIndependently) {
  const FloatMatrix kept = factors(0.25F);
  for (std::size_t j = 0; j < columns; ++j) {
    double dropped = 0;
    double with_next = 0;
    for (std::size_t i = 0; i < rows; ++i) {
      ASSERT_TRUE(kept(i, j) == 0 || kept(i, j) == 1 / 0.75F);
      dropped += kept(i, j) == 0 ? 1.0 / rows : 0;
      with_next += kept(i, j) == 0 && kept(i, (j + 1) % columns) == 0 ? 1.0 / rows : 0;
    }
    EXPECT_NEAR(dropped, 0.25, 0.03);
    EXPECT_NEAR(with_next, 0.0625, 0.017);
  }
}

TEST_P(DropoutMasks, GiveAReluItsSlopes) {
  FloatMatrix values(1, 64);
  for (std::size_t j = 0; j < 64; j += 2) values(0, j) = 3;
  FloatMatrix slopes(1, 64);
  fill(slopes, NAN);
  const std::uint32_t key = 5;
  drop_out(values, slopes, true, &key, 0.5F);
  for (std::size_t j = 0; j < 64; ++j) EXPECT_EQ(slopes(0, j), values(0, j) / 3);
  EXPECT_GT(norm(slopes), 0);
}

RANKSTREAM_ON_EACH_TARGET(DropoutMasks);

}  // namespace
}  // namespace rankstream::kernels
