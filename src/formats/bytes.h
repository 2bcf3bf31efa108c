#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace rankstream::formats {

/// A buffer aligned for any number. Pages that are never written cost no memory.
class Bytes {
 public:
  Bytes() = default;
  explicit Bytes(std::size_t size) { resize(size); }
  explicit Bytes(std::string_view contents);

  /// Keeps the contents; new bytes are not set.
  void resize(std::size_t size);
  [[nodiscard]] char* data() { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return memory_ ? size_ : 0; }
  [[nodiscard]] std::string_view view() const { return {memory_.get(), size()}; }

 private:
  struct Release {
    void operator()(char* memory) const;
  };

  std::unique_ptr<char, Release> memory_;
  std::size_t size_ = 0;
};

/// What messages call the file at `path`.
[[nodiscard]] std::string source_name(const std::filesystem::path& path);

/// Refuses `bytes` of input if that is past the limit on files or past this machine's memory.
void require_room(std::size_t bytes, std::string_view source);

/// The whole of a file or pipe. "-" is standard input.
[[nodiscard]] Bytes read_file(const std::filesystem::path& path);

}  // namespace rankstream::formats
