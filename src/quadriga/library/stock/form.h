#pragma once

#include "quadriga/base/json.h"
#include "quadriga/library/named_tensors.h"
#include "quadriga/nn/architecture.h"
#include "quadriga/nn/model.h"
#include "quadriga/tasks/classification/labels.h"

// The tuned path: a model object of transformers', run as blocks.
namespace quadriga::stock {

// Which of our models a class of transformers' is.
struct Form {
  enum class Head : uint8_t { kTokens, kText, kLanguage };

  // A UserError if it is none of ours, or has other tensors than ours would.
  Form(const std::string& class_name, const Json& config, NamedTensors all, double smoothing);

  // Frozen where the tensors are.
  Model make_model() const;
  // Of its loss.
  const std::string& term() const;
  bool has_both_stacks() const { return architecture.encoder && architecture.decoder; }

  NamedTensors tensors;
  Architecture architecture;
  Head head = Head::kLanguage;
  int64_t labels = 0;
  classification::Problem problem = classification::Problem::kOneLabel;
  double label_smoothing = 0;
  std::optional<int64_t> pad_token, end_token, start_token;

 private:
  at::Tensor tensor(const std::string& name) const;
  void check_tensors() const;
};

}  // namespace quadriga::stock
