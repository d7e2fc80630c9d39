#include "quadriga/library/reduction.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/data/batch_form.h"
#include "quadriga/data/pieces.h"
#include "quadriga/device/lazy.h"
#include "quadriga/library/module_block.h"

namespace quadriga::reduction {
namespace {

using Mode = Module::Mode;

constexpr int64_t kIgnoredLabel = -100;
// Of each gradient, so many elements are compared.
constexpr int64_t kSketched = 512;

// Of those that fit equally well, the earlier is the likelier to hold for other examples.
const std::vector<std::string> kCandidates{"labels", "shifted_labels", "tokens", "examples", kSum};

// The entries that are not `absent`, at any depth, without the first `skipped` of each sequence.
double count_in(const Value& part, int64_t absent, int64_t skipped) {
  if (part.is<at::Tensor>()) {
    const auto& all = part.as<at::Tensor>();
    return (all.dim() > 0 ? all.slice(-1, skipped) : all).ne(absent).sum().item<double>();
  }
  if (part.is<int64_t>()) return part.as<int64_t>() != absent ? 1 : 0;
  if (!part.is<Value::List>()) return part.is<std::monostate>() ? 0 : 1;
  double count = 0;
  int64_t place = 0;
  for (const Value& item : part.as<Value::List>()) {
    if (place++ >= skipped || !item.is<int64_t>()) count += count_in(item, absent, skipped);
  }
  return count;
}

std::optional<double> weight_if_any(const std::string& name, const Value& batch, size_t examples,
                                    const std::string& labels_key) {
  if (name == kSum || name == kBatch) return 1;
  if (name == "examples") return static_cast<double>(examples);
  if (name != "tokens") {
    if (!batch.contains(labels_key)) return std::nullopt;
    return count_in(batch.at(labels_key), kIgnoredLabel, name == "labels" ? 0 : 1);
  }
  if (batch.contains("attention_mask")) return count_in(batch.at("attention_mask"), 0, 0);
  if (batch.contains("input_ids")) return count_in(batch.at("input_ids"), -1, 0);
  return std::nullopt;
}

struct Reading {
  Value batch;
  size_t examples;
  at::Tensor figures;  // doubles: the loss, then some elements of each gradient
};

double error_between(const at::Tensor& figures, const at::Tensor& others) {
  const auto relative = [&](int64_t first, int64_t end) {
    const at::Tensor right = figures.slice(0, first, end);
    const auto error = right.sub(others.slice(0, first, end)).norm().item<double>();
    return error == 0 ? 0 : error / right.norm().item<double>();
  };
  const double error = relative(0, 1) + relative(1, INT64_MAX);
  return std::isfinite(error) ? error : INFINITY;
}

class Probe {
 public:
  Probe(const Subject& subject, std::vector<Example> examples, size_t in_first_part)
      : subject_(subject), examples_(std::move(examples)), cut_(in_first_part) {
    for (const NamedTensor& one : distinct(subject.module.tensors())) {
      if (one.is_trained() && subject.trains) trained_.push_back(one);
      const bool is_weight = one.kind == NamedTensor::Kind::kParameter;
      if (is_weight && one.tensor.element_size() < 4) tolerance_ = 5e-2;
    }
  }

  // Nothing if the module is random in this mode.
  std::optional<std::string> verdict(Mode mode) const {
    const Reading whole = read(subject_.collate(examples_), examples_.size(), mode);
    if (!whole.figures.defined()) return "";
    std::vector<Reading> parts;
    for (auto& [batch, size] : parts_of(whole.batch))
      parts.push_back(read(std::move(batch), size, mode));

    std::string best = kBatch;
    double least = tolerance_;
    for (const std::string& name : kCandidates) {
      const double error = error_of(name, whole, parts);
      // A later one has to do better than rounding alone could make it.
      if (error >= (best == kBatch ? least : least / 2 - 1e-6)) continue;
      best = name;
      least = error;
    }
    if (best != kBatch) return best;
    const Reading again = read(whole.batch, whole.examples, mode);
    if (error_between(whole.figures, again.figures) < tolerance_) return kBatch;
    return std::nullopt;
  }

 private:
  // Each is collated by itself, which shows a loss that depends on padding. A collator that draws
  // masks would draw others, so its batch is split instead.
  std::vector<std::pair<Value, size_t>> parts_of(const Value& whole) const {
    const std::span all(examples_);
    const size_t rest = all.size() - cut_;
    Value second = subject_.collate(all.last(rest));
    if (are_alike(whole, subject_.collate(all))) {
      return {{subject_.collate(all.first(cut_)), cut_}, {second, rest}};
    }
    const BatchForm form(whole, all.size(), second, rest);
    const Value::List rows = form.split(whole, all.size());
    const auto middle = rows.begin() + static_cast<int64_t>(cut_);
    return {{form.join({rows.begin(), middle}), cut_}, {form.join({middle, rows.end()}), rest}};
  }

