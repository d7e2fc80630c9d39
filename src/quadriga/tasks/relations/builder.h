#pragma once

#include "quadriga/tasks/tagging/options.h"

namespace quadriga::relations {

inline const std::string kTaskName = "relation-extraction";
inline const std::string kHeadFile = "relations.safetensors";

// Each setting that the user leaves out is the trained model's, and only then a default.
struct RelationOptions {
  std::vector<std::string> link_types;
  std::optional<bool> link_geometry;

  void declare(OptionSet& options);
};

// Of `shared` it takes the windows and the pages' options.
Job build(const TaskInputs& inputs, const tagging::TaggingOptions& shared,
          const RelationOptions& options);

}  // namespace quadriga::relations
