#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/activation.h"
#include "rankstream/dataset.h"

namespace rankstream {

namespace model {
struct Model;
}

/// The type in which a network's weights are saved, and in which it is evaluated.
enum class Precision { float32, float64 };

/// An input, with the range on which an approximation holds.
struct Variable {
  std::string name = {};
  double lower = 0;
  double upper = 0;
};

/// y = activation(weight x + bias).
struct Layer {
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  std::vector<double> weight = {};  ///< Outputs x inputs, row-major.
  std::vector<double> bias = {};
  Activation activation = Activation::identity;
};

/// Dense layers with the preprocessing that their inputs need. Copies share the weights.
class Network {
 public:
  using Contents = model::Model;

  /// A network without preprocessing. If it ends in softmax, its classes are 0, 1, 2, ...
  /// The weights are rounded to `precision`.
  explicit Network(std::vector<Layer> layers, Precision precision = Precision::float64);
  explicit Network(std::shared_ptr<const Contents> contents);

  /// Reads a safetensors file.
  [[nodiscard]] static Network load(const std::filesystem::path& path);
  /// Writes a safetensors file in one step, so that a failure leaves an older file whole.
  void save(const std::filesystem::path& path) const;

  /// They act on preprocessed inputs.
  [[nodiscard]] const std::vector<Layer>& layers() const;
  [[nodiscard]] Precision precision() const;
  /// One for each input if the network was made for a domain, and else none.
  [[nodiscard]] const std::vector<Variable>& domain() const;
  [[nodiscard]] Task task() const;
  /// The labels as they were spelled in training, in the order of the outputs.
  [[nodiscard]] std::vector<std::string> classes() const;
  [[nodiscard]] const std::vector<std::string>& target_names() const;
  /// The JSON that is saved with the tensors: columns, classes, preprocessing and the report.
  [[nodiscard]] std::string metadata() const;

  /// For the library's own use.
  [[nodiscard]] const Contents& contents() const { return *contents_; }

 private:
  std::shared_ptr<const Contents> contents_;
};

/// How well a network did on the rows that have a target. Rows count by their weights, but for
/// `rows` and `confusion`.
struct Score {
  std::size_t rows = 0;
  std::optional<double> accuracy = {};  ///< A share of rows, or of labels. Unknown ones are wrong.
  std::vector<std::vector<std::size_t>> confusion = {};  ///< [true class][predicted class].
  std::optional<double> rmse = {};                       ///< Over all targets, in their own units.
  std::optional<double> r2 = {};  ///< The mean over targets; unset if one of them is constant.
  std::optional<double> mae = {};
  /// The mean of -ln(the probability of the true label), which is taken as at least 1e-15.
  std::optional<double> log_loss = {};
  /// Both are for the positive one of two classes, or else the mean over classes or labels. The
  /// area under the ROC curve is unset if no class has rows both in and outside it.
  std::optional<double> auc = {};
  std::optional<double> f1 = {};
  /// The log loss or RMSE of the best answer that is the same for all these rows.
  double constant_loss = 0;
  /// The mean deviance under the model's loss: for the others, the mean squared or absolute error
  /// or pinball loss. Unset if the loss does not admit a target.
  std::optional<double> deviance = {};
  /// The sum of the answers over that of the targets. Unset if one of those is negative.
  std::optional<double> total_ratio = {};
  bool by_deviance = false;  ///< The user chose a loss, and not the squared one.

  /// The log loss, the deviance of a loss that the user chose, or else the RMSE.
  [[nodiscard]] double loss() const {
    if (by_deviance && deviance) return *deviance;
    return log_loss ? *log_loss : rmse.value_or(0);
  }
};

struct PredictOptions {
  /// The probability from which the positive one of two classes, or a label, is given.
  std::optional<double> threshold = {};
  /// Asks a model from `fit` for intervals or sets of classes that hold this share of the truths.
  std::optional<double> coverage = {};
  std::size_t threads = 0;  ///< 0 is all cores.
};

struct Predictions {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values = {};  ///< Row-major: probabilities, or targets in their own units.
  std::vector<std::size_t> classes = {};  ///< For a classifier, an index into Network::classes().
  std::optional<Score> score = {};        ///< Set if the data has targets.
  std::vector<std::string> warnings = {};

  /// If a coverage was asked for, these are laid out like `values`. A regression has the ends of
  /// its intervals, and a classifier 1 for each class in the row's set.
  std::vector<double> low = {};
  std::vector<double> high = {};
  std::vector<std::uint8_t> sets = {};
};

/// Reads rows for `network`, with or without the target. The options on columns do not apply.
[[nodiscard]] Dataset read_dataset(const std::filesystem::path& path, const Network& network,
                                   const ReadOptions& options = {});

/// Columns are matched by name if both sides have names, else by position. `threads` 0 is all
/// cores.
[[nodiscard]] Predictions predict(const Network& network, const Dataset& data,
                                  std::size_t threads = 0);
[[nodiscard]] Predictions predict(const Network& network, const Dataset& data,
                                  const PredictOptions& options);

}  // namespace rankstream
