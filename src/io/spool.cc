#include "io/spool.h"

#include <algorithm>
#include <utility>

#include "core/pages.h"

namespace rankstream::io {

Spool::Spool(std::size_t room, std::size_t expected)
    : buffer_(expected <= room ? expected : 0, room),
      held_(expected <= room ? room : std::min(room, mebibyte)) {
  prefer_huge_pages(buffer_.data(), buffer_.size());
}

void Spool::make_room(std::size_t count) {
  if (used_ + count > held_ && used_ > 0) {
    if (!file_) file_ = std::make_shared<File>();
    file_->append(buffer_.view().substr(0, std::exchange(used_, 0)));
    held_ = std::min(held_, mebibyte);
  }
  const std::size_t size = std::max(used_ + count, std::min(used_ + used_ / 2 + mebibyte, held_));
  require_room(size, "The input");
  buffer_.resize(size);
}

void Spool::append(std::string_view bytes) {
  std::ranges::copy(bytes, extend(bytes.size()).begin());
}

Bytes Spool::finish() && {
  buffer_.resize(used_);
  if (!file_) return std::move(buffer_);
  file_->append(buffer_.view());
  return {file_, buffer_.room()};
}

}  // namespace rankstream::io
