#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <optional>
#include <random>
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

// The name that this thread's unfinished file has, if any. Linux gives a signal to the main thread
// when it can, and there the command writes.
thread_local const char* unfinished_name = nullptr;

void remove_unfinished_and_end(int number) {
  if (unfinished_name != nullptr) unlink(unfinished_name);
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

// Signals that the program handles or ignores stay as they are.
void swap_ending_handlers(void (*from)(int), void (*to)(int)) {
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ}) {
    struct sigaction now {};
    if (sigaction(number, nullptr, &now) == 0 && now.sa_handler == from)
      static_cast<void>(std::signal(number, to));
  }
}

// An unused name. Its file goes with this object, or with a signal that ends the process.
class TemporaryName : Immovable {
 public:
  explicit TemporaryName(const fs::path& folder)
      : path_(folder / fmt::format(".rankstream-{}-{:x}.tmp", getpid(), std::random_device()())) {
    unfinished_name = path_.c_str();
    swap_ending_handlers(SIG_DFL, remove_unfinished_and_end);
  }
  ~TemporaryName() {
    unlink(path_.c_str());
    swap_ending_handlers(remove_unfinished_and_end, SIG_DFL);
    unfinished_name = nullptr;
  }

  [[nodiscard]] const char* c_str() const { return path_.c_str(); }

 private:
  fs::path path_;
};

// A new file beside the target. It has no name until it is whole, so even SIGKILL leaves nothing.
class TemporaryFile : Immovable {
 public:
  explicit TemporaryFile(const fs::path& target) : folder_(folder_of(target)), file_(create()) {}

  void replace(const fs::path& target, const std::function<void(const Write&)>& produce) {
    if (struct stat old{}; stat(target.c_str(), &old) == 0) {
      fchmod(file_.number(), old.st_mode & ACCESSPERMS);
    }
    produce(std::bind_front(&Descriptor::write_all, &file_));
    check(fsync(file_.number()) == 0);
    if (!name_) {  // A link cannot replace a file, but a renaming can.
      const std::string self = fmt::format("{}/{}", descriptors, file_.number());
      name_.emplace(folder_);
      check(linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name_->c_str(), AT_SYMLINK_FOLLOW) == 0);
    }
    check(std::rename(name_->c_str(), target.c_str()) == 0);
    // The new file is in place either way, so a folder that cannot be synced is no failure.
    if (const int folder = open(folder_.c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
      fsync(Descriptor(folder).number());
    }
  }

 private:
  static constexpr const char* descriptors = "/proc/self/fd";

  // NFS and FAT have no nameless files, and without /proc one could not be named later.
  int create() {
    constexpr int flags = O_WRONLY | O_CLOEXEC;
    const int nameless =
        access(descriptors, X_OK) == 0 ? open(folder_.c_str(), flags | O_TMPFILE, DEFFILEMODE) : -1;
    if (nameless >= 0) return nameless;
    return open(name_.emplace(folder_).c_str(), flags | O_CREAT | O_EXCL, DEFFILEMODE);
  }

  fs::path folder_;
  std::optional<TemporaryName> name_;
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
  write_pieces(
      path, [&](const Write& write) { write(contents); }, content_of(contents));
}

void write_pieces(const fs::path& path, const std::function<void(const Write&)>& produce,
                  Content content) {
  require_replaceable(path, content);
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
