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

std::unique_lock<std::recursive_mutex> take_turn(bool for_process) {
  static std::recursive_mutex mutex;
  if (!for_process) return {};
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

// A new one for each call.
Store store_among(const lazy::Runtime::Launched& launched) {
  constexpr std::chrono::minutes kPatience(5);
  std::optional<Store> own;
  if (launched.rank == 0) own = Store::serve({}, Store::Reach::kThisMachine, kPatience);
  const std::string port = lazy::runtime().from_first(own ? cat(own->address().port) : "");
  return own ? *own : Store::connect({.port = std::stoi(port)}, kPatience);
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
      launched_(devices_.asks_for_xla() ? lazy::runtime().launched() : std::nullopt),
      silence_(launched_ && launched_->rank > 0),
      turn_(take_turn(!launched_ || launched_->rank == 0)),
      rank_(Rank::from_environment(launch)),
      processes_(std::make_unique<SoleWorker>()) {
  if (devices_.asks_for_xla() && (rank_ || launch.nnodes > 1 || launch.max_restarts > 0)) {
    throw UserError(
        "XLA's workers are threads or those of torch_xla.launch, on one machine, and this run has "
        "another launcher, --nnodes or --max_restarts",
        "Start the program once, without those: it takes every device.");
  }
  if (launched_ && launched_->size > 1) {
    store_ = store_among(*launched_);
    processes_ = connect_workers(store_->under("all"), launched_->rank, launched_->size);
    return;
  }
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
  if (!store_) {
    result = run_threads(work);
  } else if (!rank_) {
    Team team = join_launched();
    result = work(team, 0);
  } else if (std::optional<Team> team = Team::join(*rank_, *store_, devices_)) {
    team->is_guest = true;
    result = work(*team, 0);
  }
  result = processes_->on_first([&] { return result; });
  if (const int signal = DeferredStops::pending()) throw Stopped(signal);
  return result;
}

Team Crew::join_launched() const {
  const DeviceInfo device = choose_devices(devices_).front();
  const int size = processes_->size();
  prepare_host(size);
  open_device(device);
  return {.workers = connect_workers(*store_, processes_->rank(), size),
          .device = device,
          .visible = {device},
          .machine = "launched",
          .sharing_cores = size,
          .asked = std::max<int64_t>(devices_.workers_asked().value_or(0), size),
          .is_guest = true};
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
              .asked = devices_.workers_asked().value_or(count),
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
