#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/message.h"

namespace rankstream {

/// Collects warnings for a report, and passes each to a listener as it arises.
class Warnings {
 public:
  Warnings() = default;
  explicit Warnings(std::function<void(const std::string&)> listener)
      : listener_(std::move(listener)) {}

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    all_.push_back(message(format, std::forward<Arguments>(arguments)...).text);
    if (listener_) listener_(all_.back());
  }

  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

 private:
  std::function<void(const std::string&)> listener_;
  std::vector<std::string> all_;
};

}  // namespace rankstream
