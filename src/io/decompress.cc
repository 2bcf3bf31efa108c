#include "io/gzip.h"

#include <libdeflate.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <vector>

#include "core/interrupt.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/spool.h"

namespace rankstream::io {
namespace {

// Tape tools pad a file with zeros, and gzip accepts that.
bool only_padding(std::string_view rest) {
  return rest.find_first_not_of('\0') == std::string_view::npos;
}

// libdeflate is three times quicker than zlib, but needs the size in advance.
std::optional<Bytes> unpack(std::string_view packed, std::size_t size, std::size_t room) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  Bytes bytes(size, room);
  std::size_t filled = 0;
  while (!only_padding(packed)) {
    std::size_t read = 0;
    std::size_t written = 0;
    if (libdeflate_gzip_decompress_ex(inflater.get(), packed.data(), packed.size(),
                                      bytes.data() + filled, size - filled, &read,
                                      &written) != LIBDEFLATE_SUCCESS) {
      return std::nullopt;
    }
    packed.remove_prefix(read);
    filled += written;
  }
  bytes.resize(filled);
  return bytes;
}

// Unpacks a piece at a time, and returns the size. Without `out` that only finds what is wrong.
std::size_t inflate_pieces(const Bytes& file, std::string_view source, Spool* out) {
  const std::string_view packed = file.view();
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> end(&stream, inflateEnd);
  std::vector<char> scratch(mebibyte / 4);
  std::size_t read = 0;
  std::size_t size = 0;
  while (true) {
    const std::size_t offered = std::min(packed.size() - read, mebibyte);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data() + read);
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(scratch.data());
    stream.avail_out = static_cast<uInt>(scratch.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    read += offered - stream.avail_in;
    size += scratch.size() - stream.avail_out;
    file.reached(read);
    Interrupt::poll();
    if (out != nullptr) out->append({scratch.data(), scratch.size() - stream.avail_out});
    if (file.room() == unlimited) require_room(size, source);
    if (size > std::max(free_gzip_bytes, read * max_gzip_ratio)) {
      refuse(
          "{}: the gzip data expands more than {} times, which is past the limit. If you trust the "
          "file, unpack it first with gunzip.",
          source, max_gzip_ratio);
    }
    if (status == Z_STREAM_END) {
      if (only_padding(packed.substr(read))) return size;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      refuse("{}: the gzip data is {} at byte {}. Download or copy the file again.", source,
             status == Z_BUF_ERROR ? "cut short" : "corrupt", read);
    }
  }
}

}  // namespace

Bytes gunzip(const Bytes& file, std::string_view source) {
  const std::string_view packed = file.view();
  // The last four bytes give the size, unless the file is cut, over 4 GiB or has several members.
  std::uint32_t claimed = 0;
  if (packed.size() >= sizeof claimed) {
    std::memcpy(&claimed, packed.data() + packed.size() - sizeof claimed, sizeof claimed);
  }
  constexpr std::size_t ordinary_ratio = 20;
  if (file.in_memory() && claimed <= std::min(packed.size() * ordinary_ratio, file.room())) {
    if (auto bytes = unpack(packed, claimed, file.room())) return std::move(*bytes);
  }
  const std::size_t size = file.in_memory() ? inflate_pieces(file, source, nullptr) : unlimited;
  if (size > file.room()) {
    Spool spool(file.room(), size);
    inflate_pieces(file, source, &spool);
    return std::move(spool).finish();
  }
  if (auto bytes = unpack(packed, size, file.room())) return std::move(*bytes);
  refuse("{}: the gzip data is corrupt. Download or copy the file again.", source);
}

}  // namespace rankstream::io
