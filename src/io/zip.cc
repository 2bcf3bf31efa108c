#include "io/zip.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <utility>

#include "core/interrupt.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/spool.h"

namespace rankstream::io {
namespace {

// One pass of libarchive over the members.
class ZipPass : Immovable {
 public:
  ZipPass(const Bytes& bytes, std::string_view source) : bytes_(bytes), source_(source) {
    archive_read_support_format_zip_seekable(reader_.get());
    archive_read_set_read_callback(reader_.get(), on_read);
    archive_read_set_seek_callback(reader_.get(), on_seek);
    archive_read_set_callback_data(reader_.get(), this);
    checked(archive_read_open1(reader_.get()));
  }

  // The name and the size of the next member.
  std::optional<std::pair<std::string, std::size_t>> next() {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(reader_.get(), &entry);
    if (result == ARCHIVE_EOF) return std::nullopt;
    if (result != ARCHIVE_WARN) checked(result);  // It warns of names that the locale cannot hold.
    const char* name = archive_entry_pathname(entry);
    return std::pair(
        name != nullptr ? name : fmt::format("file {}", archive_file_count(reader_.get())),
        static_cast<std::size_t>(archive_entry_size(entry)));
  }

  std::size_t read(std::span<char> out) {
    return checked(archive_read_data(reader_.get(), out.data(), out.size()));
  }

  [[noreturn]] void fail(const char* cause) const {
    refuse(
        "{}: the zip archive is cut short, corrupt or encrypted ({}). Copy or save the file again.",
        source_, printable(cause != nullptr ? cause : "no cause is known"));
  }

 private:
  static la_ssize_t on_read(archive* /*reader*/, void* context, const void** data) {
    auto& pass = *static_cast<ZipPass*>(context);
    const std::size_t count = std::min(pass.buffer_.size(), pass.bytes_.size() - pass.position_);
    try {
      pass.bytes_.copy(pass.position_, {pass.buffer_.data(), count});
    } catch (...) {
      pass.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
    pass.position_ += count;
    *data = pass.buffer_.data();
    return static_cast<la_ssize_t>(count);
  }

  static la_int64_t on_seek(archive* /*reader*/, void* context, la_int64_t offset, int whence) {
    auto& pass = *static_cast<ZipPass*>(context);
    const auto size = static_cast<la_int64_t>(pass.bytes_.size());
    la_int64_t from = whence == SEEK_END ? size : 0;
    if (whence == SEEK_CUR) from = static_cast<la_int64_t>(pass.position_);
    from += std::clamp(offset, -from, size - from);
    pass.position_ = static_cast<std::size_t>(from);
    return from;
  }

  std::size_t checked(la_ssize_t result) {
    if (failure_) std::rethrow_exception(failure_);
    if (result < 0) fail(archive_error_string(reader_.get()));
    return static_cast<std::size_t>(result);
  }

  const Bytes& bytes_;
  std::string_view source_;
  std::size_t position_ = 0;
  std::string buffer_ = std::string(mebibyte / 16, '\0');
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> reader_{archive_read_new(), archive_read_free};
};

}  // namespace

Zip::Zip(Bytes bytes, std::string source) : bytes_(std::move(bytes)), source_(std::move(source)) {
  ZipPass pass(bytes_, source_);
  for (std::size_t count = 1; const auto member = pass.next(); ++count) {
    if (count > max_zip_members) {
      refuse("{}: holds over {} files, which is past the limit. Save the table alone.", source_,
             max_zip_members);
    }
    const std::string& name = member->first;
    if (!name.ends_with('/') && !name.starts_with("__MACOSX/") && !name.ends_with(".DS_Store"))
      members_.insert(*member);
  }
}

void Zip::require_expansion(std::size_t free, std::size_t expansion, const Message& remedy) const {
  for (const auto& [name, size] : members_) {
    if (size <= std::max(free, expansion * bytes_.size())) continue;
    refuse(
        "{}: its part {} expands to {} MiB, over {} times the file's size, which is past the "
        "limit. {}",
        source_, in_quotes(name), size / mebibyte, expansion, remedy);
  }
}

void Zip::read(const std::string& name, const std::function<void(std::string_view)>& take) const {
  ZipPass pass(bytes_, source_);
  auto member = pass.next();
  while (member && member->first != name) member = pass.next();
  if (!member) refuse("{}: lacks its part {}. Save the file again.", source_, in_quotes(name));
  std::string piece(mebibyte / 4, '\0');
  std::size_t left = member->second;
  while (const std::size_t count = pass.read(piece)) {
    Interrupt::poll();
    if (count > left) pass.fail("a part is larger than it states");
    left -= count;
    take({piece.data(), count});
  }
}

Bytes Zip::extract(const std::string& name) const {
  Spool spool(bytes_.room(), members_.at(name));
  read(name, [&](std::string_view piece) { spool.append(piece); });
  return std::move(spool).finish();
}

}  // namespace rankstream::io
