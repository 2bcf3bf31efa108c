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
#include "rankstream/ulra.h"

namespace rankstream {

/// The words for an enumeration's values, in their order. Flags, JSON and files all use these.
template <class Enum>
inline constexpr std::nullptr_t names = nullptr;

template <>
inline constexpr std::array names<Activation>{"identity", "relu",    "tanh", "sigmoid",
                                              "gelu",     "softmax", "exp",  "threshold"};
template <>
inline constexpr std::array names<Task>{"classify", "regress"};
template <>
inline constexpr std::array names<Scale>{"standard", "shared", "none"};
template <>
inline constexpr std::array names<Optimizer>{"adam", "sgd", "gd"};
template <>
inline constexpr std::array names<Schedule>{"constant", "linear", "cosine"};
template <>
inline constexpr std::array names<Remainder>{"carry", "drop"};
template <>
inline constexpr std::array names<Evidence>{"proved", "conditional", "measured"};
template <>
inline constexpr std::array names<Stop>{"finished", "stalled", "cancelled", "converged",
                                        "iteration-limit"};
template <>
inline constexpr std::array names<TextFormat>{"csv", "libsvm"};
template <>
inline constexpr std::array names<DateOrder>{"dmy", "mdy", "ymd"};

template <>
inline constexpr std::array names<Objective>{"total", "worst-slice"};
template <>
inline constexpr std::array names<Form>{"shepard", "projected", "quadratic"};
template <>
inline constexpr std::array names<Verdict>{"streamable", "non-streamable", "too-small"};
template <>
inline constexpr std::array names<Tier>{"streamable", "learnable", "non-learnable"};
template <>
inline constexpr std::array names<Precision>{"float32", "float64"};
template <>
inline constexpr std::array names<Method>{"optimal", "uniform", "boxes", "fitted"};
template <>
inline constexpr std::array names<Norm>{"sup", "l1"};
template <>
inline constexpr std::array names<Side>{"both", "above", "below"};
template <>
inline constexpr std::array names<Lookup>{"float32", "fixed16"};
template <>
inline constexpr std::array names<Outside>{"clamp", "extend"};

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
