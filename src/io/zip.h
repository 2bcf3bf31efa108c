#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "io/bytes.h"

namespace rankstream::io {

[[nodiscard]] inline bool is_zip(std::string_view head) { return head.starts_with("PK\x03\x04"); }

/// The files in a zip archive.
class Zip {
 public:
  Zip(Bytes bytes, std::string source);

  /// Their names and stated sizes. What macOS adds to an archive is left out.
  [[nodiscard]] const std::map<std::string, std::size_t>& members() const { return members_; }
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] const std::string& source() const { return source_; }

  /// Refuses the archive if a member states a size above `free` bytes and above `expansion` times
  /// the archive's. No member is ever unpacked beyond its stated size.
  void require_expansion(std::size_t free, std::size_t expansion, const Message& remedy) const;
  /// Gives a member's contents to `take` in pieces.
  void read(const std::string& name, const std::function<void(std::string_view)>& take) const;
  [[nodiscard]] Bytes extract(const std::string& name) const;

 private:
  Bytes bytes_;
  std::string source_;
  std::map<std::string, std::size_t> members_;
};

}  // namespace rankstream::io
