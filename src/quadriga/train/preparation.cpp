#include "quadriga/train/preparation.h"

#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/build.h"
#include "quadriga/device/host.h"
#include "quadriga/kernels/cpu.h"
#include "quadriga/train/inputs.h"
#include "quadriga/train/plan/planner.h"
#include "quadriga/train/plan/report.h"

namespace quadriga {
namespace {

constexpr size_t kDevicesInLog = 8;

// Workers that differ here would make different calls from now on.
Identity settings_to_share(const RunOptions& options, const OptionSet& declared) {
  Identity settings = declared.shared_values();
  settings["release"] = build::kRelease;
  const auto given = [](const SplitOptions& split) {
    return split.file.empty() ? "unset" : "given";
  };
  settings["--train_file"] = given(options.data.train);
  settings["--validation_file"] = given(options.data.validation);
  settings["--test_file"] = given(options.data.test);
  return settings;
}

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

std::string on_machines(int64_t count) { return count > 1 ? cat(" on ", count, " machines") : ""; }

}  // namespace

Job prepare_job(const RunOptions& options, const OptionSet& declared, const Team& team) {
  check_agreement(settings_to_share(options, declared), *team.workers);
  const DataInputs files = open_data(options.data, *team.workers);  // before any download
  const bool weights = !options.only_plans;
  const ModelFolders folders = fetch_for(team, options.tasks, options.model, weights);
  const BatchOptions& batch = options.trainer.batch;
  Job job =
      options.tasks.build({options.model, options.data, options.head, options.tuning, files,
                           folders, batch.max_steps <= 0, batch.seed, cpu::threads(), weights},
                          declared);
  check_agreement(job.identity, *team.workers);
  job.inputs.insert(job.inputs.end(), {folders.model, folders.tokenizer});
  if (!folders.adapter.empty()) job.inputs.push_back(folders.adapter);
  for (const std::optional<Input>& file : {files.train, files.validation, files.test}) {
    if (file && !file->is_pipe()) job.inputs.push_back(file->path());
  }
  return job;
}

AgreedPlan agree_on_plan(const Job& job, const RunOptions& options, const Team& team,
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
    const Situation situation{
        job,
        workload,
        options.trainer.optimiser,
        options.precision,
        asked,
        seats,
        cat(on_machines(team.machines), team.nccl ? " over NCCL" : " over Gloo")};
    const Plan plan = plan_or_refuse(situation);
    std::ranges::move(describe(situation, plan, kDevicesInLog), std::back_inserter(description));
    return plan.encode();
  });
  return {Plan::decode(chosen.as<std::string>()), description};
}

std::string plan_text(const RunOptions& options, const OptionSet& declared) {
  const std::vector<DeviceInfo> devices = choose_devices(options.devices);
  const Job job = prepare_job(options, declared, Team::alone(options.devices, devices.front()));
  prepare_host(static_cast<int>(devices.size()));
  const int64_t machines = options.launch.nnodes;
  const int64_t batch = options.global_batch_size(
      machines * options.devices.nproc_per_node.value_or(std::ssize(devices)));
  const Workload workload(job, options.trainer.batch, batch);
  const Situation situation{job,
                            workload,
                            options.trainer.optimiser,
                            options.precision,
                            options.layout,
                            Seat::imagine(devices, machines),
                            on_machines(machines)};
  const Plan plan = plan_or_refuse(situation);
  if (options.json) {
    Json json = describe_as_json(situation, plan);
    json["global_batch_size"] = batch;
    return json.dump(2) + "\n";
  }
  return cat(join(describe(situation, plan, SIZE_MAX), "\n"), "\n",
             job.train ? cat("Steps of --global_batch_size ", batch, "\n") : "");
}

}  // namespace quadriga
