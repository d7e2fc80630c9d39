#include "quadriga/parallel/crew.h"

#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <set>
#include <thread>

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/thread_workers.h"

namespace quadriga {
namespace {

std::unique_lock<std::recursive_mutex> take_turn() {
  static std::recursive_mutex mutex;
  std::unique_lock turn(mutex, std::try_to_lock);
  if (turn) return turn;
  throw UserError("another thread of this process has a run under way",
                  "Start this one once that has returned.");
}

// Ranks meet once, and each call has keys of its own.
Store store_for_call(const Rank& rank, const LaunchOptions& launch) {
  static const auto& store = *new Store(rank.meet(launch).store);
  static int64_t calls = 0;
  return store.under(cat("call ", calls++));
}

bool are_distinct_gpus(const std::vector<DeviceInfo>& devices) {
  std::set<std::string> gpus;
  for (const DeviceInfo& device : devices) {
    if (device.device.is_cuda()) gpus.insert(device.uuid);
  }
  return gpus.size() == devices.size() && cuda::has_module();
}

// The first that is not just the loss of another worker.
void throw_cause(const std::vector<std::exception_ptr>& failures) {
  std::exception_ptr bystander;
  for (const std::exception_ptr& failure : failures) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const LostWorker&) {
      bystander = failure;
    }
  }
  if (bystander) std::rethrow_exception(bystander);
}

}  // namespace

Crew::Crew(DeviceOptions devices, const LaunchOptions& launch)
    : devices_(std::move(devices)),
      turn_(take_turn()),
      rank_(Rank::from_environment(launch)),
      processes_(std::make_unique<SoleWorker>()) {
  if (!rank_ && (launch.nnodes > 1 || launch.max_restarts > 0)) {
    throw UserError("--nnodes and --max_restarts are a launcher's, and this program has none",
                    "Give them to one: quadriga launch --nnodes 2 ... python train.py.");
  }
  if (!rank_) return;
  log::set_muted(rank_->rank > 0);
  store_ = store_for_call(*rank_, launch);
  processes_ = connect_processes(*rank_, store_->under("all"));
}

Value Crew::run(const Work& work) const {
  const c10::AutoGradMode with_gradients(true);
  const auto clear_bar = c10::make_scope_exit([] { log::status(""); });
  Value result;
  if (!rank_) {
    result = run_threads(work);
  } else if (std::optional<Team> team = Team::join(*rank_, *store_, devices_)) {
    team->is_guest = true;
    result = work(*team, 0);
  }
  result = processes_->on_first([&] { return result; });
  if (const int signal = DeferredStops::pending()) throw Stopped(signal);
  return result;
}

Value Crew::run_threads(const Work& work) const {
  const std::vector<DeviceInfo> devices = choose_devices(devices_);
  const int count = static_cast<int>(devices.size());
  // One that cannot be opened fails here, before any worker waits for it.
  for (const DeviceInfo& device : devices) open_device(device);
  const ThreadWorkers threads(count);

  Value result;
  std::vector<std::exception_ptr> failures(count);
  const auto serve = [&](int thread) {
    // It outlives a failure, since the others must hear of that before its connections close.
    Team team{.device = devices[thread],
              .visible = devices,
              .sharing_cores = count,
              .asked = devices_.nproc_per_node.value_or(count),
              .nccl = count > 1 && are_distinct_gpus(devices),
              .is_guest = true};
    try {
      const log::Silence silence(thread > 0);
      team.workers = threads.connect(thread);
      prepare_host(count);
      open_device(team.device);
      Value mine = work(team, thread);
      if (thread == 0) result = std::move(mine);
    } catch (...) {
      failures[thread] = std::current_exception();
      threads.give_up();
    }
  };
  {
    std::vector<std::jthread> others;
    for (int thread = 1; thread < count; ++thread) others.emplace_back(serve, thread);
    serve(0);
  }
  throw_cause(failures);
  return result;
}

}  // namespace quadriga
