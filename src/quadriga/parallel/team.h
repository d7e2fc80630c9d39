#pragma once

#include "quadriga/device/communicator.h"
#include "quadriga/device/devices.h"
#include "quadriga/parallel/rank.h"

namespace quadriga {

// The workers of a run, as one of them sees it. Each starts with one device.
struct Team {
  std::unique_ptr<Communicator> workers;
  DeviceInfo device;
  std::vector<DeviceInfo> visible;  // those that it could have taken, its own included
  std::string machine;              // equal for workers that share memory and devices
  int first_on_machine = 0;         // the worker that fetches this machine's files
  int sharing_cores = 1;            // workers, this one included

  // How many workers were asked for. The global batch follows this, not the number there are.
  int64_t asked = 1;
  int machines = 1;
  bool nccl = false;              // whether all have GPUs of their own
  bool is_guest = false;          // in a program that is not ours, and that outlives the run
  int64_t idle_accelerators = 0;  // that some rank could have taken

  // One of several in a process.
  bool is_thread() const { return machine.empty() && workers->size() > 1; }

  // Each opens the worker's device, and gives the process its share of the cores.
  static Team alone(const DeviceOptions& options, const DeviceInfo& device);

  // The ranks tell each other what they can see, and share it out. Nothing for a rank that is left
  // without a device.
  static std::optional<Team> join(const Rank& rank, const Store& store,
                                  const DeviceOptions& options);

  // Once the layout is chosen. The first of every `stages` workers takes over the devices of the
  // rest, who get none and have no further part in the run. Returns this worker's, opened.
  std::vector<DeviceInfo> form_pipelines(int stages);
};

// Joins all ranks, whether they get a device or not.
std::unique_ptr<Communicator> connect_processes(const Rank& rank, const Store& store);

}  // namespace quadriga
