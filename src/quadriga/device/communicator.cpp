#include "quadriga/device/communicator.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include "quadriga/base/environment.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/wire.h"
#include "quadriga/device/cuda.h"

namespace quadriga {
namespace {

// A worker may be slow for as long as it likes. One that dies, or whose machine is cut off, is
// noticed by its launcher or by a Watch, so no time-out is needed.
constexpr std::chrono::hours kPatience{24 * 20};

// Gloo's message, without its place in Gloo's source and the advice that follows.
std::string reason(const std::exception& error) {
  std::string text = first_line(error.what());
  if (text.starts_with('[')) text.erase(0, text.find(']') + 2);
  return text.substr(0, text.find(". "));
}

void finish(c10d::Work& work) {
  try {
    work.wait();
  } catch (const std::exception& error) {
    throw LostWorker(cat("lost contact with another worker: ", reason(error)));
  }
}

c10::intrusive_ptr<c10d::Backend> connect_gloo(const Store& store, int rank, int size,
                                               const std::string& own_ip) {
  using Gloo = c10d::ProcessGroupGloo;
  const std::string interfaces = is_loopback(own_ip) ? "" : variable("GLOO_SOCKET_IFNAME");
  const auto options = Gloo::Options::create(kPatience);
  options->devices = {interfaces.empty() ? Gloo::createDeviceForHostname(own_ip)
                                         : Gloo::createDeviceForInterface(
                                               interfaces.substr(0, interfaces.find(',')))};
  options->threads = 1;  // the cores are needed for backward
  try {
    return c10::make_intrusive<Gloo>(store.under("gloo").handle(), rank, size, options);
  } catch (const std::exception& error) {
    throw LostWorker(cat("cannot connect to the other workers: ", reason(error),
                         "\n  Between machines, GLOO_SOCKET_IFNAME names the interface to use."));
  }
}

class Collectives final : public Communicator {
 public:
  Collectives(const Store& store, int rank, int size, const Network& network)
      : group_(connect_gloo(store, rank, size, network.own_ip)) {
    if (!network.nccl) return;
    if (is_loopback(network.own_ip)) setenv("NCCL_SOCKET_IFNAME", "=lo", 0);
    nccl_ = cuda::module().connect_nccl(store.under("nccl").handle(), rank, size, kPatience);
  }

  int rank() const override { return group_->getRank(); }
  int size() const override { return group_->getSize(); }

  Wait start_sum(const at::Tensor& tensor) override {
    const bool direct = nccl_ && tensor.is_cuda();
    std::vector summed{direct ? tensor : tensor.cpu()};
    return [=, work = (direct ? nccl_ : group_)->allreduce(summed)] {
      finish(*work);
      tensor.copy_(summed[0]);  // nothing to do, unless it went by way of the host
    };
  }

  void broadcast(const at::Tensor& tensor) override {
    std::vector on_host{tensor.cpu().contiguous()};
    finish(*group_->broadcast(on_host));
    tensor.copy_(on_host[0]);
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
  c10::intrusive_ptr<c10d::Backend> nccl_;
};

}  // namespace

std::unique_ptr<Communicator> connect_workers(const Store& store, int rank, int size,
                                              const Network& network) {
  if (size == 1 && !network.nccl) return std::make_unique<SoleWorker>();
  return std::make_unique<Collectives>(store, rank, size, network);
}

}  // namespace quadriga
