#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "quadriga/hub/cache.h"
#include "quadriga/hub/http.h"

namespace quadriga {

// The receiving end of one file, over any number of attempts. Shows its progress.
class Download {
 public:
  // `partial` holds the start of the file or nothing, and must outlive this object.
  Download(const std::string& model, const HubFile& file, const File& partial);
  Download(const Download&) = delete;
  Download& operator=(const Download&) = delete;
  ~Download();

  // Begins an attempt. Returns the first byte to ask for.
  int64_t restart();

  // Stores the next part of a response. Returns false, and stores nothing, if the response is of
  // another range or size than was asked for.
  bool take(const HttpResponse& response, std::string_view bytes);

  bool is_whole() const { return !size_ || position_ == *size_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool begin_body(const HttpResponse& response);
  void show_progress();

  std::string name_;
  std::optional<int64_t> size_;
  const File& partial_;
  int64_t position_ = 0;
  bool in_body_ = false;
  int64_t received_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point shown_;
};

}  // namespace quadriga
