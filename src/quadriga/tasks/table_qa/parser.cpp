#include "quadriga/tasks/table_qa/parser.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>

#include <cmath>

#include "quadriga/data/packing.h"
#include "quadriga/kernels/embedding.h"
#include "quadriga/tasks/table_qa/lstm.h"
#include "quadriga/tasks/table_qa/piece.h"

namespace quadriga::table_qa {
namespace {

constexpr double kNever = -1e9;  // a score
// The score of a word's being no entity's.
constexpr double kNoLink = 3;

Packing rows_of(const Value& part) { return Packing::from(part.at("rows")); }

// [sequences, longest]: 0 at a row, and kNever between.
at::Tensor gaps_of(const Packing& rows) { return (rows.grid_mask().to(at::kFloat) - 1) * -kNever; }

// On rows that are joined side by side.
at::Tensor project(const Linear& layer, at::TensorList inputs) {
  return layer(inputs.size() == 1 ? inputs[0] : at::cat(inputs, 1), {}).to(at::kFloat);
}

class ParserBlock : public Block {
 public:
  explicit ParserBlock(const ParserSpec& spec) : width(spec.width) {}

  // A token is a word, an entity or a node, and goes through about one block.
  Cost cost(const PieceShape& shape) const final {
    return {.kept_elements = shape.tokens * 12 * width,
            .multiply_adds = shape.tokens * 6 * width * width};
  }

 protected:
  int64_t width;
};

class Linker final : public ParserBlock {
 public:
  explicit Linker(const ParserSpec& spec)
      : ParserBlock(spec),
        table_(declare({{"linker.word_embeddings.weight", {spec.words, width}}},
                       Parameter::Decay::kYes)),
        entity_(*this, "linker.entity", width + kEntityFeatures, width),
        weights_(*this, "linker.feature_weights", width, tables::Link::kFeatures),
        word_dropout_("linker.words", spec.dropout),
        name_dropout_("linker.names", spec.dropout) {}

  void forward(Value& state) const override {
    Value& words = state["words"];
    Value& entities = state["entities"];
    const Packing word_rows = rows_of(words);
    const Packing entity_rows = rows_of(entities);
    const at::Tensor x = dropout(embedding(words.tensor("ids"), table_), word_dropout_.in(words));
    const at::Tensor& features = entities.tensor("features");
    const at::Tensor parts = embedding(entities.tensor("ids"), table_) * entities.tensor("shares");
    const at::Tensor names = dropout(
        parts.new_zeros({features.size(0), width}).index_add(0, entities.tensor("owners"), parts),
        name_dropout_.in(entities));
    const at::Tensor vectors = project(entity_, {names, features}).tanh();

    // [examples, words, entities]
    at::Tensor scores =
        word_rows.to_grid(x).bmm(entity_rows.to_grid(names).mT()) / std::sqrt(width);
    const Value& links = state.at("links");
    if (links.tensor("slots").numel() > 0) {
      const at::Tensor weights =
          project(weights_, {vectors}).index_select(0, links.tensor("entities"));
      const at::Tensor matches = ((weights + 1) * links.tensor("features")).sum(1);
      scores = scores.flatten().index_add(0, links.tensor("slots"), matches).view_as(scores);
    }
    const at::Tensor none = scores.new_full({scores.size(0), scores.size(1), 1}, kNoLink);
    const at::Tensor shares =
        at::cat({none, scores + gaps_of(entity_rows).unsqueeze(1)}, 2).softmax(2).slice(2, 1);
    words["vectors"] = x;
    words["linked"] = word_rows.from_grid(shares.bmm(entity_rows.to_grid(vectors)));
    entities["vectors"] = vectors;
    state["links"] = scores;
  }

 private:
  Parameter& table_;
  Linear entity_, weights_;
  DropoutSite word_dropout_, name_dropout_;
};

class Encoder final : public ParserBlock {
 public:
  explicit Encoder(const ParserSpec& spec)
      : ParserBlock(spec),
        forwards_(*this, "encoder.forwards", 2 * width + kWordFeatures, width / 2),
        backwards_(*this, "encoder.backwards", 2 * width + kWordFeatures, width / 2),
        entity_(*this, "encoder.entity", 2 * width, width),
        word_dropout_("encoder.words", spec.dropout),
        entity_dropout_("encoder.entities", spec.dropout) {}

  void forward(Value& state) const override {
    const Value words = std::exchange(state["words"], {});
    const Value entities = std::exchange(state["entities"], {});
    const at::Tensor links = std::exchange(state["links"], {}).as<at::Tensor>();
    const at::Tensor x =
        at::cat({words.tensor("vectors"), words.tensor("linked"), words.tensor("features")}, 1);
    Value one, other;
    const at::Tensor read = at::cat(
        {forwards_(x, words.at("forwards"), one), backwards_(x, words.at("backwards"), other)}, 1);
    const at::Tensor grid = rows_of(words).to_grid(dropout(read, word_dropout_.in(words)));
    const at::Tensor gaps = gaps_of(rows_of(words)).unsqueeze(2);

    // An entity takes on the context of the words that name it.
    const Packing rows = rows_of(entities);
    const at::Tensor context = rows.from_grid((links + gaps).softmax(1).mT().bmm(grid));
    const at::Tensor vectors = project(entity_, {entities.tensor("vectors"), context}).tanh();
    state["source"] =
        Value::Map{{"words", grid},
                   {"gaps", gaps.squeeze(2).unsqueeze(1)},
                   {"summary", (grid + gaps).amax(1)},
                   {"entities", rows.to_grid(dropout(vectors, entity_dropout_.in(entities)))},
                   {"links", links}};
  }

