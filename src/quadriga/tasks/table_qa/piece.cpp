#include "quadriga/tasks/table_qa/piece.h"

#include <ATen/ops/tensor.h>

#include "quadriga/base/random.h"
#include "quadriga/data/packing.h"
#include "quadriga/tasks/table_qa/lstm.h"

namespace quadriga::table_qa {
namespace {

using tables::Entity;
using tables::Question;
using tables::Vocabulary;
using Indices = std::vector<int64_t>;

// So that the parser learns what to do with words that it does not know.
constexpr double kUnknownShare = 0.1;

class FeatureRows {
 public:
  void add(bool flag) { values_.push_back(flag ? 1 : 0); }
  template <class Enum>
  void add(tables::Flags<Enum> flags) {
    for (int bit = 0; bit < flags.kCount; ++bit) add(flags.has(static_cast<Enum>(bit)));
  }
  at::Tensor tensor(int64_t width) const { return at::tensor(values_).view({-1, width}); }

 private:
  std::vector<float> values_;
};

Value part_with(const Indices& lengths, std::span<const Example> examples,
                std::optional<uint32_t> key) {
  Value part = Value::Map{{"rows", Packing::of(lengths).value()}};
  if (!key) return part;
  TokenKeys keys(*key);
  for (size_t i = 0; i < examples.size(); ++i) keys.add_example(examples[i].id, lengths[i]);
  part["keys"] = keys.value();
  return part;
}

int64_t most_entities(std::span<const Example> examples) {
  size_t most = 0;
  for (const Example& example : examples)
    most = std::max(most, item_of(example).question.entities.size());
  return static_cast<int64_t>(most);
}

void add_word_features(const Question& question, FeatureRows& features) {
  std::array<tables::Span, 4> named;  // columns, clear cells, other cells, values
  for (const Entity& entity : question.entities) {
    const size_t cells = entity.marks.has(tables::Mark::kClear) ? 1 : 2;
    named.at(entity.type < tables::Type::kCells    ? 0
             : entity.type == tables::Type::kCells ? cells
                                                   : 3) |= entity.words;
  }
  for (size_t word = 0; word <= question.words.size(); ++word) {
    for (const tables::Span& span : question.cues) features.add(span[word]);
    for (const tables::Span& span : named) features.add(span[word]);
    features.add(question.operators[word]);
    features.add(question.asked[word]);
  }
}

Value words_part(std::span<const Example> examples, const Vocabulary& vocabulary,
                 std::optional<uint32_t> step_key) {
  Indices lengths, ids, before, after;
  FeatureRows features;
  for (const Example& example : examples) {
    const Question& question = item_of(example).question;
    const int64_t first = std::ssize(ids);
    const uint32_t key = random::key(int64_t{step_key.value_or(0)}, "unknown", example.id);
    for (const tables::Word& word : question.words) {
      const bool is_hidden = step_key && random::uniform(key, ids.size() - first) < kUnknownShare;
      ids.push_back(is_hidden ? Vocabulary::kUnknown : vocabulary.id_of(word));
    }
    ids.push_back(Vocabulary::kEnd);
    lengths.push_back(std::ssize(ids) - first);
    for (int64_t row = first; row < std::ssize(ids); ++row) {
      before.push_back(row > first ? row - 1 : -1);
      after.push_back(row + 1 < std::ssize(ids) ? row + 1 : -1);
    }
    add_word_features(question, features);
  }
  Value part = part_with(lengths, examples, step_key);
  part["ids"] = at::tensor(ids);
  part["features"] = features.tensor(kWordFeatures);
  part["forwards"] = forest_of(before);
  part["backwards"] = forest_of(after);
  return part;
}

// Cells go by the name of their column, and a value by its first word.
Indices name_ids(const Entity& entity, const Question& question, const Vocabulary& vocabulary) {
  if (entity.view < 0) return {vocabulary.id_of(question.words[tables::first_of(entity.words)])};
  Indices ids;
  const tables::Table& table = *question.table;
  for (const tables::Word& word : table.columns[table.views[entity.view].column].words) {
    ids.push_back(vocabulary.id_of(word));
  }
  return ids.empty() ? Indices{Vocabulary::kUnknown} : ids;
}

Value entities_part(std::span<const Example> examples, const Vocabulary& vocabulary,
                    std::optional<uint32_t> step_key) {
  using tables::Type;
  Indices lengths, ids, owners;
  std::vector<float> shares;
  FeatureRows features;
  int64_t row = 0;
  for (const Example& example : examples) {
    const Question& question = item_of(example).question;
    lengths.push_back(std::ssize(question.entities));
    for (const Entity& entity : question.entities) {
      const Indices name = name_ids(entity, question, vocabulary);
      ids.append_range(name);
      owners.resize(ids.size(), row++);
      shares.resize(ids.size(), 1.0F / static_cast<float>(name.size()));
      const int64_t kind =
          entity.type < Type::kCells
              ? static_cast<int64_t>(question.table->views[entity.view].kind)
              : kViewKinds + static_cast<int>(entity.type) - static_cast<int>(Type::kCells);
      for (int64_t other = 0; other < kViewKinds + 3; ++other) features.add(other == kind);
      features.add(entity.marks);
    }
  }
  Value part = part_with(lengths, examples, step_key);
  part["ids"] = at::tensor(ids);
  part["owners"] = at::tensor(owners);
  part["shares"] = at::tensor(shares).unsqueeze(1);
  part["features"] = features.tensor(kEntityFeatures);
  return part;
}

Value links_part(std::span<const Example> examples, int64_t most_words) {
  const int64_t width = most_entities(examples);
  Indices entities, slots;
  std::vector<float> features;
  int64_t first_entity = 0;
  for (int64_t i = 0; i < std::ssize(examples); ++i) {
    const Question& question = item_of(examples[i]).question;
    for (const tables::Link& link : question.links) {
      entities.push_back(first_entity + link.entity);
      slots.push_back((i * most_words + link.word) * width + link.entity);
      features.append_range(link.features);
    }
    first_entity += std::ssize(question.entities);
  }
  return Value::Map{
      {"entities", at::tensor(entities)},
      {"slots", at::tensor(slots)},
      {"features", at::tensor(features).view({std::ssize(slots), tables::Link::kFeatures})}};
}

// The nodes of one example after another.
class TreePacker {
 public:
  explicit TreePacker(std::span<const Example> examples)
      : examples_(examples), entities_(most_entities(examples)) {}

