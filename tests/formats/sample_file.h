#pragma once

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {

// A file that lasts as long as this object.
class SampleFile {
 public:
  explicit SampleFile(std::string_view bytes, std::string_view name = "sample.txt")
      : path_(fs::temp_directory_path() / cat("quadriga-", ::getpid(), "-", name)) {
    File(path_, O_WRONLY | O_CREAT | O_TRUNC).write(bytes);
  }
  SampleFile(const SampleFile&) = delete;
  SampleFile& operator=(const SampleFile&) = delete;
  ~SampleFile() { ::unlink(path_.c_str()); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

// Matches a function that throws a UserError with all of these in its message.
template <class... Parts>
auto is_refused(const Parts&... parts) {
  return testing::ThrowsMessage<UserError>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace quadriga
