#pragma once

#include <string>
#include <vector>

#include "quadriga/nn/model.h"
#include "quadriga/parallel/team.h"

namespace quadriga {

// One of a run's devices, as the process that it was first given to sees it.
struct Seat {
  DeviceInfo device;
  std::string machine;
  std::vector<std::string> visible;  // the UUIDs of devices that the process could take over
  int threads = 1;
  std::string kernels;  // of its CPU

  // In bytes.
  int64_t free = 0;
  int64_t free_on_host = 0;
  int64_t resident = 0;

  // The CPU of its machine, with no cap.
  Seat host() const;

  // Those of all workers, by rank.
  static std::vector<Seat> of(const Team& team);
  // Those that a run on these devices would have, if each machine were like this one.
  static std::vector<Seat> imagine(const std::vector<DeviceInfo>& devices, int64_t machines);
};

// Whether each so many workers in a row can give their devices to the first of them.
bool can_form_pipelines(const std::vector<Seat>& seats, int stages);

// A device's memory, as far as one worker may use it. Workers that share it get equal parts.
struct Pool {
  std::string name;
  c10::DeviceType kind = c10::kCPU;
  std::vector<size_t> stages;
  int64_t limit = 0;
  int64_t runtime = 0;
  double slack = 0;  // to reserve for each byte held
};
// For each worker. One that `offloads` has the host's, whether a stage is there or not.
std::vector<std::vector<Pool>> pools_of(const std::vector<Seat>& seats, int stages, bool offloads);

// The type of `model`'s matrix products on `device`.
c10::ScalarType product_type(const Model& model, const DeviceInfo& device,
                             const PrecisionOptions& precision);

}  // namespace quadriga
