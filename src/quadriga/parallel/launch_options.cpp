#include "quadriga/parallel/launch_options.h"

#include "quadriga/base/environment.h"
#include "quadriga/base/error.h"
#include "quadriga/base/options.h"

namespace quadriga {
namespace {

constexpr int kLastPort = 65535;

}  // namespace

void LaunchOptions::declare(OptionSet& options) {
  options.add("nnodes", &nnodes, "The number of machines. Start the command on each.")
      .at_least(1)
      .at_most(65536);
  options
      .add("node_rank", &node_rank, "This machine's number, from 0. Machine 0 writes the results.")
      .at_least(0)
      .per_machine();
  options.add("master_addr", &master_addr, "The name or address of machine 0.").per_machine();
  options
      .add("master_port", &master_port,
           "The port at which workers meet. Default: a free one, or 29500 between machines.")
      .at_least(1)
      .at_most(kLastPort)
      .per_machine();
  options
      .add("max_restarts", &max_restarts,
           "How often to start the workers again after a failure. They resume from the latest "
           "checkpoint.")
      .at_least(0)
      .per_machine();
  options.add("ddp_timeout", &ddp_timeout, "Seconds to wait for the other machines to join.")
      .at_least(1)
      .at_most(1e9)
      .per_machine();
}

Address LaunchOptions::master(const Address& otherwise) const {
  Address address{master_addr.empty() ? variable("MASTER_ADDR") : master_addr,
                  static_cast<int>(master_port.value_or(
                      number_variable("MASTER_PORT", kLastPort).value_or(otherwise.port)))};
  if (address.host.empty()) address.host = otherwise.host;
  if (!address.host.empty()) return address;
  throw UserError("the run spans machines, and does not know where they are to meet",
                  "Give --master_addr the name or address of the first machine.");
}

}  // namespace quadriga
