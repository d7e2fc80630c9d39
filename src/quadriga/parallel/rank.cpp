#include "quadriga/parallel/rank.h"

#include <unistd.h>

#include <regex>

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

struct Convention {
  const char* rank;
  const char* size;
  const char* local_size;
};

// Inner launchers first: torchrun and mpirun may themselves run under srun.
constexpr std::array kConventions{
    Convention{"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    Convention{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    Convention{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
    Convention{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ""},
};

// srun and mpirun name no port. This one is the same for all ranks of a job, differs between jobs,
// and lies below those that the kernel hands out.
int port_of_job(bool one_machine, const std::string& slurm_step) {
  const std::string job = variable("SLURM_JOB_ID") + variable("PMIX_NAMESPACE");
  if (job.empty() && !one_machine) return LaunchOptions::kDefaultPort;
  const std::string step = job.empty() ? cat(getppid()) : slurm_step;
  return static_cast<int>(20000 + Hasher().add(job).add(step).number() % 9000);
}

}  // namespace

std::string first_host(const std::string& node_list) {
  static const std::regex kRange(R"(\[(\d+)[^\]]*\])");
  const std::string firsts = std::regex_replace(node_list, kRange, "$1");
  return firsts.substr(0, firsts.find(','));
}

std::optional<Rank> Rank::from_environment(const LaunchOptions& options) {
  const bool has_local_rank = !variable("LOCAL_RANK").empty();
  // A scheduler has started one process on each machine, which is to start its own workers.
  if (options.nnodes > 1 && !has_local_rank) return std::nullopt;
  for (const Convention& names : kConventions) {
    const int size = number_variable(names.size).value_or(0);
    if (size == 0 || (size == 1 && !has_local_rank)) continue;
    // Open MPI uses srun to reach other machines, so only some of its ranks are in a step.
    const bool open_mpi = std::string_view(names.rank).starts_with("OMPI");
    const auto of_step = [&](const char* name) { return open_mpi ? "" : variable(name); };
    // The shell of `srun --pty` is the only task that runs.
    if (std::string_view(names.rank).starts_with("SLURM") && !variable("SLURM_PTY_PORT").empty())
      break;
    const std::optional<int> rank = number_variable(names.rank);
    if (!rank || *rank >= size) {
      throw UserError(
          cat(names.size, " is ", size, ", but ", names.rank, " is ", quote(variable(names.rank))),
          cat("Start quadriga through its launcher, or unset ", names.size, "."));
    }
    const bool one_machine =
        number_variable(names.local_size) == size ||
        (variable(names.local_size).empty() && number_variable("SLURM_STEP_NUM_NODES") == 1);
    const bool launcher_serves = variable("TORCHELASTIC_USE_AGENT_STORE") == "True";
    const Address meeting =
        (launcher_serves ? LaunchOptions() : options)
            .master({one_machine ? Address().host : first_host(of_step("SLURM_STEP_NODELIST")),
                     port_of_job(one_machine, of_step("SLURM_STEP_ID"))});
    return Rank{*rank, size, one_machine,
                one_machine && !launcher_serves ? Address{.port = meeting.port} : meeting,
                launcher_serves};
  }
  return std::nullopt;
}

// torchrun keeps its store over restarts, and its machines count them differently. So rank 0
// numbers the attempt, and tells each rank under a key that no earlier process can have asked for.
Rank::Meeting Rank::meet(const LaunchOptions& options) const {
  const Store::Reach reach = one_machine ? Store::Reach::kThisMachine : Store::Reach::kAnyMachine;
  const Store lobby =
      (rank == 0 && !launcher_serves ? Store::serve(meeting, reach, options.patience())
                                     : Store::connect(meeting, options.patience()))
          .under("quadriga");
  const auto asking = [](int asker) { return cat("asking ", asker); };
  std::string attempt;
  if (rank == 0) {
    attempt = cat(lobby.add("attempts", 1));
  } else {
    const std::string question = cat("question ", lobby.add("questions", 1));
    lobby.set(asking(rank), question);
    attempt = lobby.get(question, "rank 0");
  }
  const Store store = lobby.under("attempt " + attempt);
  store.set(cat("told ", rank), "yes");
  for (int other = 1; rank == 0 && other < size; ++other) {
    lobby.wait_for(cat("rank ", other, " of ", size), [&] {
      if (lobby.has(asking(other))) lobby.set(lobby.get(asking(other), ""), attempt);
      return store.has(cat("told ", other));
    });
  }
  // Watches start together, so that none takes a late rank for a dead one.
  if (rank == 0) store.set("all told", "yes");
  store.get("all told", "every rank");
  return {store, attempt != "1" || number_variable(kRestartsVariable) > 0};
}

}  // namespace quadriga
