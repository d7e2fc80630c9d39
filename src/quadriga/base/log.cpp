#include "quadriga/base/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iostream>
#include <mutex>

#include "quadriga/base/strings.h"

namespace quadriga::log {
namespace {

constexpr std::string_view kEraseLine = "\r\033[K";

std::atomic<bool> is_muted = false;
std::atomic<bool> is_plain = false;
std::mutex mutex;
std::string status_line;
std::function<void(const std::string&)> redirected;
thread_local bool is_thread_muted = false;

void write(const std::string& text) {
  if (redirected) return redirected(text);
  std::cerr << text;
}

size_t terminal_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void info(std::string_view line) {
  if (is_muted || is_thread_muted) return;
  const std::scoped_lock lock(mutex);
  write(cat(status_line.empty() ? "" : kEraseLine, line, "\n", status_line));
}

void warning(std::string_view line) { info(cat("warning: ", line)); }

bool interactive() { return !is_plain && ::isatty(STDERR_FILENO) != 0; }

void status(std::string_view line) {
  if (is_muted || is_thread_muted || !interactive()) return;
  const std::scoped_lock lock(mutex);
  status_line = line.substr(0, terminal_width() - 1);  // a wrapped line cannot be erased
  write(cat(kEraseLine, status_line));
}

std::string bar(double share_done) {
  constexpr size_t kWidth = 20;
  std::string cells(static_cast<size_t>(std::clamp(share_done, 0.0, 1.0) * kWidth), '=');
  cells += '>';
  cells.resize(kWidth, ' ');
  return cat("[", cells, "]");
}

void set_muted(bool muted) { is_muted = muted; }

Silence::Silence(bool applies) : earlier_(is_thread_muted) { is_thread_muted |= applies; }

Silence::~Silence() { is_thread_muted = earlier_; }

void redirect(std::function<void(const std::string&)> write) {
  const std::scoped_lock lock(mutex);
  redirected = std::move(write);
}

void set_plain(bool plain) { is_plain = plain; }

}  // namespace quadriga::log
