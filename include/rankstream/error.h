#pragma once

#include <stdexcept>

namespace rankstream {

/// The data or the options cannot be used. The message gives the place, the cause and a remedy.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Work that began with usable input could not be finished, for instance on a full disk.
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The loss or the weights grew without bound.
class DivergedError : public RunError {
 public:
  using RunError::RunError;
};

/// The progress callback returned false before there was any result to give.
class CancelledError : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace rankstream