 private:
  Lstm forwards_, backwards_;
  Linear entity_;
  DropoutSite word_dropout_, entity_dropout_;
};

class Decoder final : public ParserBlock {
 public:
  explicit Decoder(const ParserSpec& spec)
      : ParserBlock(spec),
        rules_(declare({{"decoder.rule_embeddings.weight", {kStartRow + 1, width}}},
                       Parameter::Decay::kYes)),
        lstm_(*this, "decoder.lstm", 2 * width + kNodeFeatures, width),
        queries_(*this, "decoder.queries", width, 2 * width),
        mix_(*this, "decoder.mix", 3 * width, width),
        heads_(*this,
               {{"decoder.functions", tables::kFunctions},
                {"decoder.entities", width},
                {"decoder.traits", kChoiceFeatures}},
               width, {}),
        dropout_("decoder", spec.dropout) {}

  void forward(Value& state) const override {
    state["loss"] = Value::Map();
    if (!state.contains("tree")) return;
    const Value& tree = state.at("tree");
    Value memory = state.contains("memory") ? state.at("memory") : Value();
    const at::Tensor scores = log_probabilities(tree, state.at("source"), memory);
    if (tree.contains("paths")) {
      state["loss"][kLossTerm] = marginal_loss(scores, tree);
    } else {
      state["scores"] = scores;
      state["memory"] = memory;
    }
  }

 private:
  // [choices]
  at::Tensor log_probabilities(const Value& tree, const Value& source, Value& memory) const {
    const Packing nodes = rows_of(tree);
    const at::Tensor& words = source.tensor("words");
    const at::Tensor& entities = source.tensor("entities");
    const at::Tensor inputs = at::cat({rules_.value(), entities.flatten(0, 1)});
    const at::Tensor hidden =
        lstm_(at::cat({inputs.index_select(0, tree.tensor("input")),
                       source.tensor("summary").index_select(0, tree.tensor("example")),
                       tree.tensor("features")},
                      1),
              tree.at("forest"), memory);

    // Two heads of attention, [examples, nodes x 2, words]. The first also points at entities.
    const at::Tensor queries =
        nodes.to_grid(project(queries_, {hidden})).view({nodes.sequences(), -1, width});
    const at::Tensor attention = (queries.bmm(words.mT()) + source.tensor("gaps")).softmax(2);
    const at::Tensor context =
        nodes.from_grid(attention.bmm(words).view({nodes.sequences(), -1, 2 * width}));
    const at::Tensor pointed =
        attention.unflatten(1, {-1, 2}).select(2, 0).bmm(source.tensor("links"));

    const at::Tensor output = dropout(project(mix_, {hidden, context}).tanh(), dropout_.in(tree));
    const auto heads =
        project(heads_, {output}).split_with_sizes({tables::kFunctions, width, kChoiceFeatures}, 1);
    const at::Tensor linked = nodes.from_grid(nodes.to_grid(heads[1]).bmm(entities.mT()) + pointed);
    const Value& choices = tree.at("choices");
    const at::Tensor scores =
        at::cat({heads[0], linked}, 1).flatten().index_select(0, choices.tensor("slots")) +
        (heads[2].index_select(0, choices.tensor("nodes")) * choices.tensor("features")).sum(1);
    const Packing rows = rows_of(choices);
    return rows.from_grid((rows.to_grid(scores) + gaps_of(rows)).log_softmax(1));
  }

  // Over the questions, the sum of -log of the summed probability of their programs.
  static at::Tensor marginal_loss(const at::Tensor& scores, const Value& tree) {
    const at::Tensor& paths = tree.tensor("paths");
    const at::Tensor each = at::cat({scores.new_zeros({1}), scores})
                                .index_select(0, paths.flatten())
                                .view_as(paths)
                                .sum(1);
    const Packing programs = Packing::from(tree.at("programs"));
    return (programs.to_grid(each) + gaps_of(programs)).logsumexp(1).sum().neg();
  }

  Parameter& rules_;
  Lstm lstm_;
  Linear queries_, mix_, heads_;
  DropoutSite dropout_;
};

}  // namespace

Model make_parser(const ParserSpec& spec) {
  Model model;
  model.blocks.push_back(std::make_unique<Linker>(spec));
  model.blocks.push_back(std::make_unique<Encoder>(spec));
  model.encoder_blocks = model.blocks.size();
  model.blocks.push_back(std::make_unique<Decoder>(spec));
  return model;
}

}  // namespace quadriga::table_qa
