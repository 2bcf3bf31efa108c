#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>

#include "rankstream/error.h"

namespace rankstream {

/// How a front end writes an option, alone or (if `value` is not empty) set to a value.
using OptionSpeller = std::string (*)(std::string_view name, std::string_view value);

/// A front end calls this once, as it starts. Until then options are written in backquotes.
void spell_options_with(OptionSpeller speller);

/// A text for the user. Its source names an option as `name` or `name=value`, and the front end
/// spells that. Only the library's own literals are searched for options, never a user's text.
struct Message {
  Message() = default;
  Message(const char* literal);

  std::string text;
  std::string option;  ///< The first that it names.

  bool operator==(const Message&) const = default;
};

}  // namespace rankstream

template <>
struct fmt::formatter<rankstream::Message> : formatter<std::string_view> {
  auto format(const rankstream::Message& message, format_context& context) const {
    return formatter<std::string_view>::format(message.text, context);
  }
};

namespace rankstream {

template <class... Arguments>
Message message(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
#if FMT_VERSION >= 100000
  Message result(format.get().data());
#else
  Message result(fmt::string_view(format).data());
#endif
  result.text = fmt::vformat(result.text, fmt::make_format_args(arguments...));
  [[maybe_unused]] const auto inherit_option = [&]<class T>(const T& argument) {
    if constexpr (std::is_same_v<T, Message>) {
      if (result.option.empty()) result.option = argument.option;
    }
  };
  (inherit_option(arguments), ...);
  return result;
}

/// Throws an Error with a formatted message.
template <class Error = InputError, class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const Message said = message(format, std::forward<Arguments>(arguments)...);
  throw Error(said.text, said.option);
}

}  // namespace rankstream
