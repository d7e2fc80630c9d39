#include "quadriga/device/store.h"

#include <c10/util/Logging.h>
#include <c10/util/ScopeExit.h>
#include <netdb.h>
#include <sys/socket.h>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/communicator.h"

namespace quadriga {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::milliseconds kShortestPause{2};
constexpr std::chrono::milliseconds kLongestPause{250};
constexpr const char* kWaitRemedy =
    "Start the command on every machine, with the same --nnodes, --master_addr and --master_port, "
    "and check that no firewall is in the way. --ddp_timeout sets the wait.";

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  // Of a name's addresses, the first for IPv4 if it has one. A machine that is still starting may
  // have none yet.
  static std::optional<Endpoint> of(const Address& address) {
    for (const int family : {AF_INET, AF_INET6}) {
      const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
      addrinfo* found = nullptr;
      if (getaddrinfo(address.host.c_str(), cat(address.port).c_str(), &hints, &found) != 0)
        continue;
      Endpoint endpoint{.size = found->ai_addrlen};
      std::memcpy(&endpoint.storage, found->ai_addr, found->ai_addrlen);
      freeaddrinfo(found);
      return endpoint;
    }
    return std::nullopt;
  }

  static Endpoint own_end_of(int descriptor) {
    Endpoint endpoint;
    getsockname(descriptor, endpoint.pointer(), &endpoint.size);
    return endpoint;
  }

  sockaddr* pointer() { return reinterpret_cast<sockaddr*>(&storage); }
  int open_socket() const { return socket(storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0); }

  Address numeric() {
    std::array<char, NI_MAXHOST> host{};
    std::array<char, NI_MAXSERV> port{};
    getnameinfo(pointer(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
    return {host.data(), std::stoi(port.data())};
  }
};

// c10d's own attempts back off for ever longer, and log each failure.
std::optional<std::string> own_ip_if_reachable(Endpoint& server) {
  const int descriptor = server.open_socket();
  const auto closer = c10::make_scope_exit([&] { close(descriptor); });
  const timeval limit{.tv_sec = 2};
  setsockopt(descriptor, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (connect(descriptor, server.pointer(), server.size) != 0) return std::nullopt;
  return Endpoint::own_end_of(descriptor).numeric().host;
}

template <class Call>
auto guarded(const Address& address, const Call& call) {
  try {
    return call();
  } catch (const c10::Error& error) {
    throw LostWorker(cat("lost contact with the run's meeting point, ", address.text(), ": ",
                         first_line(error.what_without_backtrace())));
  }
}

std::shared_ptr<const Store::Handle> open_store(const Address& address,
                                                std::chrono::seconds patience,
                                                std::optional<int> listener) {
  FLAGS_caffe2_log_level =
      std::max(FLAGS_caffe2_log_level, c10::GLOG_FATAL);  // errors are thrown too
  c10d::TCPStoreOptions options;
  options.port = static_cast<uint16_t>(address.port);
  options.isServer = listener.has_value();
  options.masterListenFd = listener;
  options.timeout = patience;
  return guarded(address, [&] {
    return std::make_shared<const Store::Handle>(
        c10::make_intrusive<c10d::TCPStore>(address.host, options));
  });
}

}  // namespace

bool is_loopback(const std::string& ip) { return ip.starts_with("127.") || ip == "::1"; }

// The socket is bound here because c10d would listen on every interface.
Store Store::serve(const Address& address, Reach reach, std::chrono::seconds patience) {
  const bool ipv4 = Endpoint::of(address).value_or(Endpoint()).storage.ss_family != AF_INET6;
  const std::string loopback = ipv4 ? "127.0.0.1" : "::1";
  const std::string any = ipv4 ? "0.0.0.0" : "::";
  // A machine's own name may lead to a loopback address there, and to the network elsewhere.
  const bool closed =
      reach == Reach::kThisMachine || address.host == loopback || address.host == "localhost";
  Endpoint place = Endpoint::of({closed ? loopback : any, address.port}).value();
  if (closed && reach == Reach::kAnyMachine) {
    log::info(cat("--master_addr is ", address.host, ", so no other machine can join"));
  }
  const int listener = place.open_socket();
  const int yes = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (bind(listener, place.pointer(), place.size) != 0 || listen(listener, SOMAXCONN) != 0) {
    const std::string reason = std::strerror(errno);
    close(listener);
    throw UserError(cat("cannot listen on port ", address.port, ": ", reason),
                    "Choose another with --master_port.");
  }
  Store store;
  store.address_ = {loopback, Endpoint::own_end_of(listener).numeric().port};
  store.own_ip_ = loopback;
  store.patience_ = patience;
  store.handle_ = open_store(store.address_, patience, listener);
  return store;
}

Store Store::connect(const Address& address, std::chrono::seconds patience) {
  Store store;
  store.address_ = address;
  store.patience_ = patience;
  store.wait_for("the first machine or rank", [&] {
    std::optional<Endpoint> server = Endpoint::of(address);
    if (!server) std::this_thread::sleep_for(std::chrono::seconds(1));  // spares the name server
    const std::optional<std::string> own_ip = server ? own_ip_if_reachable(*server) : std::nullopt;
    if (!own_ip) return false;
    store.address_ = server->numeric();
    store.own_ip_ = *own_ip;
    return true;
  });
  store.handle_ = open_store(store.address_, patience, std::nullopt);
  return store;
}

Store Store::reconnect() const {
  Store other = *this;
  other.handle_ =
      guarded(address_, [&] { return std::make_shared<const Handle>(handle()->clone()); });
  return other;
}

Store Store::under(const std::string& prefix) const {
  Store part = *this;
  part.handle_ =
      std::make_shared<const Handle>(c10::make_intrusive<c10d::PrefixStore>(prefix, handle()));
  return part;
}

void Store::set(const std::string& key, const std::string& value) const {
  guarded(address_, [&] { handle()->set(key, value); });
}

void Store::set_if_absent(const std::string& key, const std::string& value) const {
  guarded(address_, [&] { handle()->compareSet(key, std::string(), value); });
}

bool Store::has(const std::string& key) const {
  return guarded(address_, [&] { return handle()->check({key}); });
}

// A wait inside c10d could not tell a worker that is late from a connection that is broken.
void Store::wait_for(const std::string& whom, const std::function<bool()>& has_come) const {
  const Clock::time_point start = Clock::now();
  for (bool said = false; !has_come();) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > patience_) {
      throw UserError(
          cat(whom, " did not come to ", address_.text(), " in ", patience_.count(), " s"),
          kWaitRemedy);
    }
    if (waited > std::chrono::seconds(5) && !std::exchange(said, true)) {
      log::info(cat("Waiting for ", whom, " at ", address_.text()));
    }
    std::this_thread::sleep_for(
        std::clamp<Clock::duration>(waited / 8, kShortestPause, kLongestPause));
  }
}

std::string Store::get(const std::string& key, const std::string& from) const {
  wait_for(from, [&] { return has(key); });
  return guarded(address_, [&] { return handle()->get_to_str(key); });
}

int64_t Store::add(const std::string& key, int64_t amount) const {
  return guarded(address_, [&] { return handle()->add(key, amount); });
}

}  // namespace quadriga
