#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "core/matrix.h"
#include "rankstream/rankstream.h"

namespace rankstream::test {

/// Numbers that are the same on every platform, and that owe nothing to the library's generator.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// In (0, 1).
  double uniform();
  double normal();
  std::size_t below(std::size_t count) { return engine_() % count; }
  FloatMatrix matrix(std::size_t rows, std::size_t columns);

 private:
  std::mt19937_64 engine_;
};

/// Rows with their targets, which a Dataset can view.
struct Sample {
  std::size_t rows = 0;
  std::size_t features = 0;
  std::size_t outputs = 1;
  std::vector<float> x = {};
  std::vector<float> y = {};

  [[nodiscard]] Dataset view(std::span<const double> weights = {}) const;
  [[nodiscard]] Sample slice(std::size_t first, std::size_t count) const;
};

/// Rows that lie near a subspace of `rank` directions, with `classes` labels that depend on them.
Sample low_rank_classes(std::size_t rows, std::size_t features, std::size_t rank,
                        std::size_t classes, double noise, std::uint64_t seed);

/// Standard normal rows with smooth targets.
Sample smooth_targets(std::size_t rows, std::size_t features, std::size_t outputs,
                      std::uint64_t seed);

/// Layers of small normal weights. `widths` runs from the inputs to the outputs.
std::vector<Layer> random_layers(const std::vector<std::size_t>& widths, Activation hidden,
                                 Activation last, std::uint64_t seed);

/// The largest difference between matching weights or biases.
double distance(const Network& a, const Network& b);

/// The message of the InputError that `action` throws; empty if it throws none.
std::string refusal(const std::function<void()>& action);

/// A new folder, removed with its contents at the end.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  [[nodiscard]] std::filesystem::path operator/(std::string_view name) const {
    return path_ / name;
  }
  [[nodiscard]] std::filesystem::path write(std::string_view name, std::string_view contents) const;
  [[nodiscard]] std::string read(std::string_view name) const;
  [[nodiscard]] std::size_t size() const;

 private:
  std::filesystem::path path_;
};

/// The bytes that `network` saves as.
std::string bytes_of(const Network& network);

/// Runs a test once for each SIMD target that was compiled and that this processor has.
class EachTarget : public testing::TestWithParam<std::int64_t> {
 public:
  static std::vector<std::int64_t> targets();
  static std::string name(const testing::TestParamInfo<std::int64_t>& target);

 protected:
  void SetUp() override;
  void TearDown() override;
};

#define RANKSTREAM_ON_EACH_TARGET(suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(Targets, suite, testing::ValuesIn(test::EachTarget::targets()), \
                           test::EachTarget::name)

}  // namespace rankstream::test
