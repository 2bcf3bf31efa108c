#pragma once

#include "encodings/encoded_source.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "model/parameters.h"
#include "model/query.h"
#include "rankstream/ensemble.h"

namespace rankstream {
namespace model {

struct Member {
  encodings::Encoding encoding = {};
  Parameters parameters = {};
  std::vector<Activation> activations = {};
  double weight = 0;
};

}  // namespace model

/// Its scores are `bias` plus the members' outputs times their weights. Softmax or sigmoid turns
/// them into probabilities, or else they are the scaled targets.
struct Ensemble::Contents {
  features::Schema schema = {};
  features::TargetEncoding targets = {};
  encodings::Encoder encoder = {};
  std::vector<model::Member> members = {};
  std::vector<double> bias = {};
  std::string report = {};  ///< JSON.
  std::string source = "the ensemble";
};

namespace model {

/// Adds `weight` times a network's outputs on `rows` of a source to the rows of `scores`.
void add_outputs(const Parameters& parameters, std::span<const Activation> activations,
                 double weight, const features::RowSource& source, features::Rows rows,
                 View scores);

/// Turns an ensemble's scores into predictions. The scores are overwritten.
void store_scores(View scores, std::size_t first, const features::TargetEncoding& encoding,
                  Predictions& predictions);

/// New data matched to an ensemble and checked, so that predicting cannot fail on it later. The
/// ensemble needs no members until `answer` is called.
class EnsembleQuery {
 public:
  /// With `need_targets`, targets that are absent or unusable are refused; else they are skipped.
  EnsembleQuery(const Dataset::Contents& data, const Ensemble::Contents& ensemble,
                bool need_targets, ThreadPool& pool, Warnings& warnings);

  /// Gives the predictions to `listener` in order. Returns a score if there are targets.
  std::optional<Score> answer(Warnings& warnings, const Listener& listener = {});

 private:
  [[nodiscard]] Predictions evaluate(const features::RowList& rows) const;

  const features::Table& table_;
  const Ensemble::Contents& ensemble_;
  ThreadPool& pool_;
  Communicator alone_;
  encodings::TableCoder coder_;
  Query query_;
};

/// Everything about an ensemble but its tensors.
[[nodiscard]] io::Json describe(const Ensemble::Contents& ensemble);
[[nodiscard]] io::TensorFile to_file(const Ensemble& ensemble);
[[nodiscard]] Ensemble ensemble_from_file(io::TensorFile file, const std::string& source);
[[nodiscard]] bool holds_ensemble(const io::TensorFile& file, const std::string& source);

}  // namespace model
}  // namespace rankstream
