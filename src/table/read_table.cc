#include "table/read_table.h"

#include <utility>

#include "core/text.h"
#include "io/decompress.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/safetensors.h"
#include "io/unicode.h"
#include "table/stored_cells.h"

namespace rankstream::table {
namespace {

void check(const Dialect& dialect) {
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',') {
    refuse("The decimal mark is {}, but must be '.' or ','.", in_quotes({&*dialect.decimal, 1}));
  }
  if (dialect.separator == '"' || dialect.separator == '\n' || dialect.separator == '\r') {
    refuse("A quote or a line end cannot be the separator. Give another character.");
  }
}

Table parse_text(io::Bytes bytes, const Request& request, const std::string& source) {
  const Dialect& dialect = request.dialect;
  const io::Text text = io::decode(std::move(bytes), dialect.encoding, source);
  const bool libsvm = dialect.format ? dialect.format == TextFormat::libsvm
                                     : !dialect.separator && is_libsvm(text.bytes.view());
  Table table = libsvm ? read_libsvm(text.bytes, source) : read_csv(text.bytes, request, source);
  table.description += fmt::format(", {}, {} line ends", text.encoding, text.line_ends);
  return table;
}

}  // namespace

Table parse_table(io::Bytes bytes, const Request& request, const std::string& source) {
  check(request.dialect);
  const std::string codec = io::is_array(bytes) ? "" : io::unwrap(bytes, source);
  Table table;
  if (io::is_array(bytes)) {
    const std::string head = bytes.head();
    const io::PackedArray layout =
        io::is_npy(head) ? io::npy_layout(head, source) : io::idx_layout(head, source);
    table = unpack_table(std::move(bytes), layout, source);
    table.description.insert(0, io::is_npy(head) ? "npy, " : "IDX, ");
    hold_rows(table, share(table.rows(), request.parts, request.part));
  } else if (io::is_safetensors(bytes.view())) {
    refuse("{}: is a safetensors file, not data. Check the order of the arguments.", source);
  } else {
    table = parse_text(std::move(bytes), request, source);
  }
  if (!codec.empty())
    table.description.insert(0, codec == "gzip" ? "gzipped " : codec + "-compressed ");
  return table;
}

}  // namespace rankstream::table
