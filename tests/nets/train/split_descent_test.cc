#include "nets/train/split_descent.h"

#include "support/rig.h"

namespace rankstream::training {
namespace {

namespace oracle = test::oracle;

class LargeLayers : public test::EachTarget {};

TEST_P(LargeLayers, TakeAPlainLoopsSteps) {
  const test::Sample sample = test::low_rank_classes(61, 70, 6, 3, 0.5, 1);
  for (const Activation activation : {Activation::relu, Activation::tanh}) {
    const std::vector<Layer> start =
        test::random_layers({70, 290, 261, 3}, activation, Activation::softmax, 2);
    test::Rig rig(sample, start,
                  {.optimizer = Optimizer::sgd,
                   .epochs = 3,
                   .learning_rate = 0.1,
                   .schedule = Schedule::constant,
                   .l2 = 0.01});
    ASSERT_TRUE(splitting_pays(rig.context, rig.context.data.examples(), rig.state().dense));
    rig.advance(3);
    oracle::Net net = oracle::from(start);
    for (int step = 0; step < 3; ++step)
      oracle::blend(1 - 0.1 * 0.01, net, -0.1, oracle::gradient(net, sample));
    EXPECT_LT(oracle::distance(rig.weights(), net), 1e-6);
  }
}

RANKSTREAM_ON_EACH_TARGET(LargeLayers);

}  // namespace
}  // namespace rankstream::training
