#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "quadriga/data/value.h"
#include "quadriga/device/store.h"

namespace quadriga {

// A collective failed because another worker is gone. That worker's own error is the cause.
class LostWorker : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What joins the workers of a run. Every worker makes the same calls in the same order.
class Communicator {
 public:
  using Wait = std::function<void()>;

  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  bool is_first() const { return rank() == 0; }

  // Starts to replace `tensor` by its sum over all workers, who all get the same bits. After the
  // wait, work on the tensor's device sees the sum, though the host may not have waited.
  [[nodiscard]] virtual Wait start_sum(const at::Tensor& tensor) = 0;

  // Replaces `tensor` by the first worker's.
  virtual void broadcast(const at::Tensor& tensor) = 0;

  // Every worker's value, by rank.
  virtual std::vector<Value> gather(const Value& mine) = 0;

  void wait_for_all() { gather({}); }

  // Runs `work` on the first worker. The others wait for it, and all get its result.
  Value on_first(const std::function<Value()>& work) {
    return gather(is_first() ? work() : Value()).front();
  }
};

class SoleWorker final : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  Wait start_sum(const at::Tensor& /*tensor*/) override {
    return [] {};
  }
  void broadcast(const at::Tensor& /*tensor*/) override {}
  std::vector<Value> gather(const Value& mine) override { return {mine}; }
};

struct Network {
  std::string own_ip = "127.0.0.1";  // where the other workers can reach this one
  bool nccl = false;                 // only if each has a GPU of its own
};

// Joins processes or threads that meet at `store`. Tensors on GPUs go through NCCL if that is asked
// for, and all else through Gloo on the host.
std::unique_ptr<Communicator> connect_workers(const Store& store, int rank, int size,
                                              const Network& network = {});

}  // namespace quadriga
