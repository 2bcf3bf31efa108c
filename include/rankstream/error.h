#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace rankstream {

enum class ErrorKind { input, missing_file, run, diverged, cancelled };

/// What a program can act on without reading an error's message.
class ErrorDetails {
 public:
  ErrorDetails(ErrorKind kind, std::string option) : kind_(kind), option_(std::move(option)) {}

  [[nodiscard]] ErrorKind kind() const { return kind_; }
  /// The first option that the message names, such as "learning_rate"; empty if it names none.
  [[nodiscard]] const std::string& option() const { return option_; }

 private:
  ErrorKind kind_;
  std::string option_;
};

/// The data or the options cannot be used. The message gives the place, the cause and a remedy.
class InputError : public std::invalid_argument, public ErrorDetails {
 public:
  explicit InputError(const std::string& message, std::string option = {},
                      ErrorKind kind = ErrorKind::input)
      : std::invalid_argument(message), ErrorDetails(kind, std::move(option)) {}
};

/// Work that began with usable input could not be finished, for instance on a full disk.
class RunError : public std::runtime_error, public ErrorDetails {
 public:
  explicit RunError(const std::string& message, std::string option = {},
                    ErrorKind kind = ErrorKind::run)
      : std::runtime_error(message), ErrorDetails(kind, std::move(option)) {}
};

/// The loss or the weights grew without bound.
class DivergedError : public RunError {
 public:
  explicit DivergedError(const std::string& message, std::string option = {})
      : RunError(message, std::move(option), ErrorKind::diverged) {}
};

/// The progress callback returned false before there was any result to give.
class CancelledError : public RunError {
 public:
  explicit CancelledError(const std::string& message)
      : RunError(message, {}, ErrorKind::cancelled) {}
};

}  // namespace rankstream
