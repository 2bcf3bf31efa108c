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
      combine_rows(entries, m, out.view().data);
      for (std::size_t j = 0; j < columns; ++j) {
        double sum = 0;
        for (const auto& [index, value] : entries) sum += double{value} * m(index, j);
        ASSERT_NEAR(out(0, j), sum, 1e-5);
      }
    }
  }
}

TEST_P(Entries, GoByFeatureIntoSumsAndGradients) {
  const std::vector<std::uint32_t> features{7, 2, 19};
  const std::vector<std::uint32_t> starts{0, 2, 3, 6};
  const std::vector<Entry> entries{{0, 1.5F}, {3, -2}, {3, 0.5F}, {0, 1}, {1, 3}, {4, -1}};
  const FeatureEntries batch{features, starts.data(), entries.data()};
  const FeatureLanes factors{0.5F, 1, 0.25F};
  for (const std::size_t columns : {1, 17, 100, 300}) {
    const FloatMatrix weights = dice_.matrix(20, columns);
    const FloatMatrix deltas = dice_.matrix(5, columns);
    FloatMatrix sums(5, columns);
    spread_features(batch, factors.data(), weights, sums);
    FloatMatrix gradients(3, columns);
    FeatureLanes gradient_squares{};
    FeatureLanes weight_squares{};
    gather_gradients(batch, 0, deltas, weights, gradients, gradient_squares, weight_squares);
    FloatMatrix stepped = weights;
    step_rows(features, factors, {-1, -2, -3}, gradients, stepped);

    FloatMatrix wanted_sums(5, columns);
    for (std::size_t k = 0; k < features.size(); ++k) {
      double gradient_square = 0;
      double weight_square = 0;
      for (std::size_t j = 0; j < columns; ++j) {
        const float weight = weights(features[k], j);
        double gradient = 0;
        for (const auto& [row, value] : batch.of(k)) {
          wanted_sums(row, j) += factors[k] * value * weight;
          gradient += value * deltas(row, j);
        }
        ASSERT_NEAR(stepped(features[k], j),
                    factors[k] * weight - static_cast<double>(k + 1) * gradient, 1e-4);
        gradient_square += gradient * gradient;
        weight_square += weight * weight;
      }
      EXPECT_NEAR(gradient_squares[k], gradient_square, 1e-4 * gradient_square);
      EXPECT_NEAR(weight_squares[k], weight_square, 1e-4 * weight_square);
    }
    blend(1, sums, -1, wanted_sums);
    EXPECT_LT(norm(sums), 1e-4);
  }
}

RANKSTREAM_ON_EACH_TARGET(Entries);

}  // namespace
}  // namespace rankstream::kernels
