#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "numerics/approximate/formula.h"

namespace rankstream::approximation {

/// In the order of Elementary, and then those that are made of others.
inline constexpr auto function_names = std::to_array<std::string_view>(
    {"exp",     "log",   "sin",   "cos",       "tan", "asin", "acos",     "atan",  "sinh", "cosh",
     "tanh",    "asinh", "acosh", "atanh",     "erf", "erfc", "softplus", "ln",    "log2", "log10",
     "log1p",   "expm1", "sqrt",  "cbrt",      "abs", "step", "sign",     "floor", "ceil", "relu",
     "sigmoid", "silu",  "gelu",  "gelu_tanh", "min", "max",  "pow"});

/// Makes nodes, sharing equal ones and folding constants.
class Builder {
 public:
  std::size_t constant(Interval value) { return share({.value = value}); }
  std::size_t variable(std::size_t position) { return share({Op::variable, position}); }
  std::size_t unary(Op op, std::size_t a) { return make({op, a, a}); }
  std::size_t call(Elementary function, std::size_t a) {
    return make({Op::elementary, a, a, function});
  }
  std::size_t scaled(Interval scale, std::size_t a) {
    return binary(Op::multiply, constant(scale), a);
  }
  std::size_t shifted(double shift, std::size_t a) { return binary(Op::add, constant(shift), a); }

  std::size_t binary(Op op, std::size_t a, std::size_t b) {
    if (op == Op::multiply && a == b) return raised(a, constant(2));
    if (op == Op::multiply) {
      for (const auto& [plain, other] : {std::pair{a, b}, {b, a}}) {
        const auto [scale, base] = without_scale(plain);
        const auto [log_scale, log] = without_scale(other);
        const Node node = nodes_[log];
        if (node.op == Op::elementary && node.function == Elementary::log && node.a == base)
          return scaled(scale * log_scale, unary(Op::times_log, base));
      }
    }
    if (op == Op::multiply || op == Op::divide) {
      if (const auto regrouped = with_like_factor(op, a, b)) return *regrouped;
    }
    return make({op, a, b});
  }

  std::size_t raised(std::size_t base, std::size_t exponent) {
    if (nodes_[exponent].op == Op::constant)
      return make({.op = Op::raise, .a = base, .b = base, .value = nodes_[exponent].value});
    return call(Elementary::exp, binary(Op::multiply, exponent, call(Elementary::log, base)));
  }

