#include "io/bytes.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/interrupt.h"
#include "core/pages.h"
#include "io/limits.h"
#include "io/spool.h"

namespace rankstream::io {

void Bytes::Release::operator()(char* memory) const { std::free(memory); }

Bytes::Bytes(std::string_view contents) : Bytes(contents.size()) {
  std::ranges::copy(contents, data());
}

std::size_t Bytes::size() const {
  if (file_) return file_->size();
  return memory_ ? size_ : 0;
}

Bytes Bytes::clone() const {
  Bytes twin = file_ ? Bytes(file_, room_) : Bytes(view());
  twin.room_ = room_;
  return twin;
}

void Bytes::load() {
  if (!file_ || size() > room_) return;
  require_room(size(), file_->source());
  Bytes loaded(size(), room_);
  prefer_huge_pages(loaded.data(), size());
  copy(0, {loaded.data(), size()});
  *this = std::move(loaded);
}

void Bytes::resize(std::size_t size) {
  char* old = memory_.release();
  auto* moved = static_cast<char*>(std::realloc(old, std::max<std::size_t>(size, 1)));
  memory_.reset(moved != nullptr ? moved : old);
  if (moved == nullptr) throw std::bad_alloc();
  size_ = size;
}

void Bytes::copy(std::size_t offset, std::span<char> out) const {
  if (file_) {
    file_->read_at(offset, out);
  } else {
    std::ranges::copy(view().substr(offset, out.size()), out.begin());
  }
}

std::string Bytes::head() const {
  std::string start(std::min(size(), mebibyte / 16), '\0');
  copy(0, start);
  return start;
}

std::string_view Bytes::view() const {
  if (file_ && !mapping_) mapping_ = file_->map();
  return {file_ ? mapping_.get() : memory_.get(), size()};
}

void Bytes::shed(std::size_t offset) const {
  if (mapping_) madvise(mapping_.get(), size(), MADV_DONTNEED);
  shed_at_ = offset;
  file_->require_unchanged();
}

void require_room(std::size_t bytes, std::string_view source) {
  const std::size_t limit = std::min(usable_memory(), max_file_bytes);
  if (bytes > limit) {
    refuse("{}: it needs {} MiB, but the limit on this machine is {} MiB. Make it smaller.", source,
           bytes / mebibyte, limit / mebibyte);
  }
}

namespace {

// A pipe stays in memory up to `held` bytes.
Bytes open_holding(const std::filesystem::path& path, std::size_t held) {
  const auto file = std::make_shared<const File>(path);
  if (file->size() > 0) return {file, held};
  Spool spool(held);
  constexpr std::size_t piece = mebibyte / 4;
  for (std::size_t got = piece; got == piece;) {
    Interrupt::poll();
    got = file->read(spool.extend(piece));
    spool.shorten(piece - got);
  }
  return std::move(spool).finish();
}

}  // namespace

Bytes read_file(const std::filesystem::path& path) {
  Bytes bytes = open_holding(path, unlimited);
  bytes.load();
  return bytes;
}

Bytes open_file(const std::filesystem::path& path, std::size_t room) {
  Bytes bytes = open_holding(path, std::min(room, 8 * mebibyte));
  bytes.set_room(room);
  return bytes;
}

}  // namespace rankstream::io
