#pragma once

#include <chrono>
#include <string>
#include <vector>

// LibTorch holds Gloo's code, but ships none of the Gloo headers that ProcessGroupGloo.hpp
// includes. CMake points each of those here. These names are all that it needs to compile: its
// class holds Gloo's objects only by pointer, and only LibTorch makes, calls or destroys them.
namespace gloo {

class Context {
 public:
  void setTimeout(std::chrono::milliseconds timeout);  // NOLINT(readability-identifier-naming)
};

namespace transport {
class Device;
class UnboundBuffer;
}  // namespace transport

namespace rendezvous {

// Not Gloo's layout. It is here for GlooStore to derive from, which Quadriga must not use.
class Store {
 public:
  virtual ~Store() = default;
  virtual void set(const std::string& key, const std::vector<char>& value) = 0;
  virtual std::vector<char> get(const std::string& key) = 0;
  virtual void wait(const std::vector<std::string>& keys) = 0;
  virtual void wait(const std::vector<std::string>& keys,
                    const std::chrono::milliseconds& timeout) = 0;
};

}  // namespace rendezvous
}  // namespace gloo
