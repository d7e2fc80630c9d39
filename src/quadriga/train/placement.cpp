#include "quadriga/train/placement.h"

#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/heap.h"
#include "quadriga/device/host.h"
#include "quadriga/kernels/attention.h"
#include "quadriga/kernels/gpu_trial.h"
#include "quadriga/parallel/block_executor.h"
#include "quadriga/parallel/lazy_executor.h"

namespace quadriga {
namespace {

std::vector<PipelineStage> stages_on(const std::vector<DeviceInfo>& devices, const Model& model,
                                     const PrecisionOptions& precision) {
  std::vector<PipelineStage> stages;
  stages.reserve(devices.size());
  for (const DeviceInfo& device : devices) {
    stages.push_back({device.device, product_type(model, device, precision)});
  }
  return stages;
}

std::unique_ptr<Executor> executor_on(const std::vector<DeviceInfo>& devices, const Model& model,
                                      const Layout& layout, const PrecisionOptions& precision,
                                      Communicator& workers) {
  std::vector<PipelineStage> stages = stages_on(devices, model, precision);
  if (devices.front().is_lazy()) {
    return std::make_unique<LazyExecutor>(model, layout, stages.front().product_type,
                                          devices.front(), workers);
  }
  return std::make_unique<BlockExecutor>(model, layout, std::move(stages), workers);
}

void try_kernels(const std::vector<PipelineStage>& stages, Communicator& workers) {
  std::string fault;
  for (const auto& [device, type] : stages) {
    if (device.is_cuda() && fault.empty()) fault = gpu::try_kernels(device, type);
  }
  for (const Value& worker : workers.gather(fault)) {
    if (worker.as<std::string>().empty()) continue;
    log::warning(
        cat(worker.as<std::string>(),
            ". LibTorch's kernels are used instead, which are slower and take more memory."));
  }
}

}  // namespace

Placement::Placement(const Job& job, Plan plan, std::vector<DeviceInfo> devices,
                     const PrecisionOptions& precision, Communicator& workers)
    : plan_(std::move(plan)),
      devices_(std::move(devices)),
      executor_(executor_on(devices_, job.model, plan_.layout, precision, workers)),
      engine_{.task = *job.task,
              .model = job.model,
              .executor = *executor_,
              .workers = workers,
              .piece_tokens = plan_.piece_tokens,
              .evaluation_tokens = plan_.evaluation_tokens,
              .offloads = plan_.layout.offloads,
              .is_lazy = devices_.front().is_lazy()} {
  vendor::allow_flash_attention(precision.uses_flash_attention_on(devices_));
  const std::vector<PipelineStage> stages = stages_on(devices_, job.model, precision);
  try_kernels(stages, workers);
  const bool in_fp16 = std::ranges::contains(stages, c10::kHalf, &PipelineStage::product_type);
  for (const Value& worker : workers.gather(in_fp16)) engine_.scales_loss |= worker.as<bool>();

  for (const Portion& portion : executor_->weights(Executor::Which::kAll)) {
    if (portion.held.elements.numel() == 0) continue;
    portion.fill([&](const at::Tensor& whole) { job.task->start(portion.tensor.name, whole); });
  }
}

void Placement::hold_heap_to_plan() const {
  for (const Budget& budget : plan_.budgets) {
    if (budget.worker == engine_.workers.rank() && budget.is_host)
      heap::hold_to(budget.as_measured());
  }
}

Json Placement::memory_report() const {
  Json mine = Json::array();
  for (const Budget& budget : plan_.budgets) {
    if (budget.worker != engine_.workers.rank()) continue;
    const MemoryUse use =
        memory_use(budget.stages.empty() ? host_device() : devices_[budget.stages.front()]);
    mine.push_back({{"device", budget.device},
                    {"planned_bytes", budget.as_measured()},
                    {"peak_bytes", use.peak},
                    {"resting_bytes", use.now}});
  }
  Json all = Json::array();
  for (const Value& worker : engine_.workers.gather(mine.dump())) {
    for (const Json& device : Json::parse(worker.as<std::string>())) all.push_back(device);
  }
  return all;
}

}  // namespace quadriga
