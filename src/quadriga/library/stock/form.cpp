#include "quadriga/library/stock/form.h"

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"
#include "quadriga/nn/language_head.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/classification/head.h"
#include "quadriga/tasks/tagging/head.h"

namespace quadriga::stock {
namespace {

using classification::Problem;

[[noreturn]] void refuse(const std::string& cause) {
  throw UserError(cause, "Give tuned_path=False.");
}

std::optional<int64_t> token_in(const Json& config, const char* key) {
  const Json id = config.value(key, Json());
  return id.is_number_integer() ? std::optional(id.get<int64_t>()) : std::nullopt;
}

}  // namespace

Form::Form(const std::string& class_name, const Json& config, NamedTensors all, double smoothing)
    : tensors(std::move(all)),
      architecture(describe_model(ModelConfig::of(config, "the model's config"))),
      labels(std::ssize(config.value("id2label", Json::object()))),
      label_smoothing(smoothing),
      pad_token(token_in(config, "pad_token_id")),
      end_token(token_in(config, "eos_token_id")),
      start_token(token_in(config, "decoder_start_token_id")) {
  const std::string& stem = architecture.class_stem;
  if (architecture.first().page) refuse(cat(class_name, " takes boxes, which are not read here"));
  if (class_name == stem + "ForTokenClassification" && !architecture.decoder) {
    head = Head::kTokens;
  } else if (class_name == stem + "ForSequenceClassification" &&
             !architecture.classifier.output.empty()) {
    head = Head::kText;
    for (const Problem one : {Problem::kSeveralLabels, Problem::kRegression}) {
      if (config.value("problem_type", Json()) == name_of(one)) problem = one;
    }
  } else if (class_name != architecture.language_class || !architecture.decoder) {
    refuse(cat(class_name, " has a head that is not implemented"));
  }
  architecture.padding_word = config.value("padding_idx", architecture.padding_word);
  const at::Tensor output = tensor(architecture.output + ".weight");
  architecture.ties_output = output.is_same(tensor(architecture.words + ".weight"));
  check_tensors();
}

at::Tensor Form::tensor(const std::string& name) const {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  return found == tensors.end() ? at::Tensor() : found->tensor;
}

const std::string& Form::term() const {
  if (head == Head::kLanguage) return kTokensTerm;
  return head == Head::kTokens ? tagging::kLossTerm : classification::kLossTerm;
}

Model Form::make_model() const {
  Model model = make_transformer(architecture);
  if (head == Head::kTokens) {
    model.blocks.push_back(
        std::make_unique<tagging::Head>(architecture, labels, false, label_smoothing));
  } else if (head == Head::kText) {
    std::vector<std::string> names;
    while (std::ssize(names) < labels) names.push_back(cat(names.size()));
    model.blocks.push_back(std::make_unique<classification::Head>(
        architecture, classification::Labels(problem, names, ""), label_smoothing));
  } else {
    model.blocks.push_back(std::make_unique<LanguageHead>(architecture, model, label_smoothing));
  }
  for (Parameter* parameter : model.parameters()) {
    const at::Tensor first = tensor(parameter->parts().front().name);
    if (first.defined() && !first.requires_grad()) parameter->set_role(Parameter::Role::kFrozen);
  }
  return model;
}

void Form::check_tensors() const {
  const Model model = make_model();
  std::set<const c10::TensorImpl*> taken;
  for (const Parameter* parameter : model.parameters()) {
    for (const TensorName& part : parameter->parts()) {
      const at::Tensor own = tensor(part.name);
      if (!own.defined() || own.sizes() != part.stored_shape() || !own.is_floating_point() ||
          !taken.insert(own.unsafeGetTensorImpl()).second) {
        refuse(cat(part.name, " is missing, tied, or not as the config has it"));
      }
      if (own.requires_grad() != (parameter->role() == Parameter::Role::kTrained)) {
        refuse(cat(part.name, " and ", parameter->parts().front().name,
                   " are one matrix here, and only one is frozen"));
      }
    }
  }
  for (const NamedTensor& one : tensors) {
    if (one.is_trained() && !taken.contains(one.tensor.unsafeGetTensorImpl())) {
      refuse(cat(one.name, " is trained, and is no weight of the tuned model"));
    }
  }
}

}  // namespace quadriga::stock
