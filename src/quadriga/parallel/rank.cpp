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
int port_of_job(bool one_machine) {
  const std::string job = variable("SLURM_JOB_ID") + variable("PMIX_NAMESPACE");
  if (job.empty() && !one_machine) return LaunchOptions::kDefaultPort;
  const std::string step = job.empty() ? cat(getppid()) : variable("SLURM_STEP_ID");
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
            .master({one_machine ? Address().host : first_host(variable("SLURM_STEP_NODELIST")),
                     port_of_job(one_machine)});
    return Rank{*rank, size, one_machine,
                one_machine && !launcher_serves ? Address{.port = meeting.port} : meeting,
                launcher_serves};
  }
  return std::nullopt;
}

Store Rank::meet(const LaunchOptions& options) const {
  const Store::Reach reach = one_machine ? Store::Reach::kThisMachine : Store::Reach::kAnyMachine;
  const Store store = rank == 0 && !launcher_serves
                          ? Store::serve(meeting, reach, options.patience())
                          : Store::connect(meeting, options.patience());
  return store.under("quadriga" + variable(kRestartsVariable));
}

}  // namespace quadriga