  // Their parents count from `first_parent`.
  void add(const std::vector<tables::Node>& nodes, int64_t first_parent) {
    const int64_t example = std::ssize(lengths_);
    lengths_.push_back(std::ssize(nodes));
    for (const tables::Node& node : nodes) {
      const int64_t row = std::ssize(parents_);
      const bool is_root = node.parent == tables::Node::kRoot;
      const tables::Rule rule = node.taken.rule;
      parents_.push_back(is_root ? -1 : first_parent + node.parent);
      owners_.push_back(example);
      inputs_.push_back(is_root                     ? kStartRow
                        : rule < tables::kFunctions ? rule
                                                    : 1 + rule + example * entities_);
      features_.add(node.taken.traits);
      features_.add(node.situation);
      choice_counts_.push_back(std::ssize(node.choices));
      for (const tables::Choice& choice : node.choices) {
        choice_nodes_.push_back(row);
        slots_.push_back(row * (tables::kFunctions + entities_) + choice.rule);
        traits_.add(choice.traits);
      }
    }
  }

  const Indices& parents() const { return parents_; }
  int64_t choices() const { return std::ssize(slots_); }

  Value value(Value forest, std::optional<uint32_t> step_key) const {
    Value part = part_with(lengths_, examples_, step_key);
    part["forest"] = std::move(forest);
    part["example"] = at::tensor(owners_);
    part["input"] = at::tensor(inputs_);
    part["features"] = features_.tensor(kNodeFeatures);
    part["choices"] = Value::Map{{"rows", Packing::of(choice_counts_).value()},
                                 {"nodes", at::tensor(choice_nodes_)},
                                 {"slots", at::tensor(slots_)},
                                 {"features", traits_.tensor(kChoiceFeatures)}};
    return part;
  }

 private:
  std::span<const Example> examples_;
  int64_t entities_;
  Indices lengths_, parents_, owners_, inputs_, choice_counts_, choice_nodes_, slots_;
  FeatureRows features_, traits_;
};

Value programs_part(std::span<const Example> examples, std::optional<uint32_t> step_key) {
  TreePacker packer(examples);
  std::vector<Indices> paths;
  Indices counts;
  size_t longest = 0;
  for (const Example& example : examples) {
    const tables::Tree& tree = item_of(example).programs;
    for (const std::vector<int32_t>& path : tree.paths) {
      Indices& choices = paths.emplace_back();
      for (const int32_t choice : path) choices.push_back(1 + packer.choices() + choice);
      longest = std::max(longest, path.size());
    }
    if (!tree.paths.empty()) counts.push_back(std::ssize(tree.paths));
    packer.add(tree.nodes, std::ssize(packer.parents()));
  }
  if (paths.empty()) return {};
  Indices all;
  for (Indices& path : paths) {
    path.resize(longest);
    all.append_range(path);
  }
  Value part = packer.value(forest_of(packer.parents()), step_key);
  part["paths"] = at::tensor(all).view({std::ssize(paths), -1});
  part["programs"] = Packing::of(counts).value();
  return part;
}

}  // namespace

Value piece_of(std::span<const Example> examples, const Vocabulary& vocabulary,
               std::optional<uint32_t> step_key) {
  Value piece = Value::Map{{"words", words_part(examples, vocabulary, step_key)},
                           {"entities", entities_part(examples, vocabulary, step_key)}};
  piece["links"] = links_part(examples, Packing::from(piece.at("words").at("rows")).longest);
  if (Value tree = programs_part(examples, step_key); tree.contains("paths"))
    piece["tree"] = std::move(tree);
  return piece;
}

Value tree_of(std::span<const tables::Beam> beams, std::span<const int64_t> earlier,
              std::span<const Example> examples) {
  TreePacker packer(examples);
  int64_t first_parent = 0;
  for (size_t i = 0; i < beams.size(); ++i) {
    packer.add(beams[i].frontier(), first_parent);
    if (!earlier.empty()) first_parent += earlier[i];
  }
  return packer.value(level_of(packer.parents()), std::nullopt);
}

}  // namespace quadriga::table_qa
