#include "train/course.h"

#include <algorithm>

#include "core/random.h"
#include "train/descent.h"

namespace rankstream::training {

Batch SeededCourse::batch(std::size_t step) {
  const std::size_t epoch = step / job_.steps_per_epoch();
  if (job_.steps_per_epoch() > 1 && (order_.empty() || epoch != order_epoch_)) {
    order_ = Random(job_.settings.seed, Stream::batches, epoch).permutation(job_.total_rows);
    order_epoch_ = epoch;
  }
  Batch batch = batch_in_order(job_, step, order_.data());
  if (job_.processes.count() == 1 || batch.rows.list == nullptr) return batch;
  own_ = job_.own_among(std::span(order_).subspan(batch.rows.first, batch.total));
  batch.rows = {0, own_.size(), own_.data()};
  return batch;
}

kernels::UpdateRule SeededCourse::rule(std::size_t step, const Batch& batch, double /*loss*/,
                                       const model::Parameters& /*trained*/) {
  return update_rule(job_, step, batch.total);
}

Batch batch_in_order(const Job& job, std::size_t step, const std::uint32_t* order) {
  if (job.steps_per_epoch() == 1) return {job.source().all(), job.total_rows};
  const std::size_t first = step % job.steps_per_epoch() * job.settings.batch_size;
  const std::size_t end = std::min(first + job.settings.batch_size, job.total_rows);
  return {{first, end - first, order}, end - first};
}

}  // namespace rankstream::training
