#include "table/read_table.h"

#include <utility>

#include "core/text.h"
#include "io/decompress.h"
#include "io/limits.h"
#include "io/safetensors.h"
#include "io/unicode.h"
#include "io/workbook.h"
#include "table/arrow_folder.h"
#include "table/formats.h"

namespace rankstream::table {
namespace {

void check(const Dialect& dialect) {
  if (dialect.index_base > 1U)
    refuse("`index_base` is {}, but must be 0 or 1.", dialect.index_base.value_or(0));
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',') {
    refuse("The decimal mark is {}, but must be '.' or ','.", in_quotes({&*dialect.decimal, 1}));
  }
  if (dialect.separator == '"' || dialect.separator == '\n' || dialect.separator == '\r') {
    refuse("A quote or a line end cannot be the separator. Give another character.");
  }
}

TextFormat text_format(std::string_view text, const Dialect& dialect) {
  if (dialect.format) return *dialect.format;
  if (is_arff(text)) return TextFormat::arff;
  return !dialect.separator && is_libsvm(text) ? TextFormat::libsvm : TextFormat::csv;
}

Table parse_text(io::Bytes bytes, const Request& request, const std::string& source) {
  if (io::is_safetensors(bytes.view()))
    refuse("{}: is a safetensors file, not data. Check the order of the arguments.", source);
  io::refuse_foreign(bytes, source);
  const io::Text text =
      io::decode(std::move(bytes), request.dialect.encoding, source, request.usual_encoding);
  Table table;
  switch (text_format(text.bytes.view(), request.dialect)) {
    case TextFormat::libsvm: table = read_libsvm(text.bytes, request, source); break;
    case TextFormat::arff: table = read_arff(text.bytes, request, source); break;
    default: table = read_csv(text.bytes, request, source);
  }
  if (!table.index_base) table.index_base = request.dialect.index_base;
  if (text.legacy) table.encoding = text.encoding;
  table.description += fmt::format(", {}, {} line ends", text.encoding, text.line_ends);
  return table;
}

Table parse_unpacked(io::Bytes bytes, const Request& request, const std::string& source,
                     bool zipped);

Table parse_zip(const io::Zip& zip, const Request& request, bool zipped) {
  if (io::is_workbook(zip)) return read_workbook(zip, request);
  zip.require_expansion(io::free_unpacked_bytes, io::max_expansion,
                        "If you trust the file, unpack it first.");
  if (is_npz(zip)) return read_npz(zip, request);
  if (zip.members().contains("content.xml"))
    refuse("{}: is an OpenDocument file, which cannot be read. Save the sheet as xlsx or CSV.",
           zip.source());
  if (zip.members().size() != 1 || zipped) {
    refuse("{}: is a zip archive of {}. Unpack it, and give the table's file.", zip.source(),
           zipped ? "archives" : counted(zip.members().size(), "file"));
  }
  Table table =
      parse_unpacked(zip.extract(zip.members().begin()->first), request, zip.source(), true);
  table.description.insert(0, "zipped ");
  return table;
}

Table parse_unpacked(io::Bytes bytes, const Request& request, const std::string& source,
                     bool zipped) {
  const std::string head = bytes.head();
  if (io::is_zip(head)) return parse_zip({std::move(bytes), source}, request, zipped);
  if (is_columnar(head)) return read_columnar(std::move(bytes), request, source);
  if (io::is_array(bytes)) return read_array(std::move(bytes), request, source);
  return parse_text(std::move(bytes), request, source);
}

Table parse_packed(io::Bytes bytes, const Request& request, const std::string& source) {
  std::string codec;
  if (const std::string head = bytes.head();
      !io::is_zip(head) && !is_columnar(head) && !io::is_array(bytes)) {
    bytes.load();
    codec = io::decompress(bytes, source);
  }
  Table table = parse_unpacked(std::move(bytes), request, source, false);
  if (!codec.empty())
    table.description.insert(0, codec == "gzip" ? "gzipped " : codec + "-compressed ");
  return table;
}

}  // namespace

// A file that changes while it is read can fail in any way, or in none.
Table parse_table(io::Bytes bytes, const Request& request, const std::string& source) {
  check(request.dialect);
  const std::shared_ptr<const io::File> file = bytes.file();
  Table table;
  try {
    table = parse_packed(std::move(bytes), request, source);
  } catch (const InputError&) {
    if (file) file->require_unchanged();
    throw;
  }
  if (file) file->require_unchanged();
  return table;
}

TableReader open_table(const std::filesystem::path& path, std::size_t room) {
  if (std::error_code unknown; path != "-" && is_directory(path, unknown)) {
    return [parts = list_parts(path), path, room](const Request& request) {
      check(request.dialect);
      return read_parts(parts, room, request, path.string());
    };
  }
  return [bytes = std::make_shared<const io::Bytes>(io::open_file(path, room)),
          source = io::source_name(path)](const Request& request) {
    return parse_table(bytes->clone(), request, source);
  };
}

}  // namespace rankstream::table
