#include "support/writers.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>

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

std::string compress(std::string_view data, const char* codec) {
  std::string packed(2 * data.size() + 1024, '\0');
  std::size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_add_filter_by_name(writer, codec);
  archive_write_set_format_raw(writer);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, packed.data(), packed.size(), &used);
  archive_entry* entry = archive_entry_new();
  archive_entry_set_filetype(entry, AE_IFREG);
  archive_write_header(writer, entry);
  archive_write_data(writer, data.data(), data.size());
  archive_entry_free(entry);
  archive_write_free(writer);
  return packed.substr(0, used);
}

}  // namespace rankstream::test
