#include <cmath>
#include <numeric>

#include "model/net.h"
#include "nets/backprop/pass.h"
#include "support/oracle.h"

namespace rankstream::backprop {
namespace {

namespace oracle = test::oracle;

struct Problem {
  std::vector<Layer> layers;
  test::Sample sample;
  oracle::Vector weights;
};

Problem make_problem(const std::vector<std::size_t>& widths, Activation hidden, bool classes) {
  constexpr std::size_t rows = 53;  // More than one block.
  Problem problem{
      test::random_layers(widths, hidden, classes ? Activation::softmax : Activation::identity, 6),
      classes ? test::low_rank_classes(rows, widths[0], 3, widths.back(), 0.7, 7)
              : test::smooth_targets(rows, widths[0], widths.back(), 7),
      {}};
  for (std::size_t i = 0; i < rows; ++i) problem.weights.push_back(static_cast<double>(i % 3));
  return problem;
}

// The gradient of the weighted mean loss, from rows taken in reverse through a list.
oracle::Net fused_gradient(const Problem& problem, double& loss) {
  const test::Sample& sample = problem.sample;
  const encode::MatrixSource source(
      {sample.x.data(), sample.rows, sample.features, sample.features});
  const bool classes = problem.layers.back().activation == Activation::softmax;
  const objective::Targets targets{
      {sample.y.begin(), classes ? sample.y.end() : sample.y.begin()},
      FloatMatrix(ConstView{sample.y.data(), sample.rows, sample.outputs, sample.outputs}),
      {problem.weights.begin(), problem.weights.end()}};
  const model::Parameters parameters = model::from_layers(problem.layers);
  const std::vector<Activation> activations = model::activations_of(problem.layers);
  model::Parameters gradient = parameters;  // To be overwritten.
  std::vector<std::uint32_t> order;
  for (std::size_t i = sample.rows; i-- > 0;) order.push_back(static_cast<std::uint32_t>(i));

  Pass pass({&source, &targets}, parameters, activations,
            objective::objective_for(activations.back()));
  pass.use(parameters);
  loss = pass.differentiate({0, sample.rows, order.data()}, gradient);
  const double total = std::accumulate(problem.weights.begin(), problem.weights.end(), 0.0);
  loss /= total;
  oracle::Net mean = oracle::from(model::to_layers(gradient, activations));
  oracle::blend(1 / total, mean, 0, mean);
  return mean;
}

oracle::Net difference_quotients(const Problem& problem) {
  oracle::Net net = oracle::from(problem.layers);
  oracle::Net slopes = net;
  const auto quotient = [&](double& entry) {
    constexpr double step = 1e-7;
    const double saved = entry;
    entry = saved + step;
    const double above = oracle::loss(net, problem.sample, problem.weights);
    entry = saved - step;
    const double below = oracle::loss(net, problem.sample, problem.weights);
    entry = saved;
    return (above - below) / (2 * step);
  };
  for (std::size_t i = 0; i < net.size(); ++i) {
    for (std::size_t j = 0; j < net[i].bias.size(); ++j) {
      slopes[i].bias[j] = quotient(net[i].bias[j]);
      for (std::size_t k = 0; k < net[i].weight[j].size(); ++k) {
        slopes[i].weight[j][k] = quotient(net[i].weight[j][k]);
      }
    }
  }
  return slopes;
}

constexpr double allowed = 3e-6;

using Gradient = test::EachTarget;

TEST_P(Gradient, AgreesWithFiniteDifferences) {
  const std::vector<std::vector<std::size_t>> shapes{{5, 3}, {4, 17, 2}, {3, 7, 5, 18, 3}};
  for (const Activation hidden :
       {Activation::relu, Activation::tanh, Activation::sigmoid, Activation::gelu}) {
    for (const bool classes : {true, false}) {
      for (const auto& widths : shapes) {
        const Problem problem = make_problem(widths, hidden, classes);
        double loss = 0;
        EXPECT_LT(oracle::distance(fused_gradient(problem, loss), difference_quotients(problem)),
                  allowed)
            << static_cast<int>(hidden) << ", " << classes << ", " << widths.size();
        EXPECT_NEAR(loss,
                    oracle::loss(oracle::from(problem.layers), problem.sample, problem.weights),
                    allowed);
      }
    }
  }
}

RANKSTREAM_ON_EACH_TARGET(Gradient);

TEST(GradientCheck, RejectsAGradientThatIgnoresOneRowsWeight) {
  const Problem problem = make_problem({4, 17, 2}, Activation::tanh, true);
  Problem wrong = problem;
  wrong.weights[0] = 1;
  double loss = 0;
  EXPECT_GT(oracle::distance(fused_gradient(wrong, loss), difference_quotients(problem)),
            100 * allowed);
}

TEST(DropoutPass, HasTheGradientOfItsOwnLossOnAnySplitOfTheRows) {
  for (const Activation hidden : {Activation::relu, Activation::tanh}) {
    const Problem problem = make_problem({5, 20, 9, 3}, hidden, true);
    const test::Sample& sample = problem.sample;
    const encode::MatrixSource source({sample.x.data(), sample.rows, 5, 5});
    const objective::Targets targets{{sample.y.begin(), sample.y.end()}};
    const model::Dropout dropout{.rate = 0.4F, .key = 3};
    model::Parameters at = model::from_layers(problem.layers);
    Pass pass({.rows = &source, .targets = &targets, .dropout = &dropout}, at,
              model::activations_of(problem.layers), objective::objective_for(Activation::softmax));
    model::Parameters gradient = at;
    const auto loss = [&](Rows rows) {
      pass.use(at);
      return pass.differentiate(rows, gradient);
    };
    const double parts = loss({0, 20}) + loss({20, 33});
    const double whole = loss(source.all());
    EXPECT_NEAR(parts, whole, 1e-4);
    EXPECT_GT(std::abs(pass.loss(source.all()) - whole), 0.01);

    const FloatMatrix first = gradient.layers[0];
    const auto step = static_cast<float>(1e-3 / norm(first));
    blend(1, at.layers[0], step, first);
    const double ahead = loss(source.all());
    blend(1, at.layers[0], -2 * step, first);
    EXPECT_NEAR((ahead - loss(source.all())) / 2e-3 / norm(first), 1, 0.02);
  }
}

}  // namespace
}  // namespace rankstream::backprop
