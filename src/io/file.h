#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/immovable.h"

namespace rankstream::io {

/// What messages call the file at `path`.
[[nodiscard]] std::string source_name(const std::filesystem::path& path);

/// An open input or temporary file. Any number of threads may call `read_at`.
class File : Immovable {
 public:
  /// Refuses what cannot be read. "-" is standard input.
  explicit File(const std::filesystem::path& path);
  /// A temporary file in TMPDIR, or else /var/tmp. It has no name, so it goes when the process
  /// does, however that ends.
  File();
  ~File();

  /// 0 for a pipe, which only `read` can read.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const std::string& source() const { return source_; }

  /// Fills `out` from where the last call ended, and returns less than its size only at the end.
  [[nodiscard]] std::size_t read(std::span<char> out) const;
  void read_at(std::size_t offset, std::span<char> out) const;
  void append(std::string_view bytes);
  /// All of it as read-only memory, which the system loads as it is touched. Whoever reads through
  /// it calls `require_unchanged` afterwards.
  [[nodiscard]] std::shared_ptr<char> map() const;
  /// Throws a RunError if the file was written to since it was opened. `read_at` checks this too.
  void require_unchanged() const;

 private:
  std::string source_;
  int descriptor_ = -1;
  std::size_t size_ = 0;
  std::optional<std::int64_t> modified_;  ///< In nanoseconds. Unset for temporary files and pipes.
};

}  // namespace rankstream::io
