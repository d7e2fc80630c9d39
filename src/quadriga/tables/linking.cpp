#include "quadriga/tables/linking.h"

#include <algorithm>

namespace quadriga::tables {
namespace {

bool has_features(const Link& link) { return link.features != Link().features; }

// The features of a word that is among an entity's own.
Link own_link(const Question& question, size_t word, const Entity& entity) {
  const bool is_column = entity.type < Type::kCells;
  Link link{};
  auto& features = link.features;
  if (is_column) {
    const Words& name = question.table->columns[question.table->views[entity.view].column].words;
    link = match_name(question.words[word], name);
    features[Link::kShare] = share_named(question.words, name);
  } else {
    features[entity.marks.has(Mark::kLoose) ? Link::kResembles : Link::kSameKey] = 1;
    features[Link::kShare] =
        entity.type != Type::kCells || entity.marks.has(Mark::kWhole) ? 1 : 0.5;
  }
  const auto rivals = std::ranges::count_if(question.entities, [&](const Entity& other) {
    return other.type == entity.type && other.words[word];
  });
  features[Link::kRarity] = 1.0F / static_cast<float>(rivals);
  features[Link::kFiller] = is_filler(question.words[word]) ? 1 : 0;
  return link;
}

// The words that name a column's cells, or the column of cells.
Span related_words(const Question& question, const Entity& entity) {
  if (entity.view < 0) return {};
  if (entity.type == Type::kCells) return question.entities[entity.view].words;
  Span words;
  for (const Entity& other : question.entities) {
    if (other.type == Type::kCells && other.view == question.table->views[entity.view].column)
      words |= other.words;
  }
  return words;
}

}  // namespace

Link match_name(const Word& word, const Words& name) {
  Link link{};
  if (is_filler(word)) return link;
  for (const Word& part : name) {
    if (is_filler(part)) continue;
    if (part.text == word.text) link.features[Link::kSameText] = 1;
    if (part.key == word.key) {
      link.features[Link::kSameKey] = 1;
    } else if (part.text.size() >= 3 && !part.number && word.text.starts_with(part.text)) {
      link.features[Link::kShortened] = 1;
    } else if (resemble(part.key, word.key)) {
      link.features[Link::kResembles] = 1;
    }
  }
  return link;
}

float share_named(const Words& question, const Words& name) {
  float parts = 0;
  float named = 0;
  for (const Word& part : name) {
    if (is_filler(part)) continue;
    ++parts;
    const Words alone{part};
    if (std::ranges::any_of(
            question, [&](const Word& word) { return has_features(match_name(word, alone)); }))
      ++named;
  }
  return parts > 0 ? named / parts : 0;
}

std::vector<Link> links_of(const Question& question) {
  std::vector<Link> links;
  for (int32_t place = 0; place < std::ssize(question.entities); ++place) {
    const Entity& entity = question.entities[place];
    const Span& own = entity.words;
    const Span related = related_words(question, entity);
    const Span before = (own >> 1 | own >> 2) & ~own;
    const Span after = (own << 1) & ~own;
    for (int32_t word = 0; word < std::ssize(question.words); ++word) {
      Link link = own[word] ? own_link(question, word, entity) : Link();
      link.word = word;
      link.entity = place;
      link.features[Link::kRelated] = related[word] ? 1 : 0;
      link.features[Link::kBefore] = before[word] ? 1 : 0;
      link.features[Link::kAfter] = after[word] ? 1 : 0;
      if (has_features(link)) links.push_back(link);
    }
  }
  return links;
}

}  // namespace quadriga::tables
