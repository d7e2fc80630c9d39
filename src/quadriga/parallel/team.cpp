#include "quadriga/parallel/team.h"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <ranges>
#include <set>

#include "quadriga/base/environment.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"
#include "quadriga/device/cuda.h"
#include "quadriga/device/host.h"
#include "quadriga/parallel/roster.h"

namespace quadriga {
namespace {

// What a rank tells the others.
struct Card {
  std::string machine;
  std::string node;  // its machine, and which launcher there started it
  std::vector<std::string> places;
  std::vector<int> cores;
  std::vector<std::string> gpus;  // for each place its UUID, if NCCL can join it
  int64_t asked = 0;              // --nproc_per_node
  std::string meeting_ip;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Card, machine, node, places, cores, gpus, asked, meeting_ip)
};

// Equal for two processes if they can talk over the loopback interface.
std::string machine_name() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code ignored;
  return boot + fs::read_symlink("/proc/self/ns/net", ignored).string();
}

// A device that is named twice has two places. The CPU by itself has one for each core, so ranks
// that a launcher has bound to cores of their own all get to work.
std::vector<std::string> places_on(const std::vector<DeviceInfo>& devices) {
  std::vector<std::string> places;
  if (devices.size() == 1 && devices[0].is_host()) {
    for (const int core : allowed_cores()) places.push_back(cat("cpu core ", core));
    places.resize(usable_cores());
    return places;
  }
  std::map<std::string, int> uses;
  for (const DeviceInfo& device : devices)
    places.push_back(cat(device.uuid, " ", uses[device.uuid]++));
  return places;
}

Card card_for(const std::vector<DeviceInfo>& devices, const DeviceOptions& options,
              const Store& store) {
  Card card{.machine = machine_name(),
            .node = machine_name() + variable("GROUP_RANK"),
            .places = places_on(devices),
            .cores = allowed_cores(),
            .asked = options.nproc_per_node.value_or(0),
            .meeting_ip = store.address().host};
  for (const DeviceInfo& device : devices) {
    card.gpus.push_back(device.device.is_cuda() && cuda::has_module() ? device.uuid : "");
  }
  card.gpus.resize(card.places.size());
  return card;
}

std::vector<Card> exchange(const Card& mine, const Rank& rank, const Store& store) {
  store.set(cat("card ", rank.rank), Json(mine).dump());
  std::vector<Card> cards;
  cards.reserve(rank.size);
  for (int other = 0; other < rank.size; ++other) {
    cards.push_back(Json::parse(store.get(cat("card ", other), cat("rank ", other))));
  }
  return cards;
}

int64_t workers_asked(const std::vector<Card>& cards) {
  std::map<std::string, int64_t> ranks, flags;
  for (const Card& card : cards) {
    ++ranks[card.node];
    flags[card.node] = card.asked;
  }
  int64_t asked = 0;
  for (const auto& [node, count] : ranks) asked += std::max(count, flags[node]);
  return asked;
}

int64_t accelerators_left(const std::vector<Offer>& offers,
                          const std::vector<std::optional<size_t>>& taken) {
  std::set<std::string> left;
  for (const Offer& offer : offers) {
    for (const std::string& place : offer.places) {
      if (!place.starts_with("cpu")) left.insert(offer.node + place);
    }
  }
  for (size_t rank = 0; rank < offers.size(); ++rank) {
    if (taken[rank]) left.erase(offers[rank].node + offers[rank].places[*taken[rank]]);
  }
  return std::ssize(left);
}

// The machine that serves the store may know itself only by a loopback address. The others have
// reached it by a better one.
std::string reachable_ip(const std::vector<Card>& cards, const Card& mine, const Store& store) {
  const auto other =
      std::ranges::find_if(cards, [&](const Card& card) { return card.machine != mine.machine; });
  if (other == cards.end()) return kLoopback;
  return is_loopback(store.own_ip()) ? other->meeting_ip : store.own_ip();
}

// A GPU in exclusive mode takes one process at a time, and any has that process's memory back.
void wait_for_exit(int64_t process) {
  constexpr int kMostMilliseconds = 10'000;
  pollfd end{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN, 0};
  if (end.fd < 0) return;
  poll(&end, 1, kMostMilliseconds);
  close(end.fd);
}

}  // namespace

Team Team::alone(const DeviceOptions& options, const DeviceInfo& device) {
  prepare_host(1);
  open_device(device);
  return {.workers = std::make_unique<SoleWorker>(),
          .device = device,
          .visible = {device},
          .asked = options.workers_asked().value_or(1)};
}

std::optional<Team> Team::join(const Rank& rank, const Store& store, const DeviceOptions& options) {
  const std::vector<DeviceInfo> devices = choose_devices(options);
  const Card mine = card_for(devices, options, store);
  const std::vector<Card> cards = exchange(mine, rank, store);
  std::vector<Offer> offers;
  offers.reserve(cards.size());
  for (const Card& card : cards) offers.push_back({card.node, card.places});
  const std::vector<std::optional<size_t>> taken = match_places(offers);
  if (!taken[rank.rank]) return std::nullopt;

  Team team{.device = devices[std::min(*taken[rank.rank], devices.size() - 1)],
            .visible = devices,
            .machine = mine.machine,
            .sharing_cores = 0,
            .asked = workers_asked(cards),
            .idle_accelerators = accelerators_left(offers, taken)};
  int size = 0, number = 0;
  std::map<std::string, int> first_on;
  std::set<std::string> gpus;
  for (int other = 0; other < rank.size; ++other) {
    if (!taken[other]) continue;
    const Card& card = cards[other];
    if (other == rank.rank) number = size;
    first_on.try_emplace(card.node, size++);
    gpus.insert(card.gpus[*taken[other]]);
    const bool overlaps = std::ranges::find_first_of(card.cores, mine.cores) != card.cores.end();
    if (card.machine == mine.machine && overlaps) ++team.sharing_cores;
  }
  team.first_on_machine = first_on.at(mine.node);
  team.machines = static_cast<int>(first_on.size());
  team.nccl = size > 1 && std::ssize(gpus) == size && !gpus.contains("");

  prepare_host(team.sharing_cores);
  open_device(team.device);
  team.workers = connect_workers(store, number, size, reachable_ip(cards, mine, store));
  return team;
}

std::vector<DeviceInfo> Team::form_pipelines(int stages) {
  const std::vector<Value> all =
      workers->gather(Value::Map{{"uuid", device.uuid}, {"process", int64_t{getpid()}}});
  const int rank = workers->rank();
  if (rank % stages != 0) return {};
  std::vector<DeviceInfo> own;
  std::vector<c10::Device> gpus;
  for (int stage = 0; stage < stages; ++stage) {
    if (stage > 0 && !is_guest) wait_for_exit(all[rank + stage].at("process").as<int64_t>());
    const auto& uuid = all[rank + stage].at("uuid").as<std::string>();
    own.push_back(*std::ranges::find(visible, uuid, &DeviceInfo::uuid));
    gpus.push_back(own.back().device);
  }
  if (stages > 1) {
    for (const DeviceInfo& one : own | std::views::reverse) open_device(one);
    prepare_host(std::max(sharing_cores / stages, 1));
  }
  workers->keep_every(stages);
  if (nccl && workers->size() > 1) workers->join_gpus(gpus);
  return own;
}

std::unique_ptr<Communicator> connect_processes(const Rank& rank, const Store& store) {
  const Card mine = card_for({}, {}, store);
  const std::string ip = reachable_ip(exchange(mine, rank, store), mine, store);
  return connect_workers(store, rank.rank, rank.size, ip);
}

}  // namespace quadriga
