#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "quadriga/data/wire.h"
#include "quadriga/device/communicator.h"

namespace quadriga {
namespace {

// A worker may be slow for as long as it likes. One that dies closes its sockets, and the launcher
// sees it too, so no time-out is needed to notice.
constexpr std::chrono::hours kPatience{24 * 20};

void finish(c10d::Work& work) {
  try {
    work.wait();
  } catch (const std::exception& error) {
    throw LostWorker(std::string("lost contact with another worker: ") + error.what());
  }
}

class Gloo final : public Communicator {
 public:
  Gloo(const std::string& meeting_file, int rank, int size) {
    const auto options = c10d::ProcessGroupGloo::Options::create(kPatience);
    options->devices = {c10d::ProcessGroupGloo::createDeviceForHostname("127.0.0.1")};
    options->threads = 1;  // the cores are needed for backward
    group_ = c10::make_intrusive<c10d::ProcessGroupGloo>(
        c10::make_intrusive<c10d::FileStore>(meeting_file, size), rank, size, options);
  }

  int rank() const override { return group_->getRank(); }
  int size() const override { return group_->getSize(); }

  Wait start_sum(const at::Tensor& tensor) override {
    std::vector tensors{tensor};
    return [work = group_->allreduce(tensors)] { finish(*work); };
  }

  std::vector<Value> gather(const Value& mine) override {
    const std::string message = to_wire(mine);
    const at::Tensor lengths = at::zeros({size()}, at::kLong);
    lengths.data_ptr<int64_t>()[rank()] = std::ssize(message);
    start_sum(lengths)();

    std::vector sent{at::zeros({lengths.max().item<int64_t>()}, at::kByte)};
    message.copy(static_cast<char*>(sent[0].data_ptr()), message.size());
    std::vector<std::vector<at::Tensor>> received(1);
    for (int worker = 0; worker < size(); ++worker) received[0].push_back(at::empty_like(sent[0]));
    finish(*group_->allgather(received, sent));

    std::vector<Value> values;
    for (const at::Tensor& bytes : received[0]) {
      values.push_back(from_wire({static_cast<const char*>(bytes.data_ptr()), bytes.nbytes()}));
    }
    return values;
  }

 private:
  c10::intrusive_ptr<c10d::Backend> group_;
};

}  // namespace

std::unique_ptr<Communicator> connect_gloo(const std::string& meeting_file, int rank, int size) {
  return std::make_unique<Gloo>(meeting_file, rank, size);
}

}  // namespace quadriga
