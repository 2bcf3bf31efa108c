#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <type_traits>

#include "arrays.h"
#include "core/immovable.h"
#include "core/names.h"
#include "core/text.h"

namespace rankstream::python {

using Keywords = std::map<std::string_view, std::string_view>;

/// While it lives, this thread's messages call some of the library's options by other keywords.
struct RenamedKeywords : Immovable {
  explicit RenamedKeywords(const Keywords& keywords) { current = &keywords; }
  ~RenamedKeywords() { current = nullptr; }

  static inline thread_local const Keywords* current = nullptr;
};

/// The keyword by which a caller gave, or can give, the library's option `name`.
inline std::string_view keyword_for(std::string_view name) {
  const Keywords* renamed = RenamedKeywords::current;
  if (renamed != nullptr && renamed->contains(name)) return renamed->at(name);
  return name == "labels" ? "y" : name;
}

/// An underscore may stand for a dash.
template <class Enum>
Enum named(const Message& option, std::string name) {
  const std::string given = name;
  std::ranges::replace(name, '_', '-');
  if (const auto value = value_named<Enum>(name)) return *value;
  refuse("{} is {}, but must be one of {}.", option, in_quotes(given),
         fmt::join(names<Enum>, ", "));
}

/// Keyword arguments. One that is None or absent leaves the library's default.
class Options {
 public:
  explicit Options(nb::dict given) : given_(std::move(given)) {}

  [[nodiscard]] nb::object operator[](const char* name) const {
    return given_.contains(name) ? nb::object(given_[name]) : nb::none();
  }

  template <class T>
  void read(const char* name, T& field) const {
    if (const nb::object value = (*this)[name]; !value.is_none()) field = convert<T>(name, value);
  }

  template <class T>
  void read(const char* name, std::optional<T>& field) const {
    if (const nb::object value = (*this)[name]; !value.is_none()) field = convert<T>(name, value);
  }

  /// Use RANKSTREAM_READ, which gives `spelled`.
  template <class... Fields>
  void read_fields(std::string_view spelled, Fields&... fields) const {
    (read(take_field_name(spelled).c_str(), fields), ...);
  }

 private:
  template <class T>
  static const char* wanted() {
    if (std::is_unsigned_v<T>) return "a whole number of 0 or more";
    if (std::is_floating_point_v<T>) return "a number";
    if (std::is_same_v<T, std::vector<std::size_t>>) return "whole numbers of 1 or more";
    return std::is_same_v<T, std::string> ? "a string" : "as the docstring describes";
  }

  template <class T>
  static T convert(const char* name, nb::handle value) {
    if constexpr (std::is_enum_v<T>) {
      return named<T>(Message(fmt::format("`{}`", name).c_str()),
                      convert<std::string>(name, value));
    } else if constexpr (std::is_same_v<T, bool>) {
      return static_cast<bool>(nb::bool_(value));
    } else if constexpr (std::is_class_v<T> && !std::is_default_constructible_v<T>) {
      return nb::cast<T>(value);
    } else {
      T result{};
      if (nb::try_cast(value, result)) return result;
      const std::string message = fmt::format("{} is {}, but must be {}.", keyword_for(name),
                                              printable(nb::repr(value).c_str()), wanted<T>());
      if (PyNumber_Check(value.ptr()) != 0 && std::is_arithmetic_v<T>)
        throw InputError(message, name);
      throw nb::type_error(message.c_str());
    }
  }

  nb::dict given_;
};

/// Sets each listed field, such as `options.rank`, from the keyword of the same name.
#define RANKSTREAM_READ(given, ...) (given).read_fields(#__VA_ARGS__, __VA_ARGS__)

}  // namespace rankstream::python
