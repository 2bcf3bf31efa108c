#include "nets/stream/rounding_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "nets/stream/remainder_check.h"

namespace rankstream::stream {
namespace {

// Over groups of rows.
struct Differences {
  model::Parameters sum;
  double squares = 0;           // Of each group's difference.
  double gradient_squares = 0;  // Of each group's exact gradient.
};

void add_layers(model::Parameters& to, float weight, const model::Parameters& from) {
  for (std::size_t layer = 0; layer < to.layers.size(); ++layer)
    blend(1, to.layers[layer], weight, from.layers[layer]);
}

Differences compare(const TrainContext& context, const RoundedNetwork& network, Rows rows,
                    std::size_t groups) {
  const model::Parameters& at = network.parameters;
  std::vector<Differences> parts(std::min(context.pool.parts(), groups), {at.zeros_like()});
  context.pool.run(parts.size(), [&](std::size_t part) {
    backprop::Pass stepped(network.stepped, at, context.activations(), *context.objective);
    backprop::Pass exact(network.exact, at, context.activations(), *context.objective);
    stepped.use(at, network.offset_scale);
    exact.use(at, network.offset_scale);
    model::Parameters difference = at.zeros_like();
    model::Parameters gradient = at.zeros_like();
    for (std::size_t group = part; group < groups; group += parts.size()) {
      const Rows some = rows.slice(share(rows.count, groups, group));
      stepped.differentiate(some, difference);
      exact.differentiate(some, gradient);
      add_layers(difference, -1, gradient);
      add_layers(parts[part].sum, 1, difference);
      parts[part].squares += difference.squared_norm();
      parts[part].gradient_squares += gradient.squared_norm();
    }
  });
  Differences& total = parts[0];
  for (std::size_t part = 1; part < parts.size(); ++part) {
    add_layers(total.sum, 1, parts[part].sum);
    total.squares += parts[part].squares;
    total.gradient_squares += parts[part].gradient_squares;
  }
  context.processes.sum_matrices(total.sum.layers);
  total.squares = context.processes.total(total.squares);
  total.gradient_squares = context.processes.total(total.gradient_squares);
  return std::move(total);
}

}  // namespace

// Most of a group's difference is noise, from ReLUs that rounding switches, and averages out over
// the steps. Products between different groups leave it out. A tenth of it is kept as a margin.
double rounding_error(const TrainContext& context, const RoundedNetwork& network,
                      std::size_t round) {
  constexpr std::size_t groups = rounding_rows / RemainderCheck::reference_batch;
  const std::size_t count = std::min(rounding_rows, context.total_rows);
  const std::vector<std::uint32_t> own = context.data.own_among(
      Random(context.settings.seed, Stream::rounding, round).sample(context.total_rows, count));
  const Differences found = compare(context, network, {0, own.size(), own.data()}, groups);
  const double between = (found.sum.squared_norm() - found.squares) * groups / (groups - 1);
  const double square = std::max(between, 0.0) + found.squares / 10;
  const double scale =
      found.gradient_squares * static_cast<double>(count) / RemainderCheck::reference_batch;
  return context.processes.from_root(square > 0 ? std::sqrt(square / scale) : square);
}

double rounding_norm(const TrainContext& context, const RoundedNetwork& network) {
  const Differences found = compare(context, network, context.source().all(), context.pool.parts());
  return context.processes.from_root(std::sqrt(found.sum.squared_norm()) /
                                     static_cast<double>(context.total_rows));
}

}  // namespace rankstream::stream
