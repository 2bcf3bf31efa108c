#include "io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "core/text.h"
#include "io/mapping.h"

namespace rankstream::io {
namespace {

std::string last_failure() { return std::generic_category().message(errno); }

[[noreturn]] void refuse_unreadable(const std::string& source) {
  const ErrorKind kind = errno == ENOENT ? ErrorKind::missing_file : ErrorKind::input;
  throw InputError(fmt::format("{}: cannot be read: {}. Check the path and its permissions.",
                               source, last_failure()),
                   {}, kind);
}

[[noreturn]] void fail_temporary(const std::string& source) {
  const ErrorKind kind = errno == ENOENT ? ErrorKind::missing_file : ErrorKind::run;
  throw RunError(
      fmt::format(
          "{}: cannot be written: {}. Data past memory needs it. Set TMPDIR to a folder with room.",
          source, last_failure()),
      {}, kind);
}

std::int64_t modification_time(const struct stat& status) {
  return status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec;
}

// /tmp is often held in memory, which would defeat the purpose.
std::string temporary_folder() {
  const char* chosen = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): we never set any.
  if (chosen != nullptr && *chosen != '\0') return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

}  // namespace

std::string source_name(const std::filesystem::path& path) {
  return path == "-" ? "standard input" : path.string();
}

File::File(const std::filesystem::path& path) : source_(source_name(path)) {
  const bool standard = path == "-" || path == "/dev/stdin";
  struct stat status {};
  if (!standard && stat(path.c_str(), &status) != 0) refuse_unreadable(source_);
  if (S_ISDIR(status.st_mode)) refuse("{}: is a folder. Name a file in it.", source_);
  if (S_ISCHR(status.st_mode))
    refuse("{}: is a device. Name a file, or use - for standard input.", source_);
  descriptor_ =
      standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) refuse_unreadable(source_);
  if (standard || fstat(descriptor_, &status) != 0 || !S_ISREG(status.st_mode)) return;
  size_ = static_cast<std::size_t>(status.st_size);
  if (size_ > 0) modified_ = modification_time(status);
}

File::File() : source_("A temporary file in " + temporary_folder()) {
  std::string name = temporary_folder() + "/rankstream-XXXXXX";
  descriptor_ = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor_ < 0) fail_temporary(source_);
  unlink(name.c_str());
}

File::~File() { close(descriptor_); }

std::size_t File::read(std::span<char> out) const {
  std::size_t filled = 0;
  while (filled < out.size()) {
    const ssize_t got = ::read(descriptor_, &out[filled], out.size() - filled);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) refuse_unreadable(source_);
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  return filled;
}

void File::read_at(std::size_t offset, std::span<char> out) const {
  for (std::size_t filled = 0; filled < out.size();) {
    const ssize_t got =
        pread(descriptor_, &out[filled], out.size() - filled, static_cast<off_t>(offset + filled));
    if (got == 0) require_unchanged();
    if (got == 0 || (got < 0 && errno != EINTR)) {
      refuse<RunError>(
          "{}: reading failed at byte {}: {}. Leave the file as it is while it is in use.", source_,
          offset + filled, got == 0 ? "it has become shorter" : last_failure());
    }
    if (got > 0) filled += static_cast<std::size_t>(got);
  }
  require_unchanged();
}

// A file that is replaced or removed stays whole for us, so the time of such changes is not used.
void File::require_unchanged() const {
  struct stat status {};
  if (!modified_ || fstat(descriptor_, &status) != 0) return;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == size_ && modification_time(status) == *modified_) return;
  refuse<RunError>(
      "{}: was changed while it was being read{}. Leave the file as it is while it is in use, and "
      "run again.",
      source_, size < size_ ? ", and has become shorter" : "");
}

void File::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_temporary(source_);
    if (written <= 0) continue;
    size_ += static_cast<std::size_t>(written);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

std::shared_ptr<char> File::map() const {
  std::shared_ptr<char> mapping = map_file(descriptor_, size_);
  if (!mapping) {
    refuse<RunError>(
        "{}: cannot be mapped: {}. Lift `ulimit -v`, or give the data as a plain npy file.",
        source_, last_failure());
  }
  return mapping;
}

}  // namespace rankstream::io
