#include "quadriga/device/communicator.h"

#include <ATen/ops/empty_like.h>
#include <ATen/ops/zeros.h>
#include <sched.h>
#include <torch/csrc/distributed/c10d/ProcessGroupGloo.hpp>

#include <csignal>

#include "quadriga/base/environment.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/wire.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/paper.h"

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

// Gloo's reading thread spins while another of its threads holds a connection. If its waking took
// that thread's core, it would spin for a whole time slice. Threads that are started while this
// object lives do not take a core on waking. Nor do they end the process by writing to a worker
// that is gone.
class PoliteThreads {
 public:
  PoliteThreads() {
    set(SCHED_BATCH);
    sigset_t broken_pipe{};
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &signals_);
  }
  PoliteThreads(const PoliteThreads&) = delete;
  PoliteThreads& operator=(const PoliteThreads&) = delete;
  ~PoliteThreads() {
    set(SCHED_OTHER);
    pthread_sigmask(SIG_SETMASK, &signals_, nullptr);
  }

 private:
  void set(int policy) const {
    const sched_param usual{};
    if (is_usual_) sched_setscheduler(0, policy, &usual);
  }

  bool is_usual_ = sched_getscheduler(0) == SCHED_OTHER;
  sigset_t signals_{};
};

c10::intrusive_ptr<c10d::Backend> connect_gloo(const Store& store, int rank, int size,
                                               const std::string& own_ip) {
  using Gloo = c10d::ProcessGroupGloo;
  const std::string interfaces = is_loopback(own_ip) ? "" : variable("GLOO_SOCKET_IFNAME");
  const auto options = Gloo::Options::create(kPatience);
  const PoliteThreads polite;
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

using Works = std::vector<c10::intrusive_ptr<c10d::Work>>;

// Room for what each other worker has of this one's shard.
at::Tensor room_for_others(const at::Tensor& flat, int workers) {
  return flat.new_empty({workers - 1, flat.numel() / workers});
}

class Collectives final : public Communicator {
 public:
  Collectives(const Store& store, int rank, int size, std::string own_ip)
      : store_(store),
        own_ip_(std::move(own_ip)),
        group_(connect_gloo(store, rank, size, own_ip_)) {}

  void keep_every(int stride) override {
    if (stride == 1) return;
    group_ = connect_gloo(store_.under("fewer"), rank() / stride, size() / stride, own_ip_);
  }

  void join_gpus(const std::vector<c10::Device>& gpus) override {
    if (is_loopback(own_ip_)) setenv("NCCL_SOCKET_IFNAME", "=lo", 0);
    for (const c10::Device gpu : gpus) {
      const Store own = store_.under(cat("nccl ", nccl_.size()));
      nccl_[gpu] = cuda::module().connect_nccl(own.handle(), rank(), size(), gpu, kPatience);
    }
  }

  int rank() const override { return group_->getRank(); }
  int size() const override { return group_->getSize(); }

  Wait start_sum(const at::Tensor& tensor) override {
    c10d::Backend* const nccl = nccl_for(tensor);
    if (size() == 1 && nccl == nullptr) return [] {};
    std::vector summed{nccl != nullptr ? tensor : tensor.cpu()};
    return [=, work = (nccl != nullptr ? *nccl : *group_).allreduce(summed)] {
      finish(*work);
      tensor.copy_(summed[0]);  // nothing to do, unless it went by way of the host
    };
  }

  // Gloo's own copies the tensor and sums all of it, which takes three times as long as this: in
  // turn k, each worker hands the one k places on its shard.
  Wait start_reduce_scatter(const at::Tensor& flat) override {
    at::Tensor own = shard_of(flat, rank());
    if (c10d::Backend* nccl = nccl_for(flat)) {
      at::Tensor all = flat;
      return [work = nccl->_reduce_scatter_base(own, all)] { finish(*work); };
    }
    const at::Tensor on_host = flat.cpu();
    const at::Tensor others = room_for_others(on_host, size());
    Works works;
    for (int turn = 1; turn < size(); ++turn) {
      const int to = (rank() + turn) % size();
      at::Tensor sent = shard_of(on_host, to);
      at::Tensor received = others[turn - 1];
      std::vector<int64_t> sent_to(size());
      std::vector<int64_t> received_from(size());
      sent_to[to] = received_from[(rank() + size() - turn) % size()] = own.numel();
      works.push_back(group_->alltoall_base(received, sent, received_from, sent_to));
    }
    return [=, sum = shard_of(on_host, rank())] {
      for (const auto& work : works) finish(*work);
      for (const at::Tensor& other : others.unbind()) sum.add_(other);
      own.copy_(sum);
    };
  }

  // Gloo's own receives into a second tensor of this size. Broadcasts need none.
  Wait start_all_gather(const at::Tensor& flat) override {
    if (c10d::Backend* nccl = nccl_for(flat)) {
      at::Tensor all = flat;
      at::Tensor own = shard_of(flat, rank());
      return [work = nccl->_allgather_base(all, own)] { finish(*work); };
    }
    const at::Tensor on_host = flat.cpu();
    Works works;
    for (int worker = 0; worker < size(); ++worker) {
      std::vector bytes{shard_of(on_host, worker).view(at::kByte)};
      works.push_back(group_->broadcast(bytes, {.rootRank = worker}));
    }
    return [=] {
      for (const auto& work : works) finish(*work);
      flat.copy_(on_host);
    };
  }

  void broadcast(const at::Tensor& tensor) override {
    const at::Tensor on_host = tensor.cpu().contiguous();
    std::vector bytes{on_host.view(-1).view(at::kByte)};
    finish(*group_->broadcast(bytes));
    if (!is_first()) tensor.copy_(on_host);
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
  c10d::Backend* nccl_for(const at::Tensor& tensor) const {
    const auto found = nccl_.find(tensor.device());
    return found != nccl_.end() ? found->second.get() : nullptr;
  }

  Store store_;
  std::string own_ip_;
  c10::intrusive_ptr<c10d::Backend> group_;
  std::unordered_map<c10::Device, c10::intrusive_ptr<c10d::Backend>> nccl_;
};

}  // namespace

Communicator::Wait PaperWorker::start_reduce_scatter(const at::Tensor& flat) {
  return [held = acts_as(flat) == c10::kCPU ? room_for_others(flat, size_) : at::Tensor()] {};
}

std::unique_ptr<Communicator> connect_workers(const Store& store, int rank, int size,
                                              const std::string& own_ip) {
  return std::make_unique<Collectives>(store, rank, size, own_ip);
}

}  // namespace quadriga
