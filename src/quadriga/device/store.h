#pragma once

#include <c10/util/intrusive_ptr.h>

#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace c10d {
class Store;
}

namespace quadriga {

struct Address {
  std::string host = "127.0.0.1";
  int port = 0;

  std::string text() const { return host + ":" + std::to_string(port); }
};

// Whether a numeric address leads only to this machine.
bool is_loopback(const std::string& ip);

// The table of keys at which the processes of a run meet: c10d's TCPStore, as under torchrun. A
// call on a broken connection throws LostWorker.
class Store {
 public:
  using Handle = c10::intrusive_ptr<c10d::Store>;
  enum class Reach : uint8_t { kThisMachine, kAnyMachine };

  // Serves it while any copy of the result lives. Port 0 takes a free one.
  static Store serve(const Address& address, Reach reach, std::chrono::seconds patience);
  // Waits up to `patience` for it to be served.
  static Store connect(const Address& address, std::chrono::seconds patience);

  // Its numeric address, and that of the interface through which this machine reaches it.
  const Address& address() const { return address_; }
  const std::string& own_ip() const { return own_ip_; }

  // The same keys, through a connection that no other caller can hold up.
  Store reconnect() const;
  // The same connection, with keys of its own.
  Store under(const std::string& prefix) const;
  const Handle& handle() const { return *handle_; }

  void set(const std::string& key, const std::string& value) const;
  void set_if_absent(const std::string& key, const std::string& value) const;
  bool has(const std::string& key) const;
  // As patiently as connect() does. `whom` is named if that takes long.
  void wait_for(const std::string& whom, const std::function<bool()>& has_come) const;
  // Waits for the key.
  std::string get(const std::string& key, const std::string& from) const;
  // Returns the new sum.
  int64_t add(const std::string& key, int64_t amount) const;

 private:
  std::shared_ptr<const Handle> handle_;
  Address address_;
  std::string own_ip_;
  std::chrono::seconds patience_{};
};

}  // namespace quadriga
