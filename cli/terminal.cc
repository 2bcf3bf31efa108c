#include "terminal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "rankstream/error.h"
#include "spec/spec.h"

namespace rankstream::cli {
namespace {

bool is_quiet = false;

std::vector<std::string>& warnings_so_far() {
  static std::vector<std::string> given;
  return given;
}

bool write(std::FILE* stream, std::string_view text) noexcept {
  if (is_quiet) return true;
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

}  // namespace

// A file that is opened later must not take a closed stream's number and get its text. The stand-in
// is opened the wrong way round, so that using it still fails.
void guard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
}

void keep_quiet(bool quiet) { is_quiet = quiet; }

void print(std::string_view text) {
  if (write(stdout, text)) return;
  if (errno == EPIPE) {  // The reader has seen enough, as `head` does. Models are saved by now.
    static_cast<void>(std::signal(SIGPIPE, SIG_DFL));
    static_cast<void>(std::raise(SIGPIPE));
  }
  throw RunError(fmt::format("standard output: writing failed: {}. Free some space and run again.",
                             std::generic_category().message(errno)));
}

void write_aside(std::string_view text) noexcept { write(stderr, text); }

void say(std::string_view level, std::string_view message) noexcept {
  for (const std::string_view piece : {level, {": "}, message, {"\n"}}) write(stderr, piece);
}

void warn(const std::string& message) {
  say("warning", message);
  warnings_so_far().push_back(message);
}

const std::vector<std::string>& warnings_given() { return warnings_so_far(); }

void announce(const Dataset& data) {
  for (const std::string& note : data.notes()) say("read", note);
  for (const std::string& warning : data.warnings()) warn(warning);
}

void announce_target(const Dataset& data, const ReadOptions& reading) {
  const spec::DataSpec& spec = data.contents().spec;
  if (!reading.targets.empty() || spec.targets.empty()) return;
  say("read", fmt::format("The target is {}; --target names another.",
                          data.contents().table.column_name(spec.targets[0])));
}

}  // namespace rankstream::cli
