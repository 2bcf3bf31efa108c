// Workbooks and npz files. A checksum would stop nearly every change to an archive, so the input is
// the members themselves: a name, a line feed and the contents of each, with "\n--\n" between them.
#include <archive.h>
#include <archive_entry.h>

#include <memory>
#include <string>

#include "fuzz.h"
#include "infer/types.h"
#include "table/read_table.h"

namespace {

std::string zip_of(std::string_view members) {
  std::string zip(2 * members.size() + 8192, '\0');
  std::size_t used = 0;
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(writer.get());
  archive_write_zip_set_compression_store(writer.get());
  archive_write_set_bytes_per_block(writer.get(), 0);
  archive_write_open_memory(writer.get(), zip.data(), zip.size(), &used);
  for (int count = 0; count < 12 && !members.empty(); ++count) {
    const std::string_view member = members.substr(0, members.find("\n--\n"));
    members.remove_prefix(std::min(member.size() + 4, members.size()));
    const std::string name(member.substr(0, member.find('\n')));
    const std::string_view contents = member.substr(std::min(name.size() + 1, member.size()));
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(),
                                                                         archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_filetype(entry.get(), AE_IFREG);
    archive_entry_set_size(entry.get(), static_cast<la_int64_t>(contents.size()));
    archive_write_header(writer.get(), entry.get());
    archive_write_data(writer.get(), contents.data(), contents.size());
  }
  archive_write_close(writer.get());
  zip.resize(used);
  return zip;
}

}  // namespace

void consume(std::string_view bytes) {
  using namespace rankstream;
  const table::Table table =
      table::parse_table(io::Bytes(zip_of(bytes)), infer::open_request(), "fuzz");
  walk(table);
  if (table.labels) walk(*table.labels);
}
