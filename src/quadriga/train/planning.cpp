#include "quadriga/train/planning.h"

#include "quadriga/base/strings.h"
#include "quadriga/device/host.h"
#include "quadriga/train/plan/planner.h"
#include "quadriga/train/plan/report.h"

namespace quadriga {
namespace {

constexpr size_t kDevicesInLog = 8;

Plan plan_or_refuse(const Situation& situation) {
  std::optional<Plan> plan = best_plan(situation);
  if (!plan) refuse(situation);
  return std::move(*plan);
}

std::vector<std::string> notes_on(const Team& team) {
  std::vector<std::string> notes;
  if (const int64_t found = team.workers->size(); team.asked > found) {
    notes.push_back(cat("Asked for ", team.asked, " workers, with ", counted(found, "device"),
                        ": running on what there is, with the same global batch"));
  }
  if (team.idle_accelerators > 0) {
    notes.push_back(cat(
        "Each rank takes one device, which leaves ", counted(team.idle_accelerators, "device"),
        " idle. Start a rank for each, or give one process a machine --nnodes and --node_rank"));
  }
  return notes;
}

const char* network_of(const Team& team) {
  if (team.device.is_lazy()) return "XLA";
  return team.nccl ? "NCCL" : "Gloo";
}

std::string on_machines(int64_t count) { return count > 1 ? cat(" on ", count, " machines") : ""; }

}  // namespace

AgreedPlan agree_on_plan(const Job& job, const LoopOptions& options, const Team& team,
                         int64_t global_batch_size) {
  LayoutOptions asked = options.layout;
  for (const Value& cap : team.workers->gather(asked.micro_batch_tokens.value_or(INT64_MAX))) {
    if (cap.as<int64_t>() < asked.micro_batch_tokens.value_or(INT64_MAX))
      asked.micro_batch_tokens = cap.as<int64_t>();
  }
  const std::vector<Seat> seats = Seat::of(team);
  std::vector<std::string> description = notes_on(team);
  const Value chosen = team.workers->on_first([&] {
    const Workload workload(job, options.trainer.batch, global_batch_size);
    const Situation situation{job,
                              workload,
                              options.trainer.optimiser,
                              options.precision,
                              asked,
                              seats,
                              cat(on_machines(team.machines), " over ", network_of(team))};
    const Plan plan = plan_or_refuse(situation);
    description.append_range(describe(situation, plan, kDevicesInLog));
    return plan.encode();
  });
  return {Plan::decode(chosen.as<std::string>()), description};
}

std::string plan_text(const std::function<Job(const Team&)>& prepare, const LoopOptions& options,
                      bool as_json) {
  const std::vector<DeviceInfo> devices = choose_devices(options.devices);
  const Job job = prepare(Team::alone(options.devices, devices.front()));
  prepare_host(static_cast<int>(devices.size()));
  const int64_t machines = options.launch.nnodes;
  const int64_t batch = options.global_batch_size(
      machines * options.devices.workers_asked().value_or(std::ssize(devices)));
  const Workload workload(job, options.trainer.batch, batch);
  const Situation situation{job,
                            workload,
                            options.trainer.optimiser,
                            options.precision,
                            options.layout,
                            Seat::imagine(devices, machines),
                            on_machines(machines)};
  const Plan plan = plan_or_refuse(situation);
  if (as_json) {
    Json json = describe_as_json(situation, plan);
    json["global_batch_size"] = batch;
    return json.dump(2) + "\n";
  }
  return cat(join(describe(situation, plan, SIZE_MAX), "\n"), "\n",
             job.train ? cat("Steps of --global_batch_size ", batch, "\n") : "");
}

}  // namespace quadriga
