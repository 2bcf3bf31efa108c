#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/file_reader.h"
#include "model/predictor.h"
#include "model/tree.h"

namespace rankstream::model {

/// Its outputs are `start` plus `scale` times the sum of the trees. Two classes have one output,
/// which is the second's score.
struct TreeSum {
  std::vector<std::shared_ptr<const Tree>> trees = {};
  std::vector<double> start = {};
  double scale = 1;
  /// The outputs of a forest are answers under this link, whose inverse makes them scores.
  Activation link = Activation::identity;

  /// Adds `weight` times the scores that follow from sums, which are outputs x rows, to rows x
  /// scores.
  void add_scores(ConstView sums, double weight, View scores) const;
};

/// Answers this near to 0, or to 1 under a sigmoid, count as this.
inline constexpr float least_answer = 1e-6F;

/// Whether a member can split one of the codes so, and be exported.
[[nodiscard]] bool is_split_of(const encode::Binning& binning, const kernels::Split& split);

/// Boosted trees or a forest, as a member.
class Trees final : public Predictor {
 public:
  explicit Trees(TreeSum sum) : Predictor({.binned = true}), sum_(std::move(sum)) {}
  /// Takes its tensors from a file. `allows` says whether a split has a column to read.
  [[nodiscard]] static std::shared_ptr<const Trees> read(
      const io::Json& json, const std::string& prefix, std::size_t outputs,
      const io::FileReader& file, const std::function<bool(const kernels::Split&)>& allows);

  [[nodiscard]] const TreeSum& sum() const { return sum_; }

  /// The supply's rows must be coded, with their bins.
  void add_scores(const encode::RowSupply& supply, Rows rows, double weight,
                  View scores) const override;
  void add_scores(const std::uint8_t* const* columns, Rows rows, double weight, View scores) const;
  void add_influence(const encode::Encoder& encoder, std::span<const double> squares, double weight,
                     std::span<double> sums) const override;
  void mark_bins(std::vector<bool>& used) const override;
  [[nodiscard]] std::size_t size() const override;
  [[nodiscard]] io::Json describe() const override;
  void add_tensors(const std::string& prefix, io::TensorFile& file) const override;
  void export_to(Exporter& exporter) const override { exporter.add_trees(sum_); }

 private:
  TreeSum sum_;
};

}  // namespace rankstream::model
