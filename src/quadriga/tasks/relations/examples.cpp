#include "quadriga/tasks/relations/examples.h"

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/tasks/relations/geometry.h"
#include "quadriga/tasks/tagging/examples.h"

namespace quadriga::relations {
namespace {

void add_pairs(LinkedPage& linked, const LinkTypes& types) {
  const FormPage& page = *linked.page;
  const auto may_join = [&](size_t head, size_t tail) {
    return head != tail && types.joins(page.entities[head].label, page.entities[tail].label);
  };
  std::set<FormLink> gold;
  for (const auto& [head, tail] : page.links) {
    if (may_join(head, tail)) {
      gold.insert({head, tail});
    } else if (may_join(tail, head)) {
      gold.insert({tail, head});
      ++linked.turned_links;
    } else {
      ++linked.other_links;
    }
  }
  const auto count = static_cast<int32_t>(linked.candidates.size());
  for (Pair pair{}; pair.head < count; ++pair.head) {
    for (pair.tail = 0; pair.tail < count; ++pair.tail) {
      const FormLink link = linked.link(pair);
      if (!may_join(link.head, link.tail)) continue;
      linked.pairs.emplace_back(pair).is_linked = gold.contains(link);
    }
    if (linked.pairs.size() <= PageEncoder::kMostPairs) continue;
    throw UserError(cat(page.origin, ": the page has more pairs of entities than the limit of ",
                        PageEncoder::kMostPairs),
                    "Split it into several pages.");
  }
}

}  // namespace

LinkTypes::LinkTypes(const std::vector<std::string>& names) {
  std::set<std::string> labels;
  for (const std::string& given : names) {
    const std::string name = lower_case(given);
    const size_t colon = name.find(':');
    if (std::ranges::count(name, ':') != 1 || colon == 0 || name.ends_with(':')) {
      throw UserError(
          cat("--link_types: expected two labels with a colon between, found ", quote(given)),
          "Write, for example: --link_types question:answer,header:question");
    }
    const auto& [head, tail] = *types_.emplace(name.substr(0, colon), name.substr(colon + 1)).first;
    labels.insert({head, tail});
  }
  labels_.assign_range(labels);
}

std::vector<std::string> LinkTypes::names() const {
  std::vector<std::string> all;
  all.reserve(types_.size());
  for (const auto& [head, tail] : types_) all.push_back(cat(head, ":", tail));
  return all;
}

LinkedPage PageEncoder::encode(std::shared_ptr<const FormPage> page) const {
  LinkedPage linked{page};
  std::vector<FormWord> words;
  std::vector<size_t> first_words;
  for (size_t index = 0; index < page->entities.size(); ++index) {
    const FormEntity& entity = page->entities[index];
    const auto label = std::ranges::find(types.labels(), entity.label);
    if (label != types.labels().end()) {
      linked.candidates.push_back({index, label - types.labels().begin()});
      first_words.push_back(words.size());
      // A field that was left blank has links too. It is read as the unknown token.
      if (entity.begin == entity.end) words.push_back({"", entity.box});
    }
    words.append_range(page->words_of(entity));
  }
  add_pairs(linked, types);
  rank_by_nearness(linked);

  Sentence sentence{.page = page};
  for (const FormWord& word : words) sentence.words.push_back(word.text);
  tagging::Tokens tokens = tagging::tokenise(tokenizer, sentence, page->origin);
  tokens.firsts.pop_back();
  linked.windows = tagging::cut_windows(tokens.ids, tokens.firsts, windowing);
  linked.view = forms::view_of(*page, words, tokens.firsts, linked.windows, windowing, model);
  for (const size_t word : first_words) linked.rows.push_back(linked.windows.word_rows[word]);
  return linked;
}

}  // namespace quadriga::relations
