#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rankstream/ensemble.h"
#include "rankstream/loss.h"
#include "rankstream/result.h"

namespace rankstream {

/// How much is tried. It is counted in operations, never by the clock.
enum class Effort { quick, normal, thorough };

enum class ModelFamily { linear, networks, trees };

struct FitOptions {
  std::optional<Task> task = {};
  /// `shared` says that the numeric columns are in one unit, and `standard` that they are not.
  std::optional<Scale> scale = {};
  Effort effort = Effort::normal;
  std::optional<std::size_t> folds = {};  ///< 5, or as many as the rows or groups allow.
  /// A column whose equal cells mark rows that must share a fold. It is not an input. If it is
  /// unset, related rows and copies are looked for, and if it is "none" they are not.
  std::optional<std::string> groups = {};
  std::vector<double> group_values = {};  ///< The same as one number for each row.
  /// A column of numbers or dates. Each fold is then judged on rows later than it was trained on.
  /// Unset and "none" are as for `groups`.
  std::optional<std::string> time_order = {};
  bool balance_classes = false;                      ///< Give every class the same total weight.
  std::map<std::string, double> class_weights = {};  ///< By label; others have weight 1.
  std::optional<Dataset> test = {};                  ///< Checked before training, scored after.

  std::uint64_t seed = 0;
  std::size_t threads = 0;  ///< 0 is all cores. Equal seeds give equal bytes on any number.
  ProgressCallback on_progress = {};  ///< If it cancels, the result is the best model so far.
  std::function<void(const std::string&)> on_warning = {};  ///< Hears each one as it arises.

  std::vector<ModelFamily> families = {};  ///< Those to try; empty for all.
  /// Seconds after which training ends early. It is the one option that reads the clock, so a run
  /// that reaches it cannot be repeated exactly.
  std::optional<double> time_limit = {};
  bool cross_validated = true;  ///< Whether to report each row's held-out answer.

  /// If it is unset, counts and skewed amounts get Poisson's loss, and other numbers the squared.
  std::optional<Loss> loss = {};
  /// A column, such as years insured, to which the target is proportional. Answers are too.
  std::optional<std::string> exposure = {};
  /// One of two classes. If it is unset, that is a label such as 1, true or yes, or else the rarer.
  std::optional<std::string> positive = {};
  /// Columns with which the answer, or the positive class's probability, never falls or never
  /// rises.
  std::vector<std::string> increasing = {};
  std::vector<std::string> decreasing = {};
};

/// One of the models that were tried, on every fold.
struct CandidateReport {
  std::string name = {};
  std::vector<std::size_t> hidden = {};
  std::size_t features = 0;
  std::size_t bins = 0;                  ///< Ramps for each numeric column.
  std::optional<std::size_t> rank = {};  ///< Set if it saw the numeric columns' leading directions.
  std::size_t batch_size = 0;            ///< 0 if it was solved in closed form.
  std::size_t steps = 0;                 ///< That each fold took, on average.
  std::size_t best_steps = 0;            ///< After which its weights were kept.
  double learning_rate = 0;
  double weight_decay = 0;
  double dropout = 0;
  double group_lasso = 0;
  std::optional<double> loss = {};  ///< Cross-validated, as Score::loss; unset if it has none.
  double weight = 0;                ///< Its share in the ensemble.
  ModelFamily family = ModelFamily::networks;
  std::size_t leaves = 0;  ///< The most that a tree has. The steps of trees are their number.
};

struct ColumnImportance {
  std::string column = {};
  double importance = 0;  ///< By how much the held-out loss rises when the column is shuffled.
};

/// The cross-validated score if every row had a level of `column` that training never saw.
struct UnseenLevels {
  std::string column = {};
  Score score = {};
};

/// Some cross-validated predictions that lie close together, beside what was true of their rows.
struct CalibrationBin {
  std::size_t rows = 0;
  double predicted = 0;  ///< A mean probability, or a mean value of the first target.
  double observed = 0;
  double low = 0;  ///< For values: the 10th and the 90th percentile of the residuals.
  double high = 0;
};

/// What follows, on the held-out rows, from giving the positive class from a threshold on.
struct OperatingPoint {
  double threshold = 0;
  double flagged = 0;  ///< The share of the rows that get that class.
  double precision = 0;
  double recall = 0;
  double f1 = 0;
  std::string name = {};  ///< What it is best at.
};

/// How intervals or sets of classes did on held-out rows that did not calibrate them.
struct CoverageReport {
  double coverage = 0;
  double measured = 0;
  double size = 0;  ///< The mean width for the first target, or the mean number of classes.
};

/// Means of the held-out rows of one stretch of time.
struct TimeBin {
  double time = 0;
  double predicted = 0;
  double observed = 0;
};

/// One held-out row. For classes, `predicted` is a probability and `observed` is 0 or 1.
struct HeldOutRow {
  std::string place = {};  ///< Such as "line 4".
  double time = 0;         ///< NaN if there is none.
  double predicted = 0;
  double observed = 0;
  std::string label = {};  ///< The true class.
  std::string answer = {};
  std::vector<std::string> cells = {};  ///< In FitReport::shown_columns.
};

/// The mean answer for typical rows as one column is varied, which is its partial dependence.
struct Effect {
  std::string column = {};
  bool dates = false;
  std::vector<double> values = {};  ///< Of a number, or else `levels`.
  std::vector<std::string> levels = {};
  std::vector<double> answers = {};
};

struct ColumnUse {
  std::string column = {};
  std::string use = {};  ///< What was done with it, in a few words.
};

struct FitReport {
  Ensemble ensemble;
  Stop stop = Stop::finished;
  Effort effort = Effort::normal;
  std::size_t rows = 0;
  std::size_t folds = 0;

