#include "quadriga/parallel/machines.h"

#include <thread>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/device/communicator.h"

namespace quadriga {
namespace {

int own_number(const LaunchOptions& options) {
  if (options.node_rank.value_or(options.nnodes - 1) >= options.nnodes ||
      (options.nnodes > 1 && !options.node_rank)) {
    throw UserError(
        cat("--nnodes is ", options.nnodes, ", and --node_rank is ",
            options.node_rank ? cat(*options.node_rank) : "not given"),
        cat("Give each machine its own --node_rank, from 0 to ", options.nnodes - 1, "."));
  }
  return static_cast<int>(options.node_rank.value_or(0));
}

// After a failure, machine 0 may still be serving the store of the attempt that failed.
Store join_fresh_store(const LaunchOptions& options, const Address& master, int own) {
  const auto deadline = std::chrono::steady_clock::now() + options.patience();
  while (true) {
    try {
      Store store = Store::connect(master, options.patience());
      if (store.add(cat("joined ", own), 1) == 1) return store;
      if (!store.has("started") || std::chrono::steady_clock::now() > deadline) {
        throw UserError(
            cat("another machine has joined at ", master.text(), " as --node_rank ", own),
            "Give each machine its own --node_rank, and each run its own --master_port. If that "
            "machine has ended, start machine 0 again.");
      }
    } catch (const LostWorker&) {
      if (std::chrono::steady_clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

Store open_store(const LaunchOptions& options, int own) {
  if (options.nnodes == 1) {
    return Store::serve({.port = static_cast<int>(options.master_port.value_or(0))},
                        Store::Reach::kThisMachine, options.patience());
  }
  const Address master = options.master({"", LaunchOptions::kDefaultPort});
  log::info(cat("Waiting for ", counted(options.nnodes, "machine"), " at ", master.text()));
  return own == 0 ? Store::serve(master, Store::Reach::kAnyMachine, options.patience())
                  : join_fresh_store(options, master, own);
}

}  // namespace

Machines Machines::meet(const LaunchOptions& options, int workers, int restarts) {
  const int own = own_number(options);
  Machines all{open_store(options, own), static_cast<int>(options.nnodes), own};
  all.store.set(cat("machine ", own),
                Json{{"workers", workers}, {"nnodes", all.count}, {"restarts", restarts}}.dump());
  for (int other = 0; other < all.count; ++other) {
    const std::string name = cat("machine ", other);
    const Json card = Json::parse(all.store.get(name, name));
    if (card.at("nnodes") != all.count) {
      throw UserError(
          cat("--nnodes is ", all.count, " here, and ", card.at("nnodes"), " on ", name),
          "Give every machine the same.");
    }
    if (other == 0) all.restarts = card.at("restarts");
    if (other == own) all.first_rank = all.ranks;
    all.ranks += card.at("workers").get<int>();
  }
  all.store.set("started", "yes");
  return all;
}

}  // namespace quadriga
