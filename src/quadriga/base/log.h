#pragma once

#include <functional>
#include <string>
#include <string_view>

// Everything that a run tells its user, on standard error.
namespace quadriga::log {

void info(std::string_view line);
void warning(std::string_view line);

// Whether standard error is a terminal, where a status line can be redrawn.
bool interactive();

// The line at the foot of a terminal; other lines scroll above it. Empty text removes it. A log
// file gets none.
void status(std::string_view line);

// "[=====>    ]"
std::string bar(double share_done);

// Every worker but the first is silent.
void set_muted(bool muted);
// The same for this thread alone, while it lives.
class Silence {
 public:
  explicit Silence(bool applies);
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence();

 private:
  bool earlier_;
};

// Sends the text there instead, from any thread, until it is given an empty function.
void redirect(std::function<void(const std::string&)> write);

// Treats a terminal as a log file.
void set_plain(bool plain);

}  // namespace quadriga::log
