#include "quadriga/tasks/table_qa/stored.h"

#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/hub/config.h"
#include "quadriga/hub/model_files.h"
#include "quadriga/nn/initial.h"

namespace quadriga::table_qa {
namespace {

// It rises with any change to the rules or the features that weights were trained on.
constexpr int64_t kParserFormat = 1;
const std::string kParserConfigFile = "config.json";
const std::string kWordsFile = "vocab.txt";
constexpr double kEmbeddingDeviation = 0.3;

}  // namespace

StoredParser StoredParser::load(const fs::path& folder, bool needs_weights) {
  const ModelConfig config = ModelConfig::load(folder);
  if (const int64_t format = config.section("quadriga").integer("format"); format > kParserFormat) {
    throw UserError(cat(config.path().string(), ": the parser has format ", format,
                        ", and this release reads up to ", kParserFormat),
                    "Upgrade Quadriga.");
  }
  StoredParser parser{
      {config.size("vocab_size"), config.size("hidden_size"), config.probability("dropout")},
      {static_cast<int>(config.size("max_program_calls"))},
      tables::Vocabulary(read_file(folder / kWordsFile))};
  if (parser.vocabulary.size() != parser.spec.words) {
    throw UserError(cat((folder / kWordsFile).string(), ": expected ",
                        counted(parser.spec.words, "word"), ", found ", parser.vocabulary.size()),
                    "Restore the file as it was saved.");
  }
  if (needs_weights) parser.weights.emplace(TensorFiles::open_model(folder), "parser");
  return parser;
}

void StoredParser::claim(const Model& model) {
  if (!weights) return;
  Weights::Shapes shapes;
  for (const TensorName& tensor : model.tensors())
    shapes.emplace_back(tensor.name, tensor.stored_shape());
  weights->claim(shapes);
  const std::vector<std::string> unused = weights->unused();
  if (!unused.empty()) log::info(cat("Not used from the checkpoint: ", join_some(unused)));
}

Json StoredParser::config() const {
  return {{"model_type", kModelType},
          {"vocab_size", spec.words},
          {"hidden_size", spec.width},
          {"dropout", spec.dropout},
          {"max_program_calls", grammar.most_calls},
          {"quadriga", {{"task", kTaskName}, {"format", kParserFormat}}}};
}

void StoredParser::start(const std::string& name, const at::Tensor& tensor) const {
  if (weights) return weights->load(name, tensor);
  if (tensor.dim() == 1) return Initial::zeros().fill(tensor, name, seed);
  const Initial initial =
      name.contains("embeddings")
          ? Initial::normal(kEmbeddingDeviation)
          : Initial::uniform(std::sqrt(3 / static_cast<double>(tensor.size(1))));
  initial.fill(tensor, name, seed);
}

void StoredParser::save(const LazyTensors& tensors, const fs::path& folder) const {
  save_safetensors(folder / kWeightsFile, tensors);
  write_file(folder / kWordsFile, vocabulary.text());
  write_json(folder / kParserConfigFile, config());
}

std::vector<std::string> StoredParser::file_names() {
  return {kWeightsFile, kWordsFile, kParserConfigFile};
}

}  // namespace quadriga::table_qa
