#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include "rankstream/approximate.h"
#include "rankstream/convert.h"
#include "rankstream/decompose.h"
#include "rankstream/export.h"
#include "rankstream/fit.h"
#include "rankstream/step_precision.h"
#include "rankstream/ulra.h"

namespace rankstream {

/// The words for an enumeration's values, in their order. Flags, JSON and files all use these.
template <class Enum>
inline constexpr std::nullptr_t names = nullptr;
#define RANKSTREAM_NAMES(Enum, ...)         \
  template <>                               \
  inline constexpr std::array names<Enum> { \
    __VA_ARGS__                             \
  }

RANKSTREAM_NAMES(Activation, "identity", "relu", "tanh", "sigmoid", "gelu", "softmax", "exp",
                 "threshold");
RANKSTREAM_NAMES(Task, "classify", "regress", "multilabel");
RANKSTREAM_NAMES(Scale, "standard", "shared", "none", "sparse");
RANKSTREAM_NAMES(StepPrecision, "float32", "bfloat16", "int16");
RANKSTREAM_NAMES(Optimizer, "adam", "sgd", "gd");
RANKSTREAM_NAMES(Schedule, "constant", "linear", "cosine");
RANKSTREAM_NAMES(Effort, "quick", "normal", "thorough");
RANKSTREAM_NAMES(ModelFamily, "linear", "networks", "trees");
RANKSTREAM_NAMES(Remainder, "carry", "drop");
RANKSTREAM_NAMES(Evidence, "proved", "conditional", "measured");
RANKSTREAM_NAMES(Stop, "finished", "stalled", "cancelled", "converged", "iteration-limit",
                 "time-limit");
RANKSTREAM_NAMES(TextFormat, "csv", "libsvm", "arff");
RANKSTREAM_NAMES(DateOrder, "dmy", "mdy", "ymd");

RANKSTREAM_NAMES(Objective, "total", "worst-slice");
RANKSTREAM_NAMES(Form, "shepard", "projected", "quadratic");
RANKSTREAM_NAMES(Verdict, "streamable", "non-streamable", "too-small");
RANKSTREAM_NAMES(Tier, "streamable", "learnable", "non-learnable");
RANKSTREAM_NAMES(Precision, "float32", "float64");
RANKSTREAM_NAMES(Method, "optimal", "uniform", "boxes", "fitted");
RANKSTREAM_NAMES(Norm, "sup", "l1");
RANKSTREAM_NAMES(Side, "both", "above", "below");
RANKSTREAM_NAMES(Lookup, "float32", "fixed16");
RANKSTREAM_NAMES(Inputs, "matrix", "columns", "plain");
RANKSTREAM_NAMES(Outside, "clamp", "extend");

template <class Enum>
constexpr const char* name_of(Enum value) {
  return names<Enum>.at(static_cast<std::size_t>(value));
}

template <class Enum>
constexpr std::optional<Enum> value_named(std::string_view name) {
  const auto found = std::ranges::find(names<Enum>, name);
  if (found == names<Enum>.end()) return std::nullopt;
  return static_cast<Enum>(found - names<Enum>.begin());
}

}  // namespace rankstream
