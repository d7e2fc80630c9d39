#pragma once

#include "quadriga/hub/weights.h"
#include "quadriga/tables/grammar.h"
#include "quadriga/tables/vocabulary.h"
#include "quadriga/tasks/table_qa/parser.h"
#include "quadriga/tasks/task.h"

namespace quadriga::table_qa {

inline const std::string kTaskName = "table-qa";
inline const std::string kModelType = "quadriga-table-parser";

// All that a parser's folder holds.
struct StoredParser {
  ParserSpec spec;
  tables::Grammar grammar;
  tables::Vocabulary vocabulary{""};
  std::optional<Weights> weights;  // none for a new one, which starts from `seed`
  int64_t seed = 0;

  static StoredParser load(const fs::path& folder, bool needs_weights);
  // Checks that the weights are those of `model`, and names any others.
  void claim(const Model& model);

  Json config() const;
  void start(const std::string& name, const at::Tensor& tensor) const;
  void save(const LazyTensors& tensors, const fs::path& folder) const;
  static std::vector<std::string> file_names();
};

}  // namespace quadriga::table_qa
