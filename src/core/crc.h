#pragma once

#include <isa-l/crc.h>

#include <cstdint>
#include <span>

#include "core/matrix.h"

namespace rankstream {

/// A running CRC-32.
class Crc {
 public:
  /// Any run of values without padding.
  template <class Values>
  void add(const Values& values) {
    const std::span all(values);
    if (!all.empty())
      value_ = crc32_gzip_refl(value_, reinterpret_cast<const unsigned char*>(all.data()),
                               all.size_bytes());
  }
  void add_matrix(ConstView values) {
    for (std::size_t i = 0; i < values.rows; ++i) add(std::span(values.row(i), values.columns));
  }

  [[nodiscard]] std::uint32_t value() const { return value_; }

 private:
  std::uint32_t value_ = 0;
};

}  // namespace rankstream
