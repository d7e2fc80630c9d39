#pragma once

#include "python/bindings/object.h"
#include "quadriga/library/options.h"

// What the package asks of C++. All run without the GIL. Keywords and results are JSON text.
namespace quadriga::python {

// The options of a Trainer, and the other flags of transformers' that have an answer.
Value describe_options();
// Refuses bad keywords, and if `comments` says which have no effect.
TrainingOptions options_in(const std::string& keywords, bool comments);
// The "devices" that they choose, of which simulated ones are opened, and this process's "rank"
// among so many "ranks".
Value surroundings(const std::string& keywords);

// "train", "evaluate" or "predict" on a Trainer. See _job.py for `job`.
Value perform(const std::string& action, const Object& job);

// The same three, as on the command line. `answer` stands in for its Python process.
std::string run_command(const std::string& command, const std::string& keywords,
                        const Object& answer);

// The same from the command's own arguments, which it has checked. Gives what is to be printed.
std::string run_arguments(const std::vector<std::string>& arguments, const Object& answer);

}  // namespace quadriga::python
