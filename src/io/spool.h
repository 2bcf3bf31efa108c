#pragma once

#include "io/bytes.h"

namespace rankstream::io {

/// Collects bytes in memory until they outgrow their room, and in a temporary file from then on.
class Spool {
 public:
  /// `expected` is a guess at the final size. If that is past the room, none of the room is used.
  explicit Spool(std::size_t room, std::size_t expected = 0);

  /// Space for the next `count` bytes, to be filled before the next call.
  [[nodiscard]] std::span<char> extend(std::size_t count) {
    if (used_ + count > buffer_.size()) make_room(count);
    used_ += count;
    return {buffer_.data() + used_ - count, count};
  }
  /// Takes back the end of the last extension.
  void shorten(std::size_t count) { used_ -= count; }
  void append(std::string_view bytes);
  [[nodiscard]] Bytes finish() &&;

 private:
  void make_room(std::size_t count);

  Bytes buffer_;
  std::size_t used_ = 0;
  std::size_t held_;  ///< The most to keep in `buffer_`.
  std::shared_ptr<File> file_;
};

}  // namespace rankstream::io
