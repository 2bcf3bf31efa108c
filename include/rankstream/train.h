#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/activation.h"
#include "rankstream/dataset.h"
#include "rankstream/network.h"
#include "rankstream/result.h"
#include "rankstream/step_precision.h"

namespace rankstream {

enum class Optimizer {
  adam,
  sgd,  ///< Mini-batches with momentum.
  gd,   ///< Full-batch descent at a constant rate, one step an epoch.
};

/// How the rate falls from its first value to zero over the run.
enum class Schedule { constant, linear, cosine };

/// What `gd` does with the part of the gradient that lies outside the basis.
enum class Remainder { carry, drop };

struct TrainProgress {
  std::size_t step = 0;  ///< It goes back when `gd` retries a window.
  std::size_t steps = 0;
  std::size_t epoch = 0;                 ///< Epochs completed.
  double loss = 0;                       ///< A running mean over recent steps.
  std::optional<std::size_t> rank = {};  ///< Unset while steps are dense.
  std::size_t checks = 0;
  double error = 0;  ///< At the last check that was kept; 0 while steps are dense.
  std::optional<double> validation_loss = {};  ///< The latest, if stopping early.
};

struct CheckpointOptions {
  std::filesystem::path path = {};
  bool resume = false;   ///< Go on from the file. The data and settings must be those it records.
  bool periodic = true;  ///< Save as training goes. If false, save only when cancelled.
};

/// Whatever is left unset is chosen from the data; TrainReport::settings says what it became.
struct TrainOptions {
  std::optional<Task> task = {};
  std::optional<Scale> scale = {};
  std::optional<std::vector<std::size_t>> hidden = {};  ///< Units in each hidden layer; {100}.
  std::optional<Activation> activation = {};            ///< Of the hidden layers; relu.
  std::optional<Network> init = {};  ///< Start from its weights, and keep its preprocessing.

  Optimizer optimizer = Optimizer::adam;
  std::optional<std::size_t> epochs = {};
  std::optional<std::size_t> batch_size = {};
  std::optional<double> learning_rate = {};
  std::optional<Schedule> schedule = {};  ///< Linear, but constant for `gd`.
  std::optional<double> momentum = {};    ///< For `sgd`; 0.9.
  /// The objective is the mean loss plus l2/2 times the squared norm of all weights and biases.
  std::optional<double> l2 = {};

  /// The relative error allowed in the gradient: 0.02 (up to 0.05 on large, wide data), or 0.1 for
  /// `gd` (0.4 if that does not pay). It bounds the error of the steps, not the model's accuracy.
  std::optional<double> tolerance = {};
  std::optional<std::size_t> rank = {};     ///< Fixes the rank, which else follows the tolerance.
  std::optional<Remainder> remainder = {};  ///< For `gd`; carry.
  bool dense = false;                       ///< Train exactly.

  std::optional<double> validation = {};     ///< The share of rows to hold out; 0.1 to stop early.
  bool early_stopping = false;               ///< Keep the weights with the least validation loss.
  std::optional<std::size_t> patience = {};  ///< Epochs without a new least loss before stopping.
  bool balance_classes = false;              ///< Give every class the same total weight.
  std::map<std::string, double> class_weights = {};  ///< By label; others have weight 1.
  std::optional<Dataset> test = {};                  ///< Checked before training, scored after.

  std::uint64_t seed = 0;
  std::size_t threads = 0;  ///< 0 is all cores. Equal seeds and threads give equal bytes.
  std::optional<CheckpointOptions> checkpoint = {};
  std::function<bool(const TrainProgress&)> on_progress = {};  ///< Return false to cancel.
  std::function<void(const std::string&)> on_warning = {};     ///< Hears each one as it arises.
  /// Unset, it is the processor's quickest if the tolerance allows it, but float32 if `dense`.
  std::optional<StepPrecision> precision = {};
  /// Each step takes the share learning rate * weight_decay off every weight but the biases, as in
  /// AdamW. If it is above 0, `l2` is 0 unless it is given too.
  double weight_decay = 0;
  double dropout = 0;  ///< The share of the hidden units that each row of a step goes without.
};

/// The options as they were used.
struct TrainSettings {
  Task task = Task::classify;
  Scale scale = Scale::standard;
  std::vector<std::size_t> hidden = {};
  Activation activation = Activation::relu;
  Optimizer optimizer = Optimizer::adam;
  std::size_t epochs = 0;
  std::size_t batch_size = 0;
  double learning_rate = 0;
  Schedule schedule = Schedule::linear;
  double momentum = 0;
  double l2 = 0;
  std::optional<double> tolerance = {};  ///< Unset if dense training was asked for.
  std::optional<std::size_t> rank = {};  ///< Set if it was fixed.
  Remainder remainder = Remainder::carry;
  double validation = 0;
  std::optional<std::size_t> patience = {};  ///< Set if stopping early.
  std::uint64_t seed = 0;
  StepPrecision precision = StepPrecision::float32;  ///< Of the first step.
  bool auto_precision = false;  ///< The run may round less, or more, as its tolerance allows.
  double weight_decay = 0;
  double dropout = 0;
};

struct TrainReport {
  Network network;
  TrainSettings settings = {};
  Stop stop = Stop::finished;
  std::size_t rows = 0;      ///< That were trained on.
  std::size_t features = 0;  ///< After text columns became indicators.
  std::size_t steps = 0;
  std::size_t streamed_steps = 0;
  std::size_t resumed_steps = 0;  ///< Those that a checkpoint held, and `seconds` leaves out.
  std::optional<std::size_t> rank = {};  ///< The last; unset if the run ended dense.
  std::string note = {};                 ///< Why steps were dense, if any were.

  std::optional<double> tolerance = {};
  double error = 0;        ///< At the last check; 0 if the run ended dense.
  double worst_error = 0;  ///< The largest over the steps that were kept.
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::measured;
  std::size_t checks = 0;

  double loss = 0;       ///< Of `network` on the training rows, with scaled targets.
  double objective = 0;  ///< `loss` plus the L2 term.
  std::optional<std::size_t> best_epoch = {};  ///< Whose weights early stopping kept.
  std::optional<Score> test = {};
  std::optional<Score> validation = {};
  std::optional<Score> training = {};  ///< Set if there are no other rows to score.
  double seconds = 0;                  ///< Everything but reading and writing files.
  std::vector<std::string> warnings = {};

  std::size_t sparse_steps = 0;  ///< Those that touched only the weights of their rows' entries.
  StepPrecision precision = StepPrecision::float32;  ///< Of the last step.
  double rounding_error = 0;  ///< The part of `error` that is due to rounding.
  /// What a search found that directions outside the basis could still explain: a share of
  /// the rows' errors, or of the targets' variance. For `gd`, the share of the objective that the
  /// last window gave away.
  double remainder_gain = 0;
};

/// Throws InputError before work starts, DivergedError if the loss explodes, and RunError if a
/// checkpoint cannot be written.
[[nodiscard]] TrainReport train(const Dataset& data, const TrainOptions& options = {});

}  // namespace rankstream
