#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <string>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"

namespace quadriga {

// A test with an empty folder of its own.
class ScratchTest : public ::testing::Test {
 protected:
  void SetUp() override {
    std::string name = ::testing::TempDir() + "quadriga-XXXXXX";
    ASSERT_NE(::mkdtemp(name.data()), nullptr);
    folder_ = name;
  }
  void TearDown() override { fs::remove_all(folder_); }

  fs::path folder_;
};

// The message of the UserError that `action` throws; empty if it throws nothing.
inline std::string user_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const UserError& error) {
    return error.what();
  }
  return "";
}

}  // namespace quadriga
