#include "kernels/sparse.h"

#include <cmath>

#include "support/support.h"

namespace rankstream::kernels {
namespace {

class Entries : public test::EachTarget {
 protected:
  template <class T>
  void expect_found(T value) {
    for (const std::size_t count : {0, 1, 63, 64, 65, 128, 1000}) {
      std::vector<T> cells(count + 1);
      std::vector<std::uint32_t> wanted;
      for (std::uint32_t j = 0; j < count; ++j) {
        if (dice_.below(5) > 0) continue;
        cells[j + 1] = value;
        wanted.push_back(j);
      }
      std::vector<std::uint32_t> found{7};
      find_nonzero(static_cast<const T*>(cells.data() + 1), count, found);
      EXPECT_EQ(found, wanted);
    }
  }

  test::Dice dice_{3};
};

TEST_P(Entries, AreFoundInCellsOfEachType) {
  expect_found<std::uint8_t>(200);
  expect_found(-1e-20F);
  expect_found(NAN);
  expect_found(1e-300);
}

TEST_P(Entries, CombineRowsAsAPlainLoopDoes) {
  for (const std::size_t columns : {1, 15, 16, 17, 100, 128, 129, 300}) {
    for (const std::size_t count : {0, 1, 9}) {
      const FloatMatrix m = dice_.matrix(20, columns);
      std::vector<Entry> entries(count);
      for (Entry& entry : entries)
        entry = {static_cast<std::uint32_t>(dice_.below(20)), static_cast<float>(dice_.normal())};
      FloatMatrix out = dice_.matrix(1, columns);
      const float square = combine_rows(entries, m, out.view().data);
      double wanted_square = 0;
      for (std::size_t j = 0; j < columns; ++j) {
        double sum = 0;
        for (const auto& [index, value] : entries) sum += double{value} * m(index, j);
        ASSERT_NEAR(out(0, j), sum, 1e-5);
        wanted_square += sum * sum;
      }
      EXPECT_NEAR(square, wanted_square, 1e-5 * wanted_square);
    }
  }
}

RANKSTREAM_ON_EACH_TARGET(Entries);

}  // namespace
}  // namespace rankstream::kernels