  /// Each row is predicted by the members that did not train on it. These predictions also chose
  /// the members, so the score is a little optimistic.
  Score validation = {};
  /// By how much: what the loss rises when each fold's choices are made on the other folds.
  std::optional<double> optimism = {};
  Score baseline = {};               ///< Of the mean, or of the shares of the classes.
  std::optional<Score> linear = {};  ///< Of the linear candidate, cross-validated likewise.
  std::optional<Score> test = {};

  std::vector<CandidateReport> candidates = {};
  std::vector<ColumnImportance> importance =
      {};  ///< Largest first; of wide data, only the leaders.
  std::vector<CalibrationBin> calibration = {};
  /// Of the chosen projected candidate with the most weight; unset if none was chosen.
  std::optional<std::size_t> rank = {};
  /// The multiply-adds of the same steps on full rows, over those that were taken.
  double saving = 1;
  double seconds = 0;
  std::vector<std::string> warnings = {};

  std::string folding = {};                 ///< How the folds were made, in one line.
  std::optional<UnseenLevels> unseen = {};  ///< Set if the score rests on one column's many levels.
  /// Each row's answer from the members that did not train on it. It is NaN, with a class past the
  /// last, for a row without a target or one that no fold holds out.
  Predictions cross_validated = {};

  std::vector<OperatingPoint> thresholds = {};  ///< For two classes: the best few.
  std::vector<OperatingPoint> curve = {};       ///< Many, from the highest threshold down.
  std::vector<CoverageReport> intervals = {};
  std::string time_column = {};  ///< Empty if there is no time.
  bool time_is_date = false;     ///< Times are then days since 1970.
  std::vector<TimeBin> over_time = {};
  std::vector<Effect> effects = {};  ///< Of the main columns.
  std::vector<ColumnUse> columns = {};

  // These show rows of the data, so they are not saved with the model.
  std::vector<HeldOutRow> worst = {};
  std::vector<HeldOutRow> sample = {};  ///< A few hundred, which are the latest if there is a time.
  std::vector<std::string> shown_columns = {};
};

/// Compares linear models, networks and trees by cross-validation, and blends the best.
/// Throws InputError before work starts, and CancelledError if it is cancelled before any result.
[[nodiscard]] FitReport fit(const Dataset& data, const FitOptions& options = {});

}  // namespace rankstream
