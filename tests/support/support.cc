#include "support/support.h"

#include <hwy/targets.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numbers>
#include <sstream>

namespace rankstream::test {

double Dice::uniform() { return (static_cast<double>(engine_() >> 12U) + 0.5) * 0x1p-52; }

double Dice::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

FloatMatrix Dice::matrix(std::size_t rows, std::size_t columns) {
  FloatMatrix values(rows, columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) values(i, j) = static_cast<float>(normal());
  }
  return values;
}

Dataset Sample::view(std::span<const double> weights) const {
  return Dataset({x.data(), rows, features}, ArrayView{y.data(), rows, outputs}, weights);
}

Sample Sample::slice(std::size_t first, std::size_t count) const {
  const float* from_x = x.data() + first * features;
  const float* from_y = y.data() + first * outputs;
  return {count,
          features,
          outputs,
          {from_x, from_x + count * features},
          {from_y, from_y + count * outputs}};
}

Sample low_rank_classes(std::size_t rows, std::size_t features, std::size_t rank,
                        std::size_t classes, double noise, std::uint64_t seed) {
  Dice dice(seed);
  const FloatMatrix directions = dice.matrix(rank, features);
  const FloatMatrix centers = dice.matrix(classes, rank);
  Sample sample{rows, features, 1, std::vector<float>(rows * features)};
  for (std::size_t i = 0; i < rows; ++i) {
    const std::size_t label = dice.below(classes);
    sample.y.push_back(static_cast<float>(label));
    float* x = &sample.x[i * features];
    for (std::size_t j = 0; j < features; ++j) {
      x[j] = static_cast<float>(noise * std::sqrt(12.0) * (dice.uniform() - 0.5));
    }
    for (std::size_t k = 0; k < rank; ++k) {
      const auto amount = static_cast<float>((centers(label, k) + dice.normal()) /
                                             std::sqrt(static_cast<double>(features)));
      for (std::size_t j = 0; j < features; ++j) x[j] += amount * directions(k, j);
    }
  }
  return sample;
}

Sample smooth_targets(std::size_t rows, std::size_t features, std::size_t outputs,
                      std::uint64_t seed) {
  Dice dice(seed);
  Sample sample{rows, features, outputs};
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < features; ++j)
      sample.x.push_back(static_cast<float>(dice.normal()));
    const float* x = &sample.x[i * features];
    for (std::size_t k = 0; k < outputs; ++k) {
      sample.y.push_back(std::sin(x[k % features]) + 0.5F * x[(k + 1) % features]);
    }
  }
  return sample;
}

std::vector<Layer> random_layers(const std::vector<std::size_t>& widths, Activation hidden,
                                 Activation last, std::uint64_t seed) {
  Dice dice(seed);
  std::vector<Layer> layers;
  for (std::size_t i = 1; i < widths.size(); ++i) {
    Layer layer{widths[i - 1], widths[i], std::vector<double>(widths[i - 1] * widths[i]),
                std::vector<double>(widths[i]), i + 1 < widths.size() ? hidden : last};
    const double size = 1 / std::sqrt(static_cast<double>(layer.inputs));
    for (double& weight : layer.weight) weight = static_cast<float>(size * dice.normal());
    for (double& bias : layer.bias) bias = static_cast<float>(0.2 * dice.normal());
    layers.push_back(layer);
  }
  return layers;
}

double distance(const Network& a, const Network& b) {
  double largest = 0;
  for (std::size_t i = 0; i < a.layers().size(); ++i) {
    for (const auto part : {&Layer::weight, &Layer::bias}) {
      for (std::size_t k = 0; k < (a.layers()[i].*part).size(); ++k) {
        const double gap = (a.layers()[i].*part)[k] - (b.layers().at(i).*part).at(k);
        largest = std::max(largest, std::abs(gap));
      }
    }
  }
  return largest;
}

std::string refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& problem) {
    return problem.what();
  }
  return {};
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "rankstream-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw RunError("cannot make a temporary folder");
  path_ = name;
}

Folder::~Folder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path Folder::write(std::string_view name, std::string_view contents) const {
  std::ofstream(path_ / name, std::ios::binary) << contents;
  return path_ / name;
}

std::string Folder::read(std::string_view name) const {
  std::ostringstream contents;
  contents << std::ifstream(path_ / name, std::ios::binary).rdbuf();
  return contents.str();
}

std::size_t Folder::size() const {
  return static_cast<std::size_t>(std::distance(std::filesystem::directory_iterator(path_), {}));
}

std::string bytes_of(const Network& network) {
  const Folder folder;
  network.save(folder / "model");
  return folder.read("model");
}

std::vector<std::int64_t> EachTarget::targets() { return hwy::SupportedAndGeneratedTargets(); }

std::string EachTarget::name(const testing::TestParamInfo<std::int64_t>& target) {
  return hwy::TargetName(target.param);
}

void EachTarget::SetUp() { hwy::SetSupportedTargetsForTest(GetParam()); }

void EachTarget::TearDown() { hwy::SetSupportedTargetsForTest(0); }

}  // namespace rankstream::test
