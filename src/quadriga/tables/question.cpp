#include "quadriga/tables/question.h"

#include <algorithm>
#include <bit>

#include "quadriga/tables/column_marks.h"
#include "quadriga/tables/linking.h"
#include "quadriga/tables/mentions.h"

namespace quadriga::tables {
namespace {

constexpr std::string_view kOperators =
    "*est most least first last next after before previous above below difference average same not "
    "or than over under besides other combined";
constexpr std::string_view kUpward =
    "most more highest higher largest larger biggest bigger longest longer tallest taller greatest "
    "greater maximum heaviest latest later newest recent over above after since exceed exceeded";
constexpr std::string_view kDownward =
    "least less fewest fewer lowest lower smallest smaller shortest shorter minimum lightest "
    "earliest earlier under below before prior until";
// They stand between "which" and its noun, or say nothing of the table.
constexpr std::string_view kGeneral =
    "name number total amount only tell list listed chart table one";

bool is_listed(std::string_view list, const Word& word) {
  const bool is_superlative = word.text.size() > 5 && word.text.ends_with("est") &&
                              place_in("forest contest interest harvest", word.text) == 0;
  return place_in(list, word.text) > 0 || (is_superlative && list.contains("*est"));
}

Span words_listed(std::string_view list, const Words& words) {
  Span span;
  for (size_t i = 0; i < words.size(); ++i) span[i] = is_listed(list, words[i]);
  return span;
}

// The first run of words after the question word that may be nouns.
Span words_asked_for(const Words& words, const Span& passed_over) {
  size_t i = first_of(words_listed("which what whose many much", words));
  if (i >= words.size()) i = 0;
  if (words_listed("who when where", words)[0]) return {};
  const auto is_noun = [&](size_t at) { return !passed_over[at] && !is_filler(words[at]); };
  while (i < words.size() && !is_noun(i)) ++i;
  const size_t first = i;
  while (i < words.size() && i < first + 2 && is_noun(i)) ++i;
  return span_of(first, i);
}

Entity column_entity(const Question& question, int place) {
  const Table& table = *question.table;
  const View& view = table.views[place];
  const Words& name = table.columns[view.column].words;
  Entity entity{view.is_text()                   ? Type::kTextColumn
                : view.kind == View::Kind::kDate ? Type::kDateColumn
                                                 : Type::kNumberColumn,
                place};
  entity.text = name_of(view, table);
  entity.marks = marks_of(view, table);
  const std::string_view part = view.kind == View::Kind::kYear    ? "year years"
                                : view.kind == View::Kind::kMonth ? "month months"
                                                                  : "";
  entity.words = words_listed(part, question.words);
  entity.marks.set(Mark::kNamed, entity.words.any());
  for (size_t i = 0; i < question.words.size(); ++i) {
    if (match_name(question.words[i], name).features != Link().features) entity.words.set(i);
  }
  entity.marks.set(Mark::kNamed, share_named(question.words, name) == 1);
  entity.marks.set(Mark::kPartlyNamed, entity.words.any() && !entity.marks.has(Mark::kNamed));
  entity.marks.set(Mark::kAskedFor, (entity.words & question.asked).any());
  return entity;
}

void add_mention(Question& question, Entity cells) {
  for (int place = 0; place < std::ssize(question.table->views); ++place) {
    if (question.table->views[place].column == cells.view && cells.marks.has(Mark::kClear))
      question.entities[place].marks.set(Mark::kHasMention);
  }
  const Entity& column = question.entities[cells.view];
  for (int bit = 0; bit < static_cast<int>(Mark::kHasMention); ++bit) {
    cells.marks.set(static_cast<Mark>(bit), column.marks.has(static_cast<Mark>(bit)));
  }
  question.entities.push_back(std::move(cells));
}

// Phrases that overlap are one anchor.
void add_anchor(std::vector<Span>& anchors, Span words) {
  const auto overlaps = [&](const Span& other) { return (other & words).any(); };
  for (const Span& other : anchors) {
    if (overlaps(other)) words |= other;
  }
  std::erase_if(anchors, overlaps);
  anchors.push_back(words);
}

}  // namespace

Span span_of(size_t first, size_t end) {
  Span span;
  for (size_t i = first; i < end; ++i) span.set(i);
  return span;
}

size_t first_of(const Span& span) {
  const uint64_t low = (span & Span(UINT64_MAX)).to_ullong();
  return low != 0 ? std::countr_zero(low) : 64 + std::countr_zero((span >> 64).to_ullong());
}

Question::Question(Words its_words, std::shared_ptr<const Table> its_table)
    : words(std::move(its_words)), table(std::move(its_table)) {
  operators = words_listed(kOperators, words);
  const Span general = words_listed(kGeneral, words);
  asked = words_asked_for(words, operators | general);

  Span names;
  for (int view = 0; view < std::ssize(table->views); ++view) {
    const Entity& column = entities.emplace_back(column_entity(*this, view));
    if (column.marks.has(Mark::kNamed)) names |= column.words;
  }
  for (Entity& column : entities) {
    column.marks.set(Mark::kNamedFirst,
                     column.words.any() && first_of(column.words) <= first_of(names & ~general));
  }
  for (Entity& cells : cells_named(words, *table, operators | general | names)) {
    add_mention(*this, std::move(cells));
  }
  entities.append_range(values_named(words, *table));
  links = links_of(*this);

  Span quoted;  // where "last" is part of a title
  for (const Entity& entity : entities) {
    const bool is_clear = entity.marks.has(Mark::kClear);
    if (is_clear && entity.marks.has(Mark::kPhrase)) quoted |= entity.words;
    if (is_clear || (entity.type > Type::kCells && entity.marks.has(Mark::kDigits)))
      add_anchor(anchors, entity.words);
  }
  operators &= ~(quoted | names);
  const Span bounding = words_listed("at", words) << 1 & words_listed("least most", words);
  upward = words_listed(kUpward, words) ^ bounding;  // "at least" points up
  downward = words_listed(kDownward, words) ^ bounding;
  for (int function = 0; function < kFunctions; ++function) {
    const Signature& signature = signature_of(static_cast<Function>(function));
    cues[function] = words_listed(signature.cues, words) & ~quoted;
    if (signature.role != Role::kNarrows) cues[function] &= ~bounding;
  }
}

std::vector<Type> Question::types() const {
  std::vector<Type> all;
  all.reserve(entities.size());
  for (const Entity& entity : entities) all.push_back(entity.type);
  return all;
}

std::string text_of(const Program& program, const Question& question) {
  std::string text = "rows";
  for (const Call& call : calls_of(program, question.types())) {
    text.insert(0, std::string(signature_of(call.function).name) + "(");
    for (const int32_t entity : call.arguments) {
      if (entity != Call::kAbsent) text += ", " + question.entities[entity].text;
    }
    text += ")";
  }
  return text;
}

}  // namespace quadriga::tables
