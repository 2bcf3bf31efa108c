
#include <array>

#include "io/decompress.h"
#include "io/idx.h"
#include "io/npy.h"
#include "io/safetensors.h"

namespace rankstream::io {
namespace {

struct Foreign {
  std::string_view magic;
  std::string_view what;
  std::string_view remedy;
};

constexpr std::array foreign_formats{
    Foreign{"PK\x03\x04", "a zip archive, such as .xlsx or .npz", "Save it as text or npy"},
    Foreign{"\xD0\xCF\x11\xE0", "an old or encrypted Excel workbook",
            "Save it as xlsx without a password, or as CSV"},
    Foreign{"PAR1\x15", "a Parquet file", "Save it as text or npy"},
    Foreign{"\x89HDF", "an HDF5 file", "Save the array as npy"},
    Foreign{"%PDF-", "a PDF document", "Export the table as CSV"},
    Foreign{"\x1F\x8B", "compressed twice", "Unpack it once"},
    Foreign{"BZh91AY", "the stub of a compressed file", "Copy the file again"},
    Foreign{"\xFD\x37zXZ", "the stub of a compressed file", "Copy the file again"},
    Foreign{"\x28\xB5\x2F\xFD", "the stub of a compressed file", "Copy the file again"},
    Foreign{"{\"", "JSON", "Save the table as CSV"},
    Foreign{"[{", "JSON", "Save the table as CSV"},
    Foreign{"<!DOCTYPE", "a web page", "Download the data file itself"},
};

}  // namespace

void refuse_foreign(const Bytes& bytes, std::string_view source) {
  if (bytes.size() == 0) refuse("{}: is empty. Export or copy the file again.", source);
  if (is_array(bytes) || is_safetensors(bytes.view())) return;
  for (const Foreign& format : foreign_formats) {
    if (bytes.view().starts_with(format.magic)) {
      refuse("{}: is {}, which cannot be read. {}.", source, format.what, format.remedy);
    }
  }
}

bool is_array(const Bytes& bytes) {
  const std::string head = bytes.head();
  return is_npy(head) || is_idx(head);
}

std::string unwrap(Bytes& bytes, std::string_view source) {
  bytes.load();
  std::string codec = decompress(bytes, source);
  refuse_foreign(bytes, source);
  return codec;
}

}  // namespace rankstream::io
