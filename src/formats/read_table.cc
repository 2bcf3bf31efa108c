#include "formats/read_table.h"

#include <array>
#include <utility>

#include "core/text.h"
#include "formats/csv.h"
#include "formats/gzip.h"
#include "formats/idx.h"
#include "formats/libsvm.h"
#include "formats/npy.h"
#include "formats/safetensors.h"
#include "formats/unicode.h"

namespace rankstream::formats {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr std::array foreign_formats{
    Foreign{"PK\x03\x04", "a zip archive, such as .xlsx, .ods or .npz",
            "Save the sheet as CSV or the array as npy"},
    Foreign{"\xD0\xCF\x11\xE0", "an Excel workbook", "Save the sheet as CSV"},
    Foreign{"PAR1\x15", "a Parquet file", "Save it as CSV or npy"},
    Foreign{"\x89HDF", "an HDF5 file", "Save the array as npy"},
    Foreign{"%PDF-", "a PDF document", "Export the table as CSV"},
    Foreign{"BZh91AY", "packed with bzip2", "Unpack it first"},
    Foreign{"\xFD\x37zXZ", "packed with xz", "Unpack it first"},
    Foreign{"\x28\xB5\x2F\xFD", "packed with zstd", "Unpack it first"},
    Foreign{"\x1F\x8B", "gzipped twice", "Unpack it once with gunzip"},
    Foreign{"{\"", "JSON", "Save the table as CSV"},
    Foreign{"[{", "JSON", "Save the table as CSV"},
    Foreign{"<!DOCTYPE", "a web page", "Download the data file itself"},
};

void refuse_foreign(std::string_view bytes, std::string_view source) {
  for (const Foreign& format : foreign_formats) {
    if (bytes.starts_with(format.magic)) {
      refuse("{}: is {}, which cannot be read. {}.", source, format.what, format.remedy);
    }
  }
}

bool is_array(const Bytes& bytes) {
  const std::string head = bytes.head();
  return is_npy(head) || is_idx(head);
}

void check(const Dialect& dialect) {
  if (dialect.decimal && dialect.decimal != '.' && dialect.decimal != ',') {
    refuse("The decimal mark is {}, but must be '.' or ','.", in_quotes({&*dialect.decimal, 1}));
  }
  if (dialect.separator == '"' || dialect.separator == '\n' || dialect.separator == '\r') {
    refuse("A quote or a line end cannot be the separator. Give another character.");
  }
}

Table parse_text(Bytes bytes, const Request& request, const std::string& source) {
  const Dialect& dialect = request.dialect;
  const Text text = decode(std::move(bytes), dialect.encoding, source);
  const bool libsvm = dialect.format ? dialect.format == TextFormat::libsvm
                                     : !dialect.separator && is_libsvm(text.bytes.view());
  Table table = libsvm ? read_libsvm(text.bytes, source) : read_csv(text.bytes, request, source);
  table.description += fmt::format(", {}, {} line ends", text.encoding, text.line_ends);
  return table;
}

}  // namespace

bool unwrap(Bytes& bytes, std::string_view source) {
  bytes.load();
  const bool gzipped = is_gzip(bytes.head());
  if (gzipped) bytes = gunzip(bytes, source);
  if (bytes.size() == 0) refuse("{}: is empty. Export or copy the file again.", source);
  if (!is_array(bytes) && !is_safetensors(bytes.view())) refuse_foreign(bytes.view(), source);
  return gzipped;
}

Table parse_table(Bytes bytes, const Request& request, const std::string& source) {
  check(request.dialect);
  const bool gzipped = !is_array(bytes) && unwrap(bytes, source);
  Table table;
  if (is_array(bytes)) {
    table = (is_npy(bytes.head()) ? read_npy : read_idx)(std::move(bytes), source);
    hold_rows(table, share(table.rows(), request.parts, request.part));
  } else if (is_safetensors(bytes.view())) {
    refuse("{}: is a safetensors file, not data. Check the order of the arguments.", source);
  } else {
    table = parse_text(std::move(bytes), request, source);
  }
  if (gzipped) table.description = "gzipped " + table.description;
  return table;
}

}  // namespace rankstream::formats
