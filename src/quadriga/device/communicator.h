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

  // These two take a flat tensor as one equal shard for each worker, and work in place. After the
  // first, this worker's shard holds its sum over all workers, and the rest is of no use. After the
  // second, each shard is that of its worker.
  [[nodiscard]] virtual Wait start_reduce_scatter(const at::Tensor& flat) = 0;
  [[nodiscard]] virtual Wait start_all_gather(const at::Tensor& flat) = 0;
  at::Tensor shard_of(const at::Tensor& flat, int worker) const {
    const int64_t length = flat.numel() / size();
    return flat.narrow(0, worker * length, length);
  }

  // Replaces `tensor` by the first worker's.
  virtual void broadcast(const at::Tensor& tensor) = 0;

  // Every worker's value, by rank.
  virtual std::vector<Value> gather(const Value& mine) = 0;

  // From now on the workers are those whose rank is a multiple of `stride`. Only they call this.
  virtual void keep_every(int /*stride*/) {}
  // Tensors on these GPUs go through NCCL from now on. Each worker names as many, all its own.
  virtual void join_gpus(const std::vector<c10::Device>& /*gpus*/) {}

  void wait_for_all() { gather({}); }

  // Runs `work` on the first worker. The others wait for it, and all get its result.
  Value on_first(const std::function<Value()>& work) {
    return gather(is_first() ? work() : Value()).front();
  }
};

class SoleWorker : public Communicator {
 public:
  int rank() const override { return 0; }
  int size() const override { return 1; }
  Wait start_sum(const at::Tensor& /*tensor*/) override { return nothing; }
  Wait start_reduce_scatter(const at::Tensor& /*flat*/) override { return nothing; }
  Wait start_all_gather(const at::Tensor& /*flat*/) override { return nothing; }
  void broadcast(const at::Tensor& /*tensor*/) override {}
  std::vector<Value> gather(const Value& mine) override { return {mine}; }

 private:
  static void nothing() {}
};

// The first of several workers, for a run on paper. It exchanges nothing, and takes the memory that
// doing so would.
class PaperWorker final : public SoleWorker {
 public:
  explicit PaperWorker(int size) : size_(size) {}

  int size() const override { return size_; }
  Wait start_reduce_scatter(const at::Tensor& flat) override;

 private:
  int size_;
};

inline const std::string kLoopback = "127.0.0.1";

// Joins processes or threads that meet at `store`, through Gloo on the host. The others reach this
// one at `own_ip`.
std::unique_ptr<Communicator> connect_workers(const Store& store, int rank, int size,
                                              const std::string& own_ip = kLoopback);

}  // namespace quadriga
