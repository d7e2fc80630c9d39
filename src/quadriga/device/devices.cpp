#include "quadriga/device/devices.h"

#include <algorithm>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/sizes.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/host.h"
#include "quadriga/device/lazy.h"
#include "quadriga/device/sim.h"

namespace quadriga {
namespace {

// So that an older card's fallbacks can be tried on a newer one.
std::vector<DeviceInfo> as_old_as_asked(std::vector<DeviceInfo> devices) {
  if (const std::optional<int> most = number_variable("QUADRIGA_GPU_CAPABILITY")) {
    for (DeviceInfo& device : devices) device.capability = std::min(device.capability, *most);
  }
  return devices;
}

std::vector<DeviceInfo> accelerators_for(const std::string& name) {
  if (!name.starts_with("sim") || sim::count_asked()) return find_accelerators();
  return as_old_as_asked(sim::describe(sim::kMostDevices));
}

// "1", "cuda:1" and "sim:1" all name accelerator 1, so a GPU job is rehearsed with its own flags.
std::optional<int64_t> accelerator_number(const std::string& name) {
  for (const std::string kind : {"cuda", "sim"}) {
    if (name == kind) return 0;
    if (name.starts_with(kind + ":")) return parse_integer(name.substr(kind.size() + 1));
  }
  return parse_integer(name);
}

DeviceInfo device_named(const std::string& name) {
  if (name == "cpu" || name == "-1") return host_device();  // the second is AllenNLP's spelling
  const std::vector<DeviceInfo> present = accelerators_for(name);
  const std::optional<int64_t> number = accelerator_number(name);
  if (number && *number >= 0 && *number < std::ssize(present)) return present[*number];

  std::vector<std::string> names{"cpu"};
  for (const DeviceInfo& device : present) names.push_back(device.name);
  const std::string visible = variable("CUDA_VISIBLE_DEVICES");
  throw UserError(cat("--devices: there is no device ", quote(name), ". Present: ", join(names)),
                  cat("Name some of those, or give --devices auto.",
                      visible.empty() ? ""
                                      : cat(" CUDA_VISIBLE_DEVICES is ", quote(visible),
                                            ", and what it leaves is numbered from 0.")));
}

bool names_xla(const std::string& name) { return name == "xla" || name.starts_with("xla:"); }

std::vector<DeviceInfo> xla_devices(const DeviceOptions& options) {
  const bool names_none = options.devices == DeviceOptions().devices;
  if (!names_none && !std::ranges::all_of(options.devices, names_xla)) {
    throw UserError(
        cat(options.tpu_num_cores ? "--tpu_num_cores is given, and " : "", "--devices has ",
            join(options.devices)),
        "XLA's devices work only with each other. Give --devices xla, or none of them.");
  }
  if (options.tpu_num_cores &&
      options.nproc_per_node.value_or(*options.tpu_num_cores) != *options.tpu_num_cores) {
    throw UserError("--tpu_num_cores and --nproc_per_node differ", "Give one of them.");
  }
  std::vector<DeviceInfo> present = lazy::runtime().devices();
  if (names_none || join(options.devices) == "xla") return present;

  std::vector<std::string> names;
  std::ranges::transform(present, std::back_inserter(names), &DeviceInfo::name);
  std::vector<DeviceInfo> chosen;
  for (const std::string& name : options.devices) {
    const auto found = std::ranges::find(present, name, &DeviceInfo::name);
    if (found == present.end() || std::ranges::contains(chosen, name, &DeviceInfo::name)) {
      throw UserError(
          cat("--devices: ", found == present.end() ? "there is no device " : "a second ",
              quote(name), ". Present: ", join(names)),
          "Name some of those, each once, or give --devices xla.");
    }
    chosen.push_back(*found);
  }
  return chosen;
}

std::optional<int64_t> memory_cap(const std::string& text) {
  const std::optional<int64_t> bytes = parse_size(text);
  if (bytes || text.empty()) return bytes;
  throw UserError(cat("--device_memory: expected a size, found ", quote(text)),
                  "Give a number and its unit, such as 11GiB or 500MB.");
}

}  // namespace

void DeviceOptions::declare(OptionSet& options) {
  options
      .add("devices", &devices,
           "One worker for each entry: 0,1 or cuda:0,cuda:1 or cpu,cpu or sim:0,sim:1. auto takes "
           "every visible GPU, or else the CPU, and xla every device of torch_xla.")
      .alias("cuda_device")
      .per_machine();
  options
      .add("nproc_per_node", &nproc_per_node,
           "Use this many of the devices. If there are fewer, the global batch is still that of "
           "this many.")
      .at_least(1)
      .at_most(65536)
      .per_machine();
  options.add("tpu_num_cores", &tpu_num_cores, "The same for XLA's devices, which it selects.")
      .at_least(1)
      .at_most(65536)
      .per_machine();
  options.add("use_cpu", &use_cpu, "Leave the GPUs alone.").alias("no_cuda").per_machine();
  options.add("device_memory", &device_memory, "The most that one device may hold, such as 11GiB.")
      .per_machine();
}

bool DeviceOptions::asks_for_xla() const {
  return tpu_num_cores || std::ranges::any_of(devices, names_xla) ||
         (devices == DeviceOptions().devices && !use_cpu && lazy::is_under_launcher());
}

void PrecisionOptions::declare(OptionSet& options) {
  options.add("bf16", &bf16, "Matrix products in bfloat16, on XLA and GPUs that have it.")
      .affects_result();
  options.add("fp16", &fp16, "Matrix products in float16 on GPUs, with loss scaling.")
      .affects_result();
}

void PrecisionOptions::check() const {
  if (bf16 && fp16) throw UserError("--bf16 and --fp16 are both given", "Give one of them.");
}

c10::ScalarType PrecisionOptions::type_on(const DeviceInfo& device) const {
  if ((bf16 && device.has_bf16()) || (fp16 && device.is_lazy())) return c10::kBFloat16;
  return fp16 && !device.is_host() ? c10::kHalf : c10::kFloat;
}

bool PrecisionOptions::uses_flash_attention_on(const std::vector<DeviceInfo>& devices) const {
  bool has_gpu = false;
  for (const DeviceInfo& device : devices) {
    if (!device.device.is_cuda()) continue;
    if (!device.has_flash_attention() || type_on(device) == c10::kFloat) return false;
    has_gpu = true;
  }
  return has_gpu;
}

std::vector<DeviceInfo> find_accelerators() {
  const std::optional<int> simulated = sim::count_asked();
  return as_old_as_asked(simulated ? sim::describe(*simulated) : cuda::find_gpus());
}

std::vector<DeviceInfo> choose_devices(const DeviceOptions& options) {
  std::vector<DeviceInfo> chosen;
  if (options.asks_for_xla()) {
    chosen = xla_devices(options);
  } else if (options.devices != DeviceOptions().devices) {
    std::ranges::transform(options.devices, std::back_inserter(chosen), device_named);
  } else if (!options.use_cpu) {
    chosen = find_accelerators();
  }
  if (chosen.empty()) chosen = {host_device()};
  chosen.resize(std::min(std::ssize(chosen), options.workers_asked().value_or(std::ssize(chosen))));

  for (DeviceInfo& device : chosen) {
    if (options.use_cpu && !device.is_host()) {
      throw UserError(cat("--use_cpu is given, and --devices names ", device.name),
                      "Give one of them.");
    }
    if (!device.fault.empty()) {
      throw UserError(cat(device.name, " (", device.model, ") cannot be used: ", device.fault),
                      "Install a torch that suits it, and then Quadriga again, or name other "
                      "devices, such as --devices cpu.");
    }
    device.cap = memory_cap(options.device_memory);
  }
  return chosen;
}

void open_device(const DeviceInfo& device) {
  if (device.is_lazy()) return lazy::runtime().open(device.device);
  if (!device.is_host()) device.device.is_cuda() ? cuda::open(device) : sim::open(device);
}

int64_t free_memory(const DeviceInfo& device) {
  if (device.is_host()) return free_host_memory(device.cap);
  if (device.is_lazy()) return device.memory - memory_use(device).now;
  return device.device.is_cuda() ? cuda::free_memory() : device.usable_memory();
}

UserError less_memory_than_planned(const c10::OutOfMemoryError& error) {
  return {cat("a device has less memory than the plan counted on: ",
              first_line(error.what_without_backtrace())),
          "Give a lower --device_memory, so that the plan leaves more room, or --devices cpu."};
}

MemoryUse memory_use(const DeviceInfo& device) {
  if (device.is_host()) return host_memory_use();
  if (device.is_lazy()) return lazy::runtime().memory_use(device.device);
  if (!device.device.is_cuda()) return sim::memory_use(device.device);
  return cuda::has_module() ? cuda::module().memory_use(device.device.index()) : MemoryUse();
}

}  // namespace quadriga
