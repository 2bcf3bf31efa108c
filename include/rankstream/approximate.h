#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rankstream/network.h"
#include "rankstream/result.h"
#include "rankstream/tensor.h"

namespace rankstream {

enum class Method {
  optimal,  ///< One variable: the fewest linear pieces, as a ReLU network.
  uniform,  ///< One variable: ceil(M length / tolerance) even pieces, for a Lipschitz constant M.
  boxes,    ///< A constant on each cell of a grid, in two ReLU layers. Its norm is l1.
  fitted,   ///< One hidden layer, grown until the proof passes.
};

enum class Norm {
  sup,
  l1,  ///< The integral of the error's size over the domain.
};

/// Where the network must stay beside the function.
enum class Side { both, above, below };

/// What a network is held to, and how hard to try proving it.
struct Claim {
  std::optional<double> tolerance = {};
  std::optional<Norm> norm = {};  ///< Unset, it is sup, but l1 for boxes.
  bool relative = false;          ///< The error is a share of |f|. For one variable.
  Side side = Side::both;
  /// With float32, the error includes the rounding of the inputs and of every operation.
  Precision precision = Precision::float64;
  std::optional<double> lipschitz = {};       ///< The function's: for `uniform`, or for a callable.
  std::optional<double> loss_lipschitz = {};  ///< A loss's, to bound the change in its risk.
  std::optional<std::size_t> max_boxes = {};  ///< A proof's budget. Unset, up to a million.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

struct ApproximateOptions {
  Claim claim = {};
  std::optional<Method> method = {};       ///< Unset, optimal for one variable and fitted for more.
  std::optional<std::size_t> pieces = {};  ///< In place of a tolerance: find the least error.
  std::optional<Activation> activation = {};  ///< For fitted: tanh, sigmoid, exp or relu.
  std::size_t max_units = 256;                ///< Where fitted gives up.
};

struct ApproximateReport {
  Network network;
  std::optional<double> tolerance = {};
  double error = 0;  ///< An upper bound, unless it is only `measured`. It may be infinite.
  std::optional<bool> tolerance_met = {};
  Evidence evidence = Evidence::proved;
  std::string scope = {};  ///< What the evidence covers, or what it assumes.

  Norm norm = Norm::sup;
  double lower_bound = 0;  ///< The error is at least this.
  double rounding = 0;     ///< The part of `error` that stands for rounding in evaluation.
  /// A point at which the claim fails. If it is unmet without one, the proof was not decided.
  std::optional<std::vector<double>> counterexample = {};
  std::size_t boxes = 0;  ///< That the proof examined.
  bool out_of_budget = false;

  std::optional<Method> method = {};
  std::size_t units = 0;  ///< In all hidden layers.
  std::optional<std::size_t> pieces = {};
  /// In one variable and the sup norm, it is proved that no continuous piecewise-linear function
  /// with fewer pieces meets the tolerance or, without one, reaches this error.
  std::optional<std::size_t> pieces_lower_bound = {};
  std::optional<double> lipschitz = {};   ///< A bound for the network, on the domain.
  std::optional<double> risk_bound = {};  ///< The loss's Lipschitz constant times the error.
  double seconds = 0;
};

using Function = std::function<double(std::span<const double>)>;

/// Up to three variables are `proved`, and more are `measured`.
[[nodiscard]] ApproximateReport approximate(std::string_view formula,
                                            const std::vector<Variable>& domain,
                                            const ApproximateOptions& options);
/// `conditional` on a Lipschitz constant if the claim has one, and else `measured`.
[[nodiscard]] ApproximateReport approximate(const Function& function,
                                            const std::vector<Variable>& domain,
                                            const ApproximateOptions& options);
/// The bound covers the table's rows.
[[nodiscard]] ApproximateReport approximate(const Dataset& table,
                                            const ApproximateOptions& options);

/// Proves or refutes the claim from the weights alone. Inputs are matched to the variables by name
/// if they all have those names, and by position if none has.
[[nodiscard]] ApproximateReport verify(const Network& network, std::string_view formula,
                                       const std::vector<Variable>& domain, const Claim& claim);

struct SeparateOptions {
  double margin = 1;
  std::vector<std::string> names = {};  ///< Of the coordinates, if they have any.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

struct SeparateReport {
  Network network;
  double margin = 0;  ///< Proved at every point, and above the one that was asked for.
  std::size_t units = 0;
  double seconds = 0;
};

/// A network above the margin at each row of `a`, and below its negative at each row of `b`.
[[nodiscard]] SeparateReport separate(const Matrix& a, const Matrix& b,
                                      const SeparateOptions& options = {});

struct CircuitOptions {
  /// For a netlist: inputs and outputs are -1 and 1, not 0 and 1. A truth table keeps its own.
  bool signed_values = false;
  std::size_t outputs = 1;  ///< For a truth table: how many of its last columns are outputs.
  std::uint64_t seed = 0;
  std::size_t threads = 0;
  ProgressCallback on_progress = {};
};

struct CircuitReport {
  Network network;
  double error = 0;  ///< The share of the checked inputs at which an output is wrong.
  Evidence evidence = Evidence::proved;  ///< `measured` if the inputs were sampled.
  std::size_t checked_points = 0;
  std::size_t gates = 0;  ///< Of a netlist.
  std::size_t units = 0;
  std::size_t pass_through = 0;  ///< Units that only carry a signal to a later layer.
  double seconds = 0;
};

/// Turns a truth table or an ISCAS .bench netlist into a network of threshold units.
[[nodiscard]] CircuitReport circuit(const std::filesystem::path& path,
                                    const CircuitOptions& options = {});
/// The same for the text of a netlist.
[[nodiscard]] CircuitReport circuit_from_netlist(std::string_view text,
                                                 const CircuitOptions& options = {});

}  // namespace rankstream
