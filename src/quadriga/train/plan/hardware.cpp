#include "quadriga/train/plan/hardware.h"

#include <map>

#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/host.h"
#include "quadriga/kernels/cpu.h"

namespace quadriga {
namespace {

constexpr int64_t kMiB = 1 << 20;
// Beyond what a process holds when it plans. On the host: code that has not run yet, and each
// thread's scratch space. On a GPU: the libraries' kernels and workspaces, and NCCL's buffers.
constexpr int64_t kHostRuntime = 24 * kMiB;
constexpr int64_t kThreadRuntime = 6 * kMiB;
constexpr int64_t kGpuRuntime = 512 * kMiB;

// Simulated devices have no gaps in their memory. On a lazy one, pieces get filler after the
// rehearsal, and a compiler decides what is held.
double slack_on(const DeviceInfo& device) {
  if (device.is_host()) return 0.05;
  if (device.is_lazy()) return 0.5;
  return device.device.is_cuda() ? 0.08 : 0.03;
}

Seat seat_for(const DeviceInfo& device, const std::vector<DeviceInfo>& visible,
              const std::string& machine) {
  Seat seat{.device = device,
            .machine = machine,
            .threads = cpu::threads(),
            .kernels = cpu::describe_kernels(),
            .free = free_memory(device),
            .free_on_host = free_host_memory(device.is_host() ? device.cap : std::nullopt),
            .resident = host_memory_use().now};
  for (const DeviceInfo& other : visible) seat.visible.push_back(other.uuid);
  return seat;
}

// The members that go from worker to worker, apart from the device's type and cap.
auto fields_of(Seat& seat) {
  DeviceInfo& device = seat.device;
  return std::tie(device.name, device.model, device.uuid, device.memory, device.capability,
                  seat.machine, seat.visible, seat.threads, seat.kernels, seat.free,
                  seat.free_on_host, seat.resident);
}

std::string encode(Seat seat) {
  const DeviceInfo& device = seat.device;
  return Json{
      {"type", device.device.type()}, {"cap", device.cap.value_or(-1)}, {"rest", fields_of(seat)}}
      .dump();
}

Seat decode(const std::string& text) {
  const Json json = Json::parse(text);
  Seat seat;
  seat.device.device = json.at("type").get<c10::DeviceType>();
  if (json.at("cap") >= 0) seat.device.cap = json.at("cap");
  auto next = json.at("rest").begin();
  std::apply([&](auto&... fields) { ((next++)->get_to(fields), ...); }, fields_of(seat));
  return seat;
}

Pool pool_for(const Seat& seat, int64_t users) {
  const DeviceInfo& device = seat.device;
  int64_t to_come = device.device.is_cuda() ? kGpuRuntime : 0;
  if (device.is_host()) to_come = kHostRuntime + seat.threads * kThreadRuntime;
  const int64_t room = std::max<int64_t>(seat.free / users - to_come, 0);
  return {.name = device.name,
          .kind = device.device.type(),
          .limit = std::min(room, device.cap.value_or(room)),
          .runtime = to_come + (device.is_host() ? seat.resident : 0),
          .slack = slack_on(device)};
}

}  // namespace

Seat Seat::host() const {
  Seat seat = *this;
  seat.device = {.name = "cpu", .uuid = "cpu"};
  seat.visible = {seat.device.uuid};
  seat.free = free_on_host;
  return seat;
}

std::vector<Seat> Seat::of(const Team& team) {
  std::vector<Seat> seats;
  for (const Value& text :
       team.workers->gather(encode(seat_for(team.device, team.visible, team.machine)))) {
    seats.push_back(decode(text.as<std::string>()));
  }
  return seats;
}

std::vector<Seat> Seat::imagine(const std::vector<DeviceInfo>& devices, int64_t machines) {
  std::vector<Seat> seats;
  for (int64_t machine = 0; machine < machines; ++machine) {
    for (const DeviceInfo& device : devices) {
      open_device(device);
      Seat& seat = seats.emplace_back(seat_for(device, devices, cat(machine)));
      const int64_t other_processes = seat.resident * (std::ssize(devices) - 1);
      seat.free_on_host -= other_processes;
      if (device.is_host()) seat.free -= other_processes;
    }
  }
  return seats;
}

bool can_form_pipelines(const std::vector<Seat>& seats, int stages) {
  if (seats.size() % stages != 0) return false;
  for (size_t rank = 0; rank < seats.size(); ++rank) {
    const Seat& first = seats[rank / stages * stages];
    if (first.machine != seats[rank].machine) return false;
    if (!std::ranges::contains(first.visible, seats[rank].device.uuid)) return false;
  }
  return true;
}

std::vector<std::vector<Pool>> pools_of(const std::vector<Seat>& seats, int stages, bool offloads) {
  struct Use {
    Seat seat;
    std::vector<size_t> stages;
  };
  std::vector<std::vector<Use>> workers(seats.size() / stages);
  std::map<std::string, int64_t> users;
  for (size_t worker = 0; worker < workers.size(); ++worker) {
    std::vector<Use>& uses = workers[worker];
    const auto use_of = [&](const Seat& seat) -> Use& {
      for (Use& use : uses) {
        if (use.seat.device.uuid == seat.device.uuid) return use;
      }
      ++users[seat.machine + seat.device.uuid];
      return uses.emplace_back(Use{seat});
    };
    for (int stage = 0; stage < stages; ++stage) {
      use_of(seats[worker * stages + stage]).stages.push_back(stage);
    }
    if (offloads) use_of(seats[worker * stages].host());
  }
  std::vector<std::vector<Pool>> all;
  for (const std::vector<Use>& uses : workers) {
    std::vector<Pool>& pools = all.emplace_back();
    for (const auto& [seat, own_stages] : uses) {
      pools.push_back(pool_for(seat, users.at(seat.machine + seat.device.uuid)));
      pools.back().stages = own_stages;
    }
  }
  return all;
}

c10::ScalarType product_type(const Model& model, const DeviceInfo& device,
                             const PrecisionOptions& precision) {
  const c10::ScalarType asked = precision.type_on(device);
  if (asked != c10::kHalf || !model.overflows_fp16) return asked;
  return device.has_bf16() ? c10::kBFloat16 : c10::kFloat;
}

}  // namespace quadriga
