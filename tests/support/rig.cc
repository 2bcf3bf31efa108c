#include "support/rig.h"

namespace rankstream::test {
namespace {

class CountingBlock final : public encode::FloatBlock {
 public:
  CountingBlock(ConstView rows, std::size_t capacity, std::atomic<std::size_t>& reads)
      : all_(rows), scratch_(capacity, rows.columns), reads_(reads) {}

  void read(Rows rows) override {
    reads_ += rows.count;
    hold(encode::gather(all_, rows, scratch_));
  }

 private:
  ConstView all_;
  FloatMatrix scratch_;
  std::atomic<std::size_t>& reads_;
};

TrainSettings completed(TrainSettings settings, const std::vector<Layer>& start, std::size_t rows) {
  settings.task = start.back().activation == Activation::softmax ? Task::classify : Task::regress;
  settings.activation = start[0].activation;
  for (std::size_t i = 0; i + 1 < start.size(); ++i) settings.hidden.push_back(start[i].outputs);
  if (settings.batch_size == 0) settings.batch_size = rows;
  if (settings.optimizer == Optimizer::gd) settings.schedule = Schedule::constant;
  return settings;
}

}  // namespace

std::unique_ptr<encode::RowBlock> CountingSource::open(std::size_t capacity) const {
  return std::make_unique<CountingBlock>(rows_, capacity, reads_);
}

Rig::Rig(const Sample& sample, const std::vector<Layer>& start, const TrainSettings& settings)
    : source({sample.x.data(), sample.rows, sample.features, sample.features}),
      context(pool, processes, {&source, &targets}, completed(settings, start, sample.rows),
              model::from_layers(start)) {
  context.given_start = true;
  if (context.settings.task == Task::classify) {
    for (const float label : sample.y)
      targets.labels.push_back(static_cast<std::uint32_t>(std::max(label, 0.0F)));
  } else {
    targets.values =
        FloatMatrix(ConstView{sample.y.data(), sample.rows, sample.outputs, sample.outputs});
  }
  trainer.emplace(context, training::Strategy(context.settings),
                  training::State{model::from_layers(start)});
}

oracle::Net Rig::weights() const {
  return oracle::from(model::to_layers(trainer->weights(), context.activations()));
}

}  // namespace rankstream::test
