#include "support/writers.h"

#include <fmt/core.h>
#include <libdeflate.h>

namespace rankstream::test {

std::string npy(std::string_view type, std::string_view shape, std::string_view data,
                bool fortran_order) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type,
                                   fortran_order ? "True" : "False", shape);
  header.resize(117, ' ');
  return fmt::format("\x93NUMPY\x01{0}v{0}{1}\n{2}", '\0', header, data);  // 'v' is 118.
}

std::string idx(char type, const std::vector<unsigned>& shape, std::string_view data) {
  std::string file{'\0', '\0', type, static_cast<char>(shape.size())};
  for (const unsigned length : shape) {
    for (const unsigned shift : {24U, 16U, 8U, 0U}) file += static_cast<char>(length >> shift);
  }
  return file.append(data);
}

std::string gzip(std::string_view data) {
  libdeflate_compressor* packer = libdeflate_alloc_compressor(6);
  std::string packed(libdeflate_gzip_compress_bound(packer, data.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(packer, data.data(), data.size(), packed.data(), packed.size()));
  libdeflate_free_compressor(packer);
  return packed;
}

}  // namespace rankstream::test
