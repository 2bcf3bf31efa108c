#include "train/course.h"

#include <algorithm>

#include "core/random.h"
#include "train/descent.h"

namespace rankstream::training {

Batch SeededCourse::batch(std::size_t step) {
  const std::size_t epoch = step / job_.steps_per_epoch();
  if (job_.steps_per_epoch() > 1 && (order_.empty() || epoch != order_epoch_)) {
    order_ = Random(job_.settings.seed, Stream::batches, epoch).permutation(job_.source().rows());
    order_epoch_ = epoch;
  }
  return batch_in_order(job_, step, order_.data());
}

kernels::UpdateRule SeededCourse::rule(std::size_t step, const Batch& batch, double /*loss*/,
                                       const network::Parameters& /*trained*/) {
  return update_rule(job_, step, batch.total);
}

Batch batch_in_order(const Job& job, std::size_t step, const std::uint32_t* order) {
  if (job.steps_per_epoch() == 1) return {job.source().all(), job.total_rows};
  const std::size_t first = step % job.steps_per_epoch() * job.settings.batch_size;
  const std::size_t end = std::min(first + job.settings.batch_size, job.total_rows);
  return {{job.own_share(first), job.own_share(end) - job.own_share(first), order}, end - first};
}

}  // namespace rankstream::training