  std::size_t named(std::string_view name, std::size_t x, std::size_t y) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(function_names, name) - function_names.begin());
    if (index <= static_cast<std::size_t>(Elementary::softplus))
      return call(static_cast<Elementary>(index), x);
    for (const auto& [word, op] : {std::pair{"abs", Op::abs},
                                   {"step", Op::step},
                                   {"sign", Op::sign},
                                   {"floor", Op::floor}}) {
      if (name == word) return unary(op, x);
    }
    if (name == "ln") return call(Elementary::log, x);
    if (name == "log2" || name == "log10")
      return scaled(1 / enclose(Elementary::log, name == "log2" ? 2 : 10),
                    call(Elementary::log, x));
    if (name == "log1p") return call(Elementary::log, shifted(1, x));
    if (name == "expm1") return shifted(-1, call(Elementary::exp, x));
    if (name == "sqrt") return raised(x, constant(0.5));
    if (name == "cbrt")
      return binary(Op::multiply, unary(Op::sign, x),
                    raised(unary(Op::abs, x), constant(Interval(1) / 3)));
    if (name == "ceil") return scaled(-1, unary(Op::floor, scaled(-1, x)));
    if (name == "pow") return raised(x, y);
    if (name == "max") return binary(Op::max, x, y);
    if (name == "min") return scaled(-1, binary(Op::max, scaled(-1, x), scaled(-1, y)));
    return activation(name, x);
  }

  // Nodes that folding left unused are harmless, but the value must come last.
  Formula finish(std::size_t root) && {
    nodes_.resize(root + 1);
    return std::move(nodes_);
  }

 private:
  std::size_t activation(std::string_view name, std::size_t x) {
    if (name == "relu") return binary(Op::max, x, constant(0));
    const auto squashed = [&](Elementary function, std::size_t inner) {
      return scaled(0.5, shifted(1, call(function, inner)));
    };
    if (name == "gelu")
      return binary(Op::multiply, x, squashed(Elementary::erf, scaled(power(0.5, 0.5), x)));
    if (name == "gelu_tanh") {
      const std::size_t cubic = binary(Op::add, x, scaled(0.044715, raised(x, constant(3))));
      return binary(Op::multiply, x,
                    squashed(Elementary::tanh, scaled(power(2 / pi(), 0.5), cubic)));
    }
    const std::size_t sigmoid = squashed(Elementary::tanh, scaled(0.5, x));
    return name == "silu" ? binary(Op::multiply, x, sigmoid) : sigmoid;
  }

  // Joins b to the factor of a that has its source. So sin(x) y / x becomes (sin(x) / x) y, in
  // which the 0/0 belongs to a function of one variable.
  std::optional<std::size_t> with_like_factor(Op op, std::size_t a, std::size_t b) {
    const Node left = nodes_[a];
    const Node right = nodes_[b];
    if (left.op == Op::constant || right.op == Op::constant) return std::nullopt;
    if (left.source == right.source) return make({op, a, b});
    if (op == Op::divide && right.op == Op::multiply && right.source == b &&
        ++regroupings_ <= most_regroupings) {
      for (const auto& [first, second] : {std::pair{right.a, right.b}, {right.b, right.a}}) {
        if (const auto part = with_like_factor(op, a, first)) return binary(op, *part, second);
      }
    }
    if ((left.op != Op::multiply && left.op != Op::divide) || ++regroupings_ > most_regroupings)
      return std::nullopt;
    if (const auto part = with_like_factor(op, left.a, b)) return make({left.op, *part, left.b});
    if (left.op == Op::divide) return std::nullopt;
    const auto part = with_like_factor(op, left.b, b);
    return part ? std::optional(make({left.op, left.a, *part})) : std::nullopt;
  }

  [[nodiscard]] std::size_t source_of(const Node& node) const {
    if (node.op == Op::constant || node.op == Op::variable) return nodes_.size();
    const Node& a = nodes_[node.a];
    const Node& b = nodes_[node.b];
    if (a.op == Op::constant) return b.source;
    return b.op == Op::constant || a.source == b.source ? a.source : nodes_.size();
  }

  [[nodiscard]] std::pair<Interval, std::size_t> without_scale(std::size_t index) const {
    const Node& node = nodes_[index];
    if (node.op == Op::multiply && nodes_[node.a].op == Op::constant)
      return {nodes_[node.a].value, node.b};
    return {1, index};
  }

  std::size_t make(const Node& node) {
    const bool fixed = nodes_[node.a].op == Op::constant && nodes_[node.b].op == Op::constant;
    return fixed ? constant(fold_constants(node, nodes_[node.a].value, nodes_[node.b].value))
                 : share(node);
  }

  std::size_t share(Node node) {
    node.source = source_of(node);
    const auto key = std::tuple(node.op, node.a, node.b, node.function,
                                std::bit_cast<std::uint64_t>(node.value.lo),
                                std::bit_cast<std::uint64_t>(node.value.hi));
    const auto [place, added] = known_.try_emplace(key, nodes_.size());
    if (added) nodes_.push_back(node);
    return place->second;
  }

  // Shared factors can make the search for a like one exponential.
  static constexpr std::size_t most_regroupings = 2000;

  std::size_t regroupings_ = 0;
  Formula nodes_;
  std::map<std::tuple<Op, std::size_t, std::size_t, Elementary, std::uint64_t, std::uint64_t>,
           std::size_t>
      known_;
};

}  // namespace rankstream::approximation
