#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/memory.h"
#include "io/file.h"

namespace rankstream::io {

/// Bytes in memory, aligned for any number, or in a file. They carry their room: the size up to
/// which they, and each thing that is made from them, may be held in memory.
class Bytes {
 public:
  Bytes() = default;
  /// Pages that are never written cost no memory.
  explicit Bytes(std::size_t size, std::size_t room = unlimited) : room_(room) { resize(size); }
  explicit Bytes(std::string_view contents);
  Bytes(std::shared_ptr<const File> file, std::size_t room) : file_(std::move(file)), room_(room) {}

  [[nodiscard]] bool in_memory() const { return !file_; }
  /// Null for bytes in memory.
  [[nodiscard]] const std::shared_ptr<const File>& file() const { return file_; }
  [[nodiscard]] std::size_t room() const { return room_; }
  void set_room(std::size_t room) { room_ = room; }
  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] Bytes clone() const;
  /// Moves them into memory if they fit their room.
  void load();

  // These two are for bytes in memory.

  /// Keeps the contents; new bytes are not set.
  void resize(std::size_t size);
  [[nodiscard]] char* data() { return memory_.get(); }

  /// Any number of threads may call it.
  void copy(std::size_t offset, std::span<char> out) const;
  /// The start, with any header.
  [[nodiscard]] std::string head() const;
  /// For a file this is a mapping. Whoever reads through it calls `reached` as they go, so that the
  /// pages behind them are let go.
  [[nodiscard]] std::string_view view() const;
  void reached(std::size_t offset) const {
    if (file_ && offset - shed_at_ >= 2 * mebibyte) shed(offset);
  }

 private:
  struct Release {
    void operator()(char* memory) const;
  };

  void shed(std::size_t offset) const;

  std::unique_ptr<char, Release> memory_;
  std::size_t size_ = 0;
  std::shared_ptr<const File> file_;
  std::size_t room_ = unlimited;
  mutable std::shared_ptr<char> mapping_;
  mutable std::size_t shed_at_ = 0;
};

/// Refuses `bytes` in memory if that is past the limit on files or past this machine's memory.
void require_room(std::size_t bytes, std::string_view source);

/// The whole of a file or pipe, in memory. "-" is standard input.
[[nodiscard]] Bytes read_file(const std::filesystem::path& path);

/// The same, but a file is not read yet, and all but a short pipe goes to a temporary file, so that
/// the bytes are cheap to keep and to clone.
[[nodiscard]] Bytes open_file(const std::filesystem::path& path, std::size_t room);

}  // namespace rankstream::io
