#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/communicator.h"
#include "io/json.h"
#include "rankstream/train.h"

/// Models and checkpoints of formats 1 and 2.
namespace rankstream::migrate {

/// Rewrites the metadata of a saved model in today's format. The tensors never changed. The rules
/// by which an earlier release read new rows become part of the spec, so the answers stay the same.
void upgrade_model(io::Json& metadata);

/// A run that an earlier release began. Its checkpoint holds no spec, so the data must be read and
/// encoded again by that release's rules.
class EarlierRun {
 public:
  /// Unset if the checkpoint is in today's format.
  [[nodiscard]] static std::optional<EarlierRun> of(const io::Json& checkpoint,
                                                    const std::string& source);

  /// Sets what `options` leave open to what the run chose.
  void complete(TrainOptions& options) const;
  /// The data as the run had it.
  [[nodiscard]] Dataset restore(const Dataset& data, Communicator& processes);
  /// After that: whether even its cells are stored alike, so that their checksum can be compared.
  [[nodiscard]] bool has_same_cells() const { return same_cells_; }

 private:
  EarlierRun(io::Json settings, std::string source)
      : settings_(std::move(settings)), source_(std::move(source)) {}
  /// The first release had no such setting.
  [[nodiscard]] bool is_first() const { return !settings_.contains("precision"); }

  io::Json settings_;
  std::string source_;
  bool same_cells_ = true;
};

}  // namespace rankstream::migrate
