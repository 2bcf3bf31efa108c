#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/immovable.h"
#include "core/text.h"

namespace rankstream::io {
namespace {

namespace fs = std::filesystem;

void check(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

class Descriptor : Immovable {
 public:
  explicit Descriptor(int number) : number_(number) { check(number >= 0); }
  ~Descriptor() { close(number_); }

  [[nodiscard]] int number() const { return number_; }
  void write_all(std::string_view contents) const {
    while (!contents.empty()) {
      const ssize_t written = write(number_, contents.data(), contents.size());
      check(written >= 0 || errno == EINTR);
      if (written > 0) contents.remove_prefix(static_cast<std::size_t>(written));
    }
  }

 private:
  int number_;
};

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

// A new file beside the target, removed again unless it takes the target's place.
class TemporaryFile : Immovable {
 public:
  explicit TemporaryFile(const fs::path& target) : file_(create(folder_of(target), path_)) {}
  ~TemporaryFile() { unlink(path_.c_str()); }

  void replace(const fs::path& target, const std::function<void(const Write&)>& produce) {
    if (struct stat old{}; stat(target.c_str(), &old) == 0) {
      fchmod(file_.number(), old.st_mode & ACCESSPERMS);
    }
    produce(std::bind_front(&Descriptor::write_all, &file_));
    check(fsync(file_.number()) == 0);
    check(std::rename(path_.c_str(), target.c_str()) == 0);
    // The new file is in place either way, so a folder that cannot be synced is no failure.
    if (const int folder = open(folder_of(target).c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
      fsync(Descriptor(folder).number());
    }
  }

 private:
  static int create(const fs::path& folder, fs::path& path) {
    static std::atomic<unsigned> serial = 0;
    while (true) {
      path = folder / fmt::format(".rankstream-{}-{}.tmp", getpid(), serial++);
      const int number = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
      if (number >= 0 || errno != EEXIST) return number;
    }
  }

  fs::path path_;
  Descriptor file_;
};

ErrorKind kind_of(const std::system_error& failure, ErrorKind otherwise) {
  return failure.code().value() == ENOENT ? ErrorKind::missing_file : otherwise;
}

bool is_stream(const fs::path& path) { return fs::is_other(fs::status(path)); }

// Call after is_stream, which fails on a loop of links.
fs::path behind_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

void require_writable(const fs::path& path) {
  if (path.empty()) refuse("The output path is empty. Name a file.");
  try {
    if (fs::is_directory(path) || !path.has_filename()) {
      refuse("{}: is a folder. Name a file to write.", path.string());
    }
    if (fs::exists(path)) check(access(path.c_str(), W_OK) == 0);
    if (!is_stream(path)) const TemporaryFile trial(behind_links(path));
  } catch (const std::system_error& failure) {
    throw InputError(
        fmt::format(
            "{}: cannot be written: {}. Choose a folder that exists and that you may write to.",
            path.string(), failure.code().message()),
        {}, kind_of(failure, ErrorKind::input));
  }
}

void write_file(const fs::path& path, std::string_view contents) {
  write_pieces(path, [&](const Write& write) { write(contents); });
}

void write_pieces(const fs::path& path, const std::function<void(const Write&)>& produce) {
  try {
    if (is_stream(path)) {
      const Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
      produce(std::bind_front(&Descriptor::write_all, &stream));
    } else {
      const fs::path target = behind_links(path);
      TemporaryFile(target).replace(target, produce);
    }
  } catch (const std::system_error& failure) {
    throw RunError(
        fmt::format(
            "{}: writing failed: {}. An earlier file of that name is unchanged. Free some space or "
            "choose another path.",
            path.string(), failure.code().message()),
        {}, kind_of(failure, ErrorKind::run));
  }
}

}  // namespace rankstream::io
