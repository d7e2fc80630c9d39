// Preloaded into a run, this kills it just before its Nth rename or removal, for KILL_AT_CHANGE=N.

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace {

void count_change(const char* path) {
  static long left = std::strtol(std::getenv("KILL_AT_CHANGE"), nullptr, 10);
  if (access(path, F_OK) == 0 && --left == 0) std::raise(SIGKILL);
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int rename(const char* from, const char* to) {
  count_change(from);
  return original<decltype(rename)>("rename")(from, to);
}

extern "C" [[gnu::visibility("default")]] int remove(const char* path) {
  count_change(path);
  return original<decltype(remove)>("remove")(path);
}
