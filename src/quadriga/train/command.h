#pragma once

#include "quadriga/base/options.h"
#include "quadriga/train/run_options.h"

namespace quadriga {

// A command's options, with the set that points into them.
struct DeclaredOptions {
  explicit DeclaredOptions(Command command) : values(command) { values.declare(set); }
  DeclaredOptions(const DeclaredOptions&) = delete;
  DeclaredOptions& operator=(const DeclaredOptions&) = delete;

  RunOptions values;
  OptionSet set;
};

// An unknown name is a UserError.
Command command_named(const std::string& name);

}  // namespace quadriga
