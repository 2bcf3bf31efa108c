#include "progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

#include "terminal.h"

namespace rankstream::cli {
namespace {

std::atomic<bool> interruption_requested = false;

void handle_signals(void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction old {};
    sigaction(number, nullptr, &old);
    if (number != SIGHUP || old.sa_handler != SIG_IGN)
      sigaction(number, &action, nullptr);  // nohup
  }
}

std::string gauge(std::size_t done, std::size_t total) {
  constexpr std::size_t cells = 20;
  const std::size_t full = cells * std::min(done, total) / total;
  return fmt::format("[{}{}] {:3}%", std::string(full, '#'), std::string(cells - full, '.'),
                     100 * done / total);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Interruption::Interruption() {
  handle_signals([](int) { interruption_requested = true; });
}

Interruption::~Interruption() { handle_signals(SIG_DFL); }

bool Interruption::is_requested() { return interruption_requested; }

ProgressBar::ProgressBar(std::string label)
    : label_(std::move(label)), on_terminal_(isatty(STDERR_FILENO) == 1) {}

bool ProgressBar::is_due() {
  if (!on_terminal_ || Clock::now() < due_) return false;
  due_ = Clock::now() + std::chrono::milliseconds(100);
  return true;
}

void ProgressBar::show(const TrainProgress& progress) {
  if (!is_due()) return;
  if (began_ == Clock::time_point()) {
    began_ = Clock::now();
    first_step_ = progress.step;
  }
  std::string line =
      fmt::format("{} {}  loss {:.4g}  {}", label_, gauge(progress.step, progress.steps),
                  progress.loss, progress.rank ? fmt::format("rank {}", *progress.rank) : "dense");
  if (progress.step > first_step_) {
    line += fmt::format("  {:.0f} s left",
                        std::chrono::duration<double>(Clock::now() - began_).count() *
                            static_cast<double>(progress.steps - progress.step) /
                            static_cast<double>(progress.step - first_step_));
  }
  draw(std::move(line));
}

void ProgressBar::show(const Progress& progress) {
  if (!is_due()) return;
  std::string line = fmt::format("{} {}", progress.stage,
                                 progress.total > 0 ? gauge(progress.done, progress.total)
                                                    : fmt::format("step {}", progress.done));
  if (progress.rank) line += fmt::format("  rank {}", *progress.rank);
  if (progress.error) line += fmt::format("  error {:.4g}", *progress.error);
  draw(std::move(line));
}

void ProgressBar::draw(std::string line) {
  line.resize(std::min(line.size(), terminal_width() - 1));
  write_aside(fmt::format("\r{}\x1B[K", line));
  visible_ = true;
}

void ProgressBar::erase() {
  if (std::exchange(visible_, false)) write_aside("\r\x1B[K");
}

}  // namespace rankstream::cli
