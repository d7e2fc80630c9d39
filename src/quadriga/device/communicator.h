#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "quadriga/data/value.h"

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

  // Starts to replace `tensor` by its sum over all workers, who all get the same bits.
  [[nodiscard]] virtual Wait start_sum(const at::Tensor& tensor) = 0;

  // Every worker's value, by rank.
  virtual std::vector<Value> gather(const Value& mine) = 0;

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
  std::vector<Value> gather(const Value& mine) override { return {mine}; }
};

// Gloo over the loopback interface, between processes or threads that meet at `meeting_file`.
std::unique_ptr<Communicator> connect_gloo(const std::string& meeting_file, int rank, int size);

}  // namespace quadriga
