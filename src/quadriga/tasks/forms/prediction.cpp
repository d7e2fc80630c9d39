#include "quadriga/tasks/forms/prediction.h"

#include <cmath>
#include <format>

#include "quadriga/base/strings.h"
#include "quadriga/metrics/spans.h"
#include "quadriga/tasks/forms/drawing.h"
#include "quadriga/text/utf8.h"

namespace quadriga::forms {
namespace {

Json plain_number(double value) {
  constexpr double kExact = 1e15;
  return value == std::floor(value) && value < kExact ? Json(std::llround(value)) : Json(value);
}

Json box_record(const Box& box) {
  return {plain_number(box.left), plain_number(box.top), plain_number(box.right),
          plain_number(box.bottom)};
}

// Numbered, since pages may share a name, and with nothing of the name that means a path.
std::string drawing_name(const PagePrediction& prediction) {
  constexpr size_t kLongest = 80;
  std::string name = prediction.page.name.substr(0, kLongest);
  std::ranges::replace_if(
      name, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  return std::format("drawings/{:04}-{}.svg", prediction.example_id + 1, name);
}

}  // namespace

Json PagePrediction::record() const {
  Json line{{"id", tokenization::repaired(page.name)},
            {"img", {{"width", plain_number(page.width)}, {"height", plain_number(page.height)}}},
            {"entities", Json::array()},
            {"drawing", drawing_name(*this)}};
  if (!page.image.empty()) line["img"]["fname"] = tokenization::repaired(page.image.string());
  for (const FormEntity& entity : entities) {
    Json words = Json::array();
    for (const FormWord& word : page.words_of(entity)) {
      words.push_back({{"text", word.text}, {"box", box_record(word.box)}});
    }
    line["entities"].push_back({{"id", entity.id},
                                {"label", entity.label},
                                {"text", entity.text},
                                {"box", box_record(entity.box)},
                                {"words", words}});
  }
  return line;
}

Attachment PagePrediction::drawing() const { return {drawing_name(*this), draw(*this)}; }

std::vector<FormEntity> entities_tagged(const FormPage& page,
                                        const std::vector<std::string>& tags) {
  // Words have spaces between them unless their own group's text has none, as in Chinese.
  std::vector<bool> follows_space(page.words.size(), true);
  for (const FormEntity& group : page.entities) {
    size_t at = 0;
    for (size_t word = group.begin; word < group.end; ++word) {
      const size_t found = group.text.find(page.words[word].text, at);
      if (found == std::string::npos) break;
      follows_space[word] = word == group.begin || found > at;
      at = found + page.words[word].text.size();
    }
  }
  std::vector<FormEntity> entities;
  const auto add = [&](size_t begin, size_t end, std::string_view label) {
    if (begin == end) return;
    FormEntity entity{entities.size(), lower_case(label), "", page.words[begin].box, begin, end};
    for (size_t word = begin; word < end; ++word) {
      entity.text += (word > begin && follows_space[word] ? " " : "") + page.words[word].text;
      entity.box = entity.box.joined(page.words[word].box);
    }
    entities.push_back(std::move(entity));
  };
  // What lies between entities is kept, in the groups that it came in.
  size_t done = 0;
  const auto add_others = [&](size_t end) {
    for (const FormEntity& group : page.entities) {
      if (group.end > done && group.begin < end)
        add(std::max(group.begin, done), std::min(group.end, end), "other");
    }
  };
  for (const Span& span : find_spans(tags)) {
    add_others(span.begin);
    add(span.begin, span.end, span.type);
    done = span.end;
  }
  add_others(page.words.size());
  return entities;
}

}  // namespace quadriga::forms
