#include "quadriga/library/stock/unpadding.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/full.h>
#include <ATen/ops/ones_like.h>

#include "quadriga/base/strings.h"
#include "quadriga/data/packing.h"

namespace quadriga::stock {
namespace {

using classification::Problem;
using Head = Form::Head;

constexpr int64_t kIgnored = -100;

void expect(bool holds, const std::string& cause) {
  if (!holds) throw UnfitBatch("a batch has " + cause);
}

bool holds_anywhere(const at::Tensor& truths) { return truths.any().item<bool>(); }

// Undefined if it is not there.
at::Tensor entry(const Value& batch, const std::string& key) {
  if (!batch.contains(key) || batch.at(key).is<std::monostate>()) return {};
  expect(batch.at(key).is<at::Tensor>(), key + " that are no tensor");
  const at::Tensor& given = batch.tensor(key);
  if (given.dim() != 2 || given.size(1) > 0) return given.cpu();
  return at::full({given.size(0), 1}, key == "labels" ? kIgnored : 0, at::kLong);  // empty texts
}

at::Tensor grid(const Value& batch, const std::string& key, const at::Tensor& like = {}) {
  const at::Tensor given = entry(batch, key);
  if (!given.defined()) return {};
  expect(
      given.dim() == 2 && given.numel() > 0 && (!like.defined() || given.sizes() == like.sizes()),
      cat(key, " of shape ", given.sizes()));
  return given.to(at::kLong);
}

// For each row, one more than the place of its last truth.
at::Tensor ends_of(const at::Tensor& truths) {
  return truths.mul(at::arange(1, truths.size(1) + 1)).amax(1);
}

at::Tensor before(const at::Tensor& ends, int64_t width) {
  return at::arange(width).lt(ends.unsqueeze(1));
}

void check_ids(const at::Tensor& ids, int64_t count, const std::string& what) {
  expect(!holds_anywhere(ids.lt(0).logical_or(ids.ge(count))),
         cat(what, " that are not from 0 to ", count - 1));
}

Value packed(const at::Tensor& ids, const at::Tensor& is_real, std::span<const Example> examples,
             std::optional<uint32_t> step_key) {
  const at::Tensor all = ids.to(at::kInt).contiguous();
  const at::Tensor lengths = is_real.sum(1);
  PackedIds sequences(step_key);
  for (int64_t row = 0; row < all.size(0); ++row) {
    // A collator may make more rows than it is given examples.
    const int64_t id = examples[row % examples.size()].id + (row / std::ssize(examples) << 24);
    sequences.add(id, std::span(all.const_data_ptr<int32_t>() + row * all.size(1),
                                lengths.const_data_ptr<int64_t>()[row]));
  }
  return sequences.state();
}

}  // namespace

PaddedBatch::PaddedBatch(const Form& form, const Value& batch) : form_(form) {
  static const std::set<std::string> kKeys{"input_ids",         "attention_mask",
                                           "token_type_ids",    "labels",
                                           "decoder_input_ids", "decoder_attention_mask"};
  expect(batch.contains("input_ids"), "no input_ids");
  for (const auto& [key, item] : batch.as<Value::Map>()) {
    // The empty key is a binding's own.
    expect(key.empty() || kKeys.contains(key) || item.is<std::monostate>(), quote(key));
  }
  read_inputs(batch);
  labels_ = entry(batch, "labels");
  last_ids_ = ids_;
  last_is_real_ = is_real_;
  if (form.has_both_stacks()) read_decoder_inputs(batch);
  if (labels_.defined()) read_targets();
  // Blocks take no empty sequence, so an empty text keeps one token that nothing reads.
  const bool is_by_token = form.head != Head::kText && !form.has_both_stacks();
  expect(is_by_token || is_real_.select(1, 0).all().item<bool>(), "a text without a token");
  is_real_.select(1, 0).fill_(true);
}

void PaddedBatch::read_inputs(const Value& batch) {
  const Architecture& model = form_.architecture;
  const StackSpec& stack = model.first();
  ids_ = grid(batch, "input_ids");
  const at::Tensor mask = grid(batch, "attention_mask", ids_);
  is_real_ = mask.defined() ? mask.ne(0) : at::ones_like(ids_, at::kBool);
  const at::Tensor lengths = is_real_.sum(1);
  expect(lengths.equal(ends_of(is_real_)), "padding that is not on the right");
  expect(!holds_anywhere(lengths.gt(stack.positions.longest)),
         cat("a sequence of more than the model's ", stack.positions.longest, " positions"));
  const at::Tensor real = ids_.masked_select(is_real_);
  check_ids(real, model.vocabulary, "input_ids");
  // These families count positions past the pad token, wherever it is.
  expect(stack.positions.first == 0 || model.class_stem.ends_with("Bart") ||
             !holds_anywhere(real.eq(model.padding_word)),
         "pad tokens that its attention_mask does not hide");
  types_ = grid(batch, "token_type_ids", ids_);
  if (types_.defined())
    check_ids(types_.masked_select(is_real_), stack.token_types, "token_type_ids");
}

void PaddedBatch::read_decoder_inputs(const Value& batch) {
  const bool classifies = form_.head == Head::kText;
  last_ids_ = grid(batch, "decoder_input_ids");
  const at::Tensor shifted = classifies ? ids_ : grid(batch, "labels", last_ids_);
  if (!last_ids_.defined() && !shifted.defined()) return;  // only generation can use it
  if (!last_ids_.defined()) {
    const bool wraps = form_.architecture.starts_with_last;
    expect(form_.pad_token && (wraps || form_.start_token), "no decoder_input_ids");
    const at::Tensor ids = shifted.masked_fill(shifted.eq(kIgnored), *form_.pad_token);
    const at::Tensor first =
        wraps ? ids.gather(1, ids.ne(*form_.pad_token).sum(1, true).sub(1).clamp_min(0))
              : at::full({ids.size(0), 1}, *form_.start_token, at::kLong);
    last_ids_ = at::cat({first, ids.slice(1, 0, -1)}, 1);
  }
  // No position sees a later one, so those after the last that is read can go.
  last_is_real_ = at::ones_like(last_ids_, at::kBool);
  if (shifted.defined()) {
    const at::Tensor is_read = classifies ? is_real_ : shifted.ne(kIgnored);
    expect(is_read.sizes() == last_ids_.sizes(), "decoder_input_ids of another shape");
    last_is_real_ = before(ends_of(is_read).clamp_min(1), last_ids_.size(1));
  }
  const at::Tensor mask = grid(batch, "decoder_attention_mask", last_ids_);
  expect(!mask.defined() || !holds_anywhere(mask.eq(0).logical_and(last_is_real_)),
         "labels on hidden decoder inputs");
  expect(!holds_anywhere(last_is_real_.sum(1).gt(form_.architecture.last().positions.longest)),
         "a target with more tokens than the model has positions");
  check_ids(last_ids_.masked_select(last_is_real_), form_.architecture.vocabulary,
            "decoder_input_ids");
}

void PaddedBatch::read_targets() {
  const int64_t rows = ids_.size(0);
  if (form_.head == Head::kText && form_.problem != Problem::kOneLabel) {
    expect(labels_.numel() == rows * form_.labels, cat("labels of shape ", labels_.sizes()));
    targets_ = labels_.reshape({rows, -1}).to(at::kFloat);
    count_ = static_cast<double>(targets_.numel());
    return;
  }
  expect(!labels_.is_floating_point() &&
             labels_.numel() == (form_.head == Head::kText ? rows : last_ids_.numel()),
         cat("labels of shape ", labels_.sizes(), " and type ", labels_.scalar_type()));
  targets_ = labels_.reshape({rows, -1}).to(at::kLong);
  if (form_.head == Head::kLanguage && !form_.has_both_stacks()) {
    targets_ = at::cat({targets_.slice(1, 1), at::full({rows, 1}, kIgnored, at::kLong)}, 1);
  }
  const at::Tensor counts = targets_.ne(kIgnored);
  expect(
      form_.head == Head::kText || !holds_anywhere(counts.logical_and(last_is_real_.logical_not())),
      "labels on padding");
  check_ids(targets_.masked_select(counts),
            form_.head == Head::kLanguage ? form_.architecture.vocabulary : form_.labels, "labels");
  count_ = counts.sum().item<double>();
}

// The position whose state a head on the whole text reads, among all real ones.
at::Tensor PaddedBatch::pooled_rows() const {
  const at::Tensor lengths = last_is_real_.sum(1);
  at::Tensor firsts = lengths.cumsum(0).sub(lengths);
  if (!form_.architecture.decoder) return firsts;
  const std::optional<int64_t>& mark = form_.has_both_stacks() ? form_.end_token : form_.pad_token;
  expect(mark.has_value(), "no token to classify at, since the config lacks one");
  const at::Tensor ends = ends_of(form_.has_both_stacks() ? ids_.eq(*mark) : ids_.ne(*mark));
  expect(!holds_anywhere(ends.eq(0).logical_or(ends.gt(lengths))),
         "a text whose last token is padding");
  return firsts.add(ends).sub(1);
}

std::vector<int32_t> PaddedBatch::source(int64_t row) const {
  const at::Tensor ids = ids_[row].masked_select(is_real_[row]).to(at::kInt);
  return {ids.const_data_ptr<int32_t>(), ids.const_data_ptr<int32_t>() + ids.numel()};
}

at::Tensor PaddedBatch::targets() const { return targets_.masked_select(last_is_real_); }

Value PaddedBatch::state(std::span<const Example> examples, std::optional<uint32_t> step_key,
                         bool for_logits) const {
  expect(last_ids_.defined(), "neither labels nor decoder_input_ids");
  Value state = packed(ids_, is_real_, examples, step_key);
  if (types_.defined()) state["type_ids"] = types_.masked_select(is_real_);
  if (form_.has_both_stacks())
    state["target"] = packed(last_ids_, last_is_real_, examples, step_key);
  Value& last = form_.has_both_stacks() ? state["target"] : state;

  if (form_.head == Head::kText) last["output_rows"] = pooled_rows();
  if (count_ == 0 || (for_logits && form_.head == Head::kLanguage)) return state;
  if (form_.head == Head::kText && form_.problem != Problem::kOneLabel) {
    last["gold"] = Value::Map{{"rows", at::arange(ids_.size(0))}, {"labels", targets_}};
    return state;
  }
  const at::Tensor all = form_.head == Head::kText ? targets_.view(-1) : targets();
  at::Tensor rows = all.ne(kIgnored).nonzero().view(-1);
  const at::Tensor gold = all.index_select(0, rows);
  if (form_.head != Head::kText && !for_logits && rows.numel() < all.numel()) {
    last["output_rows"] = std::exchange(rows, at::arange(rows.numel()));
  }
  if (form_.head == Head::kText) last["gold"] = Value::Map{{"rows", rows}, {"labels", gold}};
  if (form_.head == Head::kTokens) last["gold"] = Value::Map{{"words", rows}, {"tags", gold}};
  if (form_.head == Head::kLanguage) last["targets"] = gold;
  return state;
}

at::Tensor PaddedBatch::padded(const at::Tensor& logits) const {
  if (form_.head == Head::kText) return logits;
  return logits.new_zeros({last_ids_.numel(), logits.size(1)})
      .index_copy_(0, last_is_real_.reshape(-1).nonzero().view(-1), logits)
      .unflatten(0, last_ids_.sizes());
}

}  // namespace quadriga::stock
