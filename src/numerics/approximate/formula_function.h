#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/message.h"
#include "numerics/approximate/formula.h"
#include "numerics/approximate/series.h"
#include "numerics/approximate/target_function.h"

namespace rankstream::approximation {

/// A formula as a function, which takes its limit at a point where the formula has no value. One
/// thread may use it at a time.
class FormulaFunction final : public TargetFunction {
 public:
  FormulaFunction(Formula formula, std::vector<Variable> domain);

  [[nodiscard]] double value(std::span<const double> point) const override;
  [[nodiscard]] Jet enclose(const Cell& cell, std::size_t order) const override;
  [[nodiscard]] std::optional<Expansion> smoothed(const Cell& cell) const override;
  [[nodiscard]] bool is_formula() const override { return true; }

  /// Whether a step, sign or floor changed its value within the cell that was last enclosed.
  [[nodiscard]] bool stepped() const { return stepped_; }
  /// Whether a part of the formula may have a pole in that cell.
  [[nodiscard]] bool met_pole() const { return met_pole_; }
  /// Whether that makes the whole rough.
  [[nodiscard]] bool feels_pole() const { return feels_pole_; }
  /// Looks for a point in or near this small cell at which the formula, or a part of it that has a
  /// single argument, is 0/0 or 0 times infinity. If it has a limit there, enclosures use that.
  void remove_singularity(const Cell& cell);

  [[noreturn]] void refuse_point(std::span<const double> point, const Message& cause) const;

 private:
  /// A point of a formula of one variable at which intervals cannot find the limit.
  struct Anchor {
    double place = 0;
    std::vector<std::size_t> cancelled = {};  ///< The order of the common zero at each division.
    std::size_t length = 0;  ///< Of series that keep three terms through them; 0 if none do.
    Series at = {};
  };
  /// A node, as a function of the one earlier node through which it depends on several variables.
  struct Part {
    std::size_t argument = 0;
    std::unique_ptr<FormulaFunction> function = {};
  };
  /// How one evaluation departs from the plain one.
  struct Pass {
    const Anchor* anchor = nullptr;
    const std::vector<Interval>* at_ends = nullptr;  ///< Each node's values at the ends of a line.
    std::vector<Interval>* frozen = nullptr;         ///< Nodes with a defined entry are constant.
    double freezing_width = 0;  ///< Above 0, nodes that are too rough on this width are frozen.
  };

  [[nodiscard]] Series run(std::span<const Series> variables, const Pass& pass) const;
  [[nodiscard]] Series evaluate(std::size_t i, const Pass& pass) const;
  [[nodiscard]] Series run_in_range(std::span<const Series> variables) const;
  [[nodiscard]] Series along_line(Interval x, std::size_t length) const;
  [[nodiscard]] Series near_anchor(const Anchor& anchor, Interval x) const;
  [[nodiscard]] Interval beside(std::span<const double> place,
                                std::span<const Series> variables) const;
  [[nodiscard]] Interval just_around(std::size_t variable, double value) const;
  [[nodiscard]] Interval limit_at(std::span<const double> point) const;
  [[nodiscard]] Jet jet_of(const Cell& cell, std::size_t order,
                           std::vector<Interval>* frozen = nullptr) const;
  [[nodiscard]] bool has_anchors(std::size_t node) const;
  void find_parts();
  bool anchor_at(double place);

  Formula formula_;
  std::vector<Variable> domain_;
  std::vector<Interval> ranges_;  ///< Of each node, on the whole domain.
  std::vector<Anchor> anchors_;
  std::vector<std::vector<double>> singular_points_;  ///< Their like in several variables.
  std::vector<Part> parts_;  ///< For each node, once a singularity was met.
  mutable std::vector<Series> series_;
  mutable std::vector<double> values_;
  mutable bool stepped_ = false;
  mutable bool met_pole_ = false;
  mutable bool feels_pole_ = false;
  mutable std::vector<char> feels_;  ///< As `feels_pole_`, for each node.
};

}  // namespace rankstream::approximation
