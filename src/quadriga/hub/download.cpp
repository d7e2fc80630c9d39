#include "quadriga/hub/download.h"

#include <unistd.h>

#include <system_error>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

std::string size_text(int64_t bytes) {
  const double kilobytes = static_cast<double>(bytes) / 1e3;
  return kilobytes < 1e3 ? fixed(kilobytes, 1) + " kB" : fixed(kilobytes / 1e3, 1) + " MB";
}

void check(bool succeeded) {
  if (!succeeded)
    throw std::system_error(errno, std::generic_category(), "cannot store a download");
}

}  // namespace

Download::Download(const std::string& model, const HubFile& file, const File& partial)
    : name_(file.name), size_(file.size), partial_(partial) {
  log::info(
      cat("Downloading ", name_, " of ", model, size_ ? cat(" (", size_text(*size_), ")") : ""));
}

Download::~Download() { log::status(""); }

int64_t Download::restart() {
  // The hub tells the size of all but small files, which are not worth resuming.
  if (partial_.size() > size_.value_or(0)) check(::ftruncate(partial_.descriptor(), 0) == 0);
  in_body_ = false;
  position_ = partial_.size();
  return position_;
}

bool Download::take(const HttpResponse& response, std::string_view bytes) {
  if (!in_body_ && !begin_body(response)) return false;
  in_body_ = true;
  if (size_ && std::ssize(bytes) > *size_ - position_) return false;
  partial_.write(bytes);
  position_ += std::ssize(bytes);
  received_ += std::ssize(bytes);
  show_progress();
  return true;
}

// Bytes go to their own offset and are never appended. Where locks do not work, two processes then
// write the same bytes to the same places.
bool Download::begin_body(const HttpResponse& response) {
  constexpr int kPartialContent = 206;
  if (response.status == kPartialContent) {
    const std::string range = response.header("content-range");
    if (!size_ || !range.starts_with(cat("bytes ", position_, "-")) ||
        !range.ends_with(cat("/", *size_))) {
      return false;
    }
  } else {
    const std::optional<int64_t> length = response.count("content-length");
    if (size_ && length && length != size_) return false;
    position_ = 0;
  }
  check(::lseek(partial_.descriptor(), position_, SEEK_SET) == position_);
  return true;
}

void Download::show_progress() {
  const Clock::time_point now = Clock::now();
  if (!size_ || now - shown_ < std::chrono::milliseconds(100)) return;
  shown_ = now;
  const double seconds = std::chrono::duration<double>(now - started_).count();
  const auto speed = static_cast<int64_t>(static_cast<double>(received_) / seconds);
  log::status(cat(log::bar(static_cast<double>(position_) / static_cast<double>(*size_)), " ",
                  size_text(position_), " of ", size_text(*size_), ", ", size_text(speed), "/s"));
}

}  // namespace quadriga
