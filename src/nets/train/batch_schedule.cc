#include "nets/train/batch_schedule.h"

#include "core/random.h"

namespace rankstream::training {

BatchSchedule shuffled_batches(const TrainContext& context) {
  using List = std::vector<std::uint32_t>;
  return [&context, order = List(), own = List(),
          shuffled = std::size_t{0}](std::size_t step) mutable {
    const std::size_t epoch = step / context.steps_per_epoch();
    if (context.steps_per_epoch() > 1 && (order.empty() || epoch != shuffled)) {
      order = Random(context.settings.seed, Stream::batches, epoch).permutation(context.total_rows);
      shuffled = epoch;
    }
    const double done = static_cast<double>(step) / static_cast<double>(context.steps());
    const double rate =
        context.settings.learning_rate * optim::rate_factor(context.settings.schedule, done);
    Batch batch = batch_in_order(context, step, order.data(), rate);
    if (context.processes.count() == 1 || batch.rows.list == nullptr) return batch;
    own = context.data.own_among(std::span(order).subspan(batch.rows.first, batch.total));
    batch.rows = {0, own.size(), own.data()};
    return batch;
  };
}

Batch batch_in_order(const TrainContext& context, std::size_t step, const std::uint32_t* order,
                     double rate) {
  if (context.steps_per_epoch() == 1) return {context.source().all(), context.total_rows, rate};
  const std::size_t first = step % context.steps_per_epoch() * context.settings.batch_size;
  const std::size_t end = std::min(first + context.settings.batch_size, context.total_rows);
  return {{first, end - first, order}, end - first, rate};
}

}  // namespace rankstream::training
