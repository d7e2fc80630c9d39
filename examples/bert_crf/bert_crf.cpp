// Trains a model of one's own, a pretrained BERT under a CRF, to find names in made-up sentences.
//
//   bert_crf google-bert/bert-base-cased --output_dir out --devices cpu,cpu --strategy zero3
#include <ATen/ops/tensor.h>

#include <iostream>

#include "quadriga/data/packing.h"
#include "quadriga/kernels/crf.h"
#include "quadriga/library/backbone.h"
#include "quadriga/library/blocks.h"
#include "quadriga/library/trainer.h"
#include "quadriga/nn/initial.h"
#include "quadriga/nn/layers.h"
#include "quadriga/nn/viterbi.h"

namespace {

using namespace quadriga;
using Examples = std::span<const Example>;

enum Tag : uint8_t { kOther, kPerson, kPlace, kTags };

// An example's data. The trainer never looks inside.
struct Sentence {
  std::vector<int32_t> ids;
  std::vector<int64_t> tags;  // one for each token
};

const Sentence& sentence_of(const Example& example) { return example.data.object<Sentence>(); }

ExampleList made_up(const Tokenizer& tokenizer, size_t first, size_t count) {
  const std::array people{"Ada", "Jun Takahashi", "Okonkwo"};
  const std::array places{"Lyon", "New Zealand", "Oslo", "Peru"};
  const std::array deeds{"went to", "met nobody in", "saw", "left", "is in"};
  ExampleList examples;
  for (size_t n = first; n < first + count; ++n) {
    const auto sentence = std::make_shared<Sentence>();
    const auto add = [&](const std::vector<int32_t>& ids, Tag tag) {
      sentence->ids.insert(sentence->ids.end(), ids.begin(), ids.end());
      sentence->tags.resize(sentence->ids.size(), tag);
    };
    add(tokenizer.frame().before, kOther);
    add(tokenizer.encode(people[n % people.size()], {false}).ids, kPerson);
    add(tokenizer.encode(deeds[n % deeds.size()], {false}).ids, kOther);
    add(tokenizer.encode(places[n % places.size()], {false}).ids, kPlace);
    add(tokenizer.frame().after, kOther);
    examples.add({.tokens = std::ssize(sentence->ids), .data = Value::opaque<Sentence>(sentence)});
  }
  return examples;
}

// The last block, and so the loss. It reads the backbone's "hidden" [tokens, width].
class CrfHead final : public Block {
 public:
  explicit CrfHead(int64_t width) : emit_(*this, "classifier", width, kTags) {}

  void forward(Value& state) const override {
    const at::Tensor emissions = emit_(state.tensor("hidden"), state).to(at::kFloat);
    const Packing sentences = Packing::from(state.at("sequences"));
    const at::Tensor loss = crf_loss(emissions, state.tensor("tags"), sentences, crf_).sum();
    state = Value::Map{{"loss", Value::Map{{"sentences", loss}}},
                       {"emissions", emissions.detach()},
                       {"start", crf_.start.value().detach()},
                       {"transitions", crf_.transitions.value().detach()},
                       {"end", crf_.end.value().detach()}};
  }

  // What it keeps for backward and what it computes, by which a pipeline's stages are balanced.
  Cost cost(const PieceShape& shape) const override {
    return {shape.tokens * emit_.weight().shape()[1], shape.tokens * emit_.weight().elements()};
  }

 private:
  Linear emit_;
  CrfScores crf_{declare({{"crf.start", {kTags}}}, Parameter::Decay::kYes),
                 declare({{"crf.transitions", {kTags, kTags}}}, Parameter::Decay::kYes),
                 declare({{"crf.end", {kTags}}}, Parameter::Decay::kYes)};
};

Value collate(Examples examples, std::optional<uint32_t> step_key) {
  PackedIds ids(step_key);
  std::vector<int64_t> tags;
  for (const Example& example : examples) {
    ids.add(example.id, sentence_of(example).ids);
    tags.append_range(sentence_of(example).tags);
  }
  Value state = ids.state();
  state["tags"] = at::tensor(tags);
  return state;
}

// For each sentence, its tags and whether they are all right.
Value outputs(Examples examples, const Value& state) {
  const ChainScores crf{state.tensor("start"), state.tensor("transitions"), state.tensor("end")};
  Value::List tags, are_right;
  int64_t first = 0;
  for (const Example& example : examples) {
    const auto path = best_path(state.tensor("emissions").narrow(0, first, example.tokens), crf);
    tags.emplace_back(Value::list_of(path));
    are_right.emplace_back(path == sentence_of(example).tags);
    first += example.tokens;
  }
  return Value::Map{{"tags", tags}, {"are_right", are_right}};
}

Metrics accuracy(const Value& all) {
  const auto& are_right = all.at("are_right").as<Value::List>();
  const auto right = std::ranges::count(are_right, true, &Value::as<bool>);
  return {{"accuracy", static_cast<double>(right) / static_cast<double>(are_right.size())}};
}

void run(const std::string& checkpoint, const TrainingOptions& options) {
  const Backbone bert(checkpoint);
  const BlockRecipe recipe{
      .make_model =
          [&] {
            Model model = bert.make_model();
            model.blocks.push_back(std::make_unique<CrfHead>(bert.architecture().last().width));
            return model;
          },
      .start =
          [&](const std::string& name, const at::Tensor& tensor) {
            if (bert.start(name, tensor)) return;
            Initial::normal(0.02).fill(tensor, name, options.trainer.batch.seed);
          },
      .counts =
          [](Examples some) { return Terms{{"sentences", static_cast<double>(some.size())}}; },
      .collate = collate,
      .outputs = outputs};

  Trainer trainer(from_blocks(recipe), options, {.metrics = accuracy});
  const Json trained = trainer.train(made_up(bert.tokenizer(), 0, 48)).results;
  trainer.save(options.output.output_dir);
  const Json tested = trainer.predict(made_up(bert.tokenizer(), 48, 12)).results;
  std::cout << Json{{"loss", trained.at("train_loss")}, {"accuracy", tested.at("eval_accuracy")}}
            << "\n";
}

}  // namespace

int main(int count, char** words) {
  try {
    if (count < 2) throw UserError("expected a model", "Name an encoder, then any flags.");
    run(words[1], TrainingOptions::from_flags({words + 2, words + count}));
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return 1;
  }
}
