#include "quadriga/library/backbone.h"

#include "quadriga/models/families.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/model_weights.h"

namespace quadriga {

Backbone::Backbone(const std::string& name_or_path, const HubOptions& hub)
    : folder_(fetch_model(name_or_path, hub, Tokenizer::file_names())),
      architecture_(describe_model(ModelConfig::load(folder_))),
      tokenizer_(Tokenizer::load(folder_)),
      weights_(TensorFiles::open_model(folder_), architecture_.prefix) {
  tie_words(weights_, architecture_);
  Weights::Shapes wanted;
  for (const TensorName& tensor : make_model().tensors()) {
    wanted.emplace_back(tensor.name, tensor.stored_shape());
    names_.insert(tensor.name);
  }
  weights_.claim(wanted);
}

Model Backbone::make_model() const { return make_transformer(architecture_); }

bool Backbone::start(const std::string& name, const at::Tensor& tensor) const {
  if (!names_.contains(name)) return false;
  weights_.load(name, tensor);
  return true;
}

}  // namespace quadriga