  Reading read(Value batch, size_t examples, Mode mode) const {
    const c10::AutoGradMode gradients(subject_.trains);
    Value placed = batch;  // a copy, since forward may write to it
    placed.for_each_tensor([&](at::Tensor& one) { one = one.to(subject_.device, false, true); });
    const at::Tensor loss = subject_.module.forward(placed, mode).loss;
    if (!loss.defined()) return {std::move(batch), examples};
    const auto sketch = [](const at::Tensor& all) {
      const int64_t stride = all.numel() / kSketched | 1;
      return all.detach().reshape(-1).slice(0, 0, INT64_MAX, stride);
    };
    std::vector figures{loss.detach().reshape(1)};
    for (const NamedTensor& leaf : trained_)
      figures.push_back(at::zeros(sketch(leaf.tensor).sizes()));
    take_gradients(loss, trained_, [&](size_t i, const at::Tensor& gradient) {
      figures[i + 1] = sketch(gradient).clone();
    });
    if (lazy::has(subject_.device)) lazy::runtime().run(subject_.device);
    for (at::Tensor& some : figures) some = some.cpu().to(at::kDouble);
    return {std::move(batch), examples, at::cat(figures)};
  }

  double error_of(const std::string& name, const Reading& whole,
                  const std::vector<Reading>& parts) const {
    at::Tensor sum = at::zeros(whole.figures.sizes(), at::kDouble);
    double count = 0;
    for (const Reading& part : parts) {
      const auto weight = weight_if_any(name, part.batch, part.examples, subject_.labels_key);
      if (!weight || !part.figures.defined()) return INFINITY;
      if (*weight > 0) sum.add_(part.figures, *weight);
      count += *weight;
    }
    return error_between(whole.figures, name == kSum ? sum : sum.div(count));
  }

  const Subject& subject_;
  std::vector<Example> examples_;
  size_t cut_;
  NamedTensors trained_;
  double tolerance_ = 1e-3;
};

// The first example with the rarest label. Only a rare class shows that a loss weighs classes.
size_t with_rarest_label(const Subject& subject, const std::vector<Example>& sample) {
  std::map<int64_t, std::pair<int64_t, size_t>> holders;  // how many, and the first
  for (size_t i = 0; i < sample.size(); ++i) {
    const Value batch = subject.collate(std::span(sample).subspan(i, 1));
    if (!batch.contains(subject.labels_key) || !batch.at(subject.labels_key).is<at::Tensor>())
      break;
    const at::Tensor labels = batch.tensor(subject.labels_key).cpu().to(at::kLong).contiguous();
    const auto* first = labels.const_data_ptr<int64_t>();
    for (const int64_t label : std::set(first, first + labels.numel())) {
      ++holders.try_emplace(label, 0, i).first->second.first;
    }
  }
  holders.erase(kIgnoredLabel);
  return holders.empty() ? 0 : std::ranges::min(holders | std::views::values).second;
}

// `size` of the shortest, which take little memory. Then as many that are clearly longer, if any
// is, and one with a rare label.
std::vector<Example> unequal_examples(const Subject& subject, std::vector<Example> sample,
                                      size_t size) {
  std::ranges::stable_sort(sample, {}, &Example::tokens);
  const int64_t longer = std::min(sample.front().tokens * 3 / 2 + 1, sample.back().tokens);
  const size_t first_longer = std::max<size_t>(
      std::ranges::lower_bound(sample, longer, {}, &Example::tokens) - sample.begin(), size);
  std::vector<size_t> places;
  for (size_t i = 0; i <= 2 * size; ++i)
    places.push_back((i < size ? i : first_longer + i - size) % sample.size());
  const size_t rare = with_rarest_label(subject, sample);
  if (!std::ranges::contains(places, rare)) places.back() = rare;
  return examples_of(places, sample);
}

}  // namespace

double weight_of(const std::string& name, const Value& batch, size_t examples,
                 const std::string& labels_key) {
  if (const auto weight = weight_if_any(name, batch, examples, labels_key)) return *weight;
  throw UserError(cat("--loss_reduction is ", name, ", and a batch has no ",
                      name == "tokens" ? "attention_mask or input_ids" : labels_key, " to count"),
                  "Have the collator give that, or name another reduction.");
}

std::string describe(const std::string& name, int64_t batch_size) {
  if (name == kBatch) {
    return cat(
        "The loss is no sum, and no mean over examples, tokens or labels: it depends on the "
        "batch (--loss_reduction batch). Pieces stay at ",
        counted(batch_size, "example"), ", and their losses are averaged");
  }
  std::string words = name;
  std::ranges::replace(words, '_', ' ');
  return cat("The loss is ", name == kSum ? "a sum" : "a mean over " + words,
             ", and pieces are weighted to match");
}

std::string find(const Subject& subject, std::vector<Example> sample) {
  const auto own_buffers = [&] {
    NamedTensors all = subject.module.tensors();
    std::erase_if(all,
                  [](const NamedTensor& one) { return one.kind != NamedTensor::Kind::kBuffer; });
    return all;
  };
  std::map<std::string, at::Tensor> earlier;
  for (const NamedTensor& one : own_buffers()) earlier[one.name] = one.tensor.detach().clone();

  // Where it can be helped, no part is of one example, which batch norm refuses.
  const size_t size = subject.batch_size > 1 ? 2 : 1;
  std::optional<std::string> found;
  try {
    const Probe probe(subject, unequal_examples(subject, std::move(sample), size), size);
    if (subject.trains) found = probe.verdict(Mode::kProbe);
    if (!found) found = probe.verdict(Mode::kLoss);
  } catch (const std::exception& error) {
    // A module may work at one batch size alone. Any other fault comes again, at the first step.
    log::info(cat("Trying the loss on a few examples failed: ", first_line(error.what())));
  }
  for (const NamedTensor& one : own_buffers()) {
    if (earlier.contains(one.name)) one.tensor.set_data(earlier.at(one.name));
  }
  return found.value_or(kBatch);
}

}  // namespace quadriga::reduction
