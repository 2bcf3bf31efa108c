#pragma once

#include <vector>

#include "approximate/formula.h"
#include "approximate/series.h"
#include "approximate/target_function.h"

namespace rankstream::approximation {

/// A formula as a function. One thread may use it at a time.
class FormulaFunction final : public TargetFunction {
 public:
  FormulaFunction(Formula formula, std::vector<Variable> domain);

  [[nodiscard]] double value(std::span<const double> point) const override;
  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t order) const override;
  [[nodiscard]] bool is_formula() const override { return true; }

  /// Whether a step, sign or floor changed its value within the cell that was last enclosed.
  [[nodiscard]] bool stepped() const { return stepped_; }
  /// If the formula, of one variable, is 0/0 at `place` and has a limit there, it takes that value
  /// from now on.
  bool remove_singularity(double place);

  [[noreturn]] void refuse_point(std::span<const double> point, const Message& cause) const;

 private:
  struct Anchor {
    double place = 0;
    std::vector<std::size_t> cancelled = {};  ///< The order of the common zero at each division.
    std::size_t length = 0;                   ///< Of series that keep three terms through them.
    Series at = {};
  };

  [[nodiscard]] Series run(std::span<const Series> variables, const Anchor* anchor = nullptr,
                           const std::vector<Interval>* at_ends = nullptr) const;
  [[nodiscard]] Series along_line(Interval x, std::size_t length) const;
  [[nodiscard]] Series near_anchor(const Anchor& anchor, Interval x) const;

  Formula formula_;
  std::vector<Variable> domain_;
  std::vector<Anchor> anchors_;
  mutable std::vector<Series> series_;
  mutable std::vector<double> values_;
  mutable bool stepped_ = false;
};

}  // namespace rankstream::approximation
