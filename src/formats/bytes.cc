#include "formats/bytes.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <system_error>

#include "core/pages.h"
#include "core/text.h"
#include "formats/limits.h"

namespace rankstream::formats {

void Bytes::Release::operator()(char* memory) const { std::free(memory); }

Bytes::Bytes(std::string_view contents) : Bytes(contents.size()) {
  std::ranges::copy(contents, data());
}

void Bytes::resize(std::size_t size) {
  char* old = memory_.release();
  auto* moved = static_cast<char*>(std::realloc(old, std::max<std::size_t>(size, 1)));
  memory_.reset(moved != nullptr ? moved : old);
  if (moved == nullptr) throw std::bad_alloc();
  size_ = size;
}

std::string source_name(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.string();
}

void require_room(std::size_t bytes, std::string_view source) {
  const auto memory = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const std::size_t limit = std::min(memory, max_file_bytes);
  if (bytes > limit) {
    refuse("{}: it needs {} MiB, but the limit on this machine is {} MiB. Make it smaller.", source,
           bytes / mebibyte, limit / mebibyte);
  }
}

Bytes read_file(const std::filesystem::path& path) {
  const std::string source = source_name(path);
  const auto fail = [&] {
    refuse("{}: cannot be read: {}. Check the path and its permissions.", source,
           std::generic_category().message(errno));
  };
  const auto close = [](std::FILE* file) {
    if (file != stdin) static_cast<void>(std::fclose(file));
  };
  const std::unique_ptr<std::FILE, decltype(close)> file(
      path == "-" ? stdin : std::fopen(path.c_str(), "rbe"), close);
  struct stat status {};
  if (!file || fstat(fileno(file.get()), &status) != 0) fail();
  if (S_ISDIR(status.st_mode)) refuse("{}: is a folder. Name a file in it.", source);
  if (S_ISCHR(status.st_mode) && path != "-" && path != "/dev/stdin") {
    refuse("{}: is a device. Name a file, or use - for standard input.", source);
  }

  const auto known = static_cast<std::size_t>(status.st_size);
  require_room(known, source);
  Bytes bytes(std::max(known + 1, mebibyte));  // The extra byte lets the first read see the end.
  prefer_huge_pages(bytes.data(), known);
  std::size_t used = 0;
  while (true) {
    used += std::fread(bytes.data() + used, 1, bytes.size() - used, file.get());
    if (std::ferror(file.get()) != 0) fail();
    if (used < bytes.size()) break;
    require_room(used + used / 2, source);
    bytes.resize(used + used / 2);
  }
  bytes.resize(used);
  return bytes;
}

}  // namespace rankstream::formats
