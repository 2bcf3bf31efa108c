#include "io/decompress.h"

#include <archive.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/interrupt.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/spool.h"

namespace rankstream::io {
namespace {

// Calls `fill(piece, read)` until it leaves a piece short. It returns the bytes that it wrote, and
// sets `read` to the packed bytes used so far.
template <class Fill>
Bytes collect(const Bytes& file, std::size_t expected, std::string_view source, const Fill& fill) {
  constexpr std::size_t piece = mebibyte / 4;
  Spool spool(file.room(), file.in_memory() ? expected + piece : unlimited);
  std::size_t read = 0;
  for (std::size_t size = 0, got = piece; got == piece;) {
    Interrupt::poll();
    size += got = fill(spool.extend(piece), read);
    spool.shorten(piece - got);
    file.reached(read);
    if (size > std::max(free_unpacked_bytes, read * max_expansion)) {
      refuse(
          "{}: expands more than {} times, which is past the limit. If you trust the file, "
          "unpack it first.",
          source, max_expansion);
    }
  }
  return std::move(spool).finish();
}

// libarchive reads gzip too, but at half the speed, and it ignores the checksum: a damaged file
// would give wrong rows in silence.
Bytes gunzip(const Bytes& file, std::string_view source) {
  const std::string_view packed = file.view();
  const auto stream = std::make_unique<inflate_state>();
  isal_inflate_init(stream.get());
  // The last four bytes give the size, unless the file is cut, over 4 GiB or has several members.
  std::uint32_t claimed = 0;
  if (packed.size() >= 4) std::memcpy(&claimed, &packed[packed.size() - 4], 4);
  const std::size_t expected = std::min<std::size_t>(claimed, 20 * packed.size());
  return collect(file, expected, source, [&](std::span<char> piece, std::size_t& read) {
    stream->next_out = reinterpret_cast<std::uint8_t*>(piece.data());
    stream->avail_out = static_cast<std::uint32_t>(piece.size());
    while (stream->avail_out > 0) {
      if (stream->block_state == ISAL_BLOCK_FINISH) {
        // Tape tools pad a file with zeros, and gzip accepts that.
        if (packed.find_first_not_of('\0', read) == std::string_view::npos) break;
        isal_inflate_reset(stream.get());
      }
      const std::size_t offered = std::min(packed.size() - read, 16 * mebibyte);
      stream->crc_flag = ISAL_GZIP;
      stream->next_in = reinterpret_cast<std::uint8_t*>(const_cast<char*>(packed.data() + read));
      stream->avail_in = static_cast<std::uint32_t>(offered);
      const bool corrupt = isal_inflate(stream.get()) != ISAL_DECOMP_OK;
      read += offered - stream->avail_in;
      const bool wants_more = stream->avail_out > 0 && stream->block_state != ISAL_BLOCK_FINISH;
      if (corrupt || (wants_more && read == packed.size())) {
        refuse("{}: the gzip data is {} at byte {}. Download or copy the file again.", source,
               corrupt ? "corrupt" : "cut short or corrupt", read);
      }
    }
    return piece.size() - stream->avail_out;
  });
}

}  // namespace

std::string decompress(Bytes& file, std::string_view source) {
  if (file.view().starts_with("\x1F\x8B")) {
    file = gunzip(file, source);
    return "gzip";
  }
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  for (const auto support : {archive_read_support_filter_bzip2, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_format_raw,
                             archive_read_support_format_empty}) {
    support(reader.get());
  }
  const auto checked = [&](la_ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    const char* cause = archive_error_string(reader.get());
    refuse(
        "{}: the compressed data is cut short, corrupt or of an unusual form ({}). Copy the file "
        "again, or unpack it first.",
        source, printable(cause != nullptr ? cause : "no stream starts where the last one ends"));
  };
  checked(archive_read_open_memory(reader.get(), file.view().data(), file.size()));
  if (archive_filter_code(reader.get(), 0) == ARCHIVE_FILTER_NONE) return {};
  archive_entry* entry = nullptr;
  const bool empty = checked(archive_read_next_header(reader.get(), &entry)) == ARCHIVE_EOF;
  file = collect(file, file.size(), source, [&](std::span<char> piece, std::size_t& read) {
    const auto got =
        empty ? 0 : checked(archive_read_data(reader.get(), piece.data(), piece.size()));
    read = static_cast<std::size_t>(archive_filter_bytes(reader.get(), -1));
    // libarchive ends quietly at a later bzip2 stream whose header is damaged.
    if (got < piece.size() && file.view().find_first_not_of('\0', read) != std::string_view::npos)
      checked(ARCHIVE_FATAL);
    return got;
  });
  return archive_filter_name(reader.get(), 0);
}

}  // namespace rankstream::io
