#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "command.h"
#include "core/names.h"
#include "core/text.h"
#include "rankstream/dialect.h"

namespace rankstream::cli {

[[nodiscard]] std::size_t parse_count(std::string_view flag, std::string_view text);
[[nodiscard]] double parse_real(std::string_view flag, std::string_view text);
[[nodiscard]] std::vector<std::string> split_commas(std::string_view text);

template <class Enum>
[[nodiscard]] Enum parse_word(std::string_view flag, std::string_view text) {
  const auto value = value_named<Enum>(text);
  if (!value) {
    refuse("{} is {}, but must be one of {}.", flag, in_quotes(text), fmt::join(names<Enum>, ", "));
  }
  return *value;
}

/// The same, but unset for "auto".
template <class Enum>
[[nodiscard]] std::optional<Enum> parse_word_or_auto(std::string_view flag, std::string_view text) {
  const auto value = value_named<Enum>(text);
  if (!value && text != "auto") {
    refuse("{} is {}, but must be one of auto, {}.", flag, in_quotes(text),
           fmt::join(names<Enum>, ", "));
  }
  return value;
}

/// Declares a command's arguments. It keeps CLI11, which is slow to compile, in one file, and
/// parses values strictly: CLI11 would read 010 as eight and wrap -1 around.
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  explicit Flags(CLI::App& app) : app_(app) {}

  /// The heading in --help for the flags that follow.
  void group(std::string title) { group_ = std::move(title); }
  void example(const std::string& text);

  /// A positional argument, or a flag that must be given.
  void required(const std::string& name, std::string& into, const std::string& help);
  void toggle(const std::string& name, bool& into, const std::string& help);
  void toggle(const std::string& name, const std::function<void()>& set, const std::string& help);
  void custom(const std::string& name, const std::string& value, const Setter& set,
              const std::string& help);
  void repeated(const std::string& name, const std::string& value, std::vector<std::string>& into,
                const std::string& help);

  template <class T>
  void value(const std::string& name, const std::string& value, T& into, const std::string& help) {
    custom(
        name, value, [name, &into](const std::string& text) { assign(name, text, into); }, help);
  }

  [[nodiscard]] std::size_t declared() const;
  /// After parsing: a flag that was given, among all but the first `skipped`. Empty if none was.
  [[nodiscard]] std::string first_given(std::size_t skipped) const;

 private:
  template <class T>
  static void assign(std::string_view flag, const std::string& text, std::optional<T>& into) {
    assign(flag, text, into.emplace());
  }
  template <class T>
  static void assign(std::string_view flag, const std::string& text, T& into) {
    if constexpr (std::is_enum_v<T>) {
      into = parse_word<T>(flag, text);
    } else if constexpr (std::is_integral_v<T>) {
      into = parse_count(flag, text);
    } else if constexpr (std::is_floating_point_v<T>) {
      into = parse_real(flag, text);
    } else {
      into = text;
    }
  }

  CLI::App& app_;
  std::string group_ = "Options";
};

/// The flags of every command that reads a table.
void add_dialect_flags(Flags& flags, Dialect& dialect);
void add_threads_flag(Flags& flags, std::size_t& threads);
/// --json, --seed and --threads.
void add_run_flags(Flags& flags, bool& json, std::uint64_t& seed, std::size_t& threads);

void add_report_flag(Flags& flags, std::optional<std::filesystem::path>& page);

}  // namespace rankstream::cli
