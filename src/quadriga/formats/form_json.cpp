#include "quadriga/formats/form_json.h"

#include <map>
#include <sstream>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

constexpr const char* kRemedy = "Correct the page: docs/forms.md has the format.";

std::string trimmed(const std::string& text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t begin = text.find_first_not_of(kSpace);
  if (begin == std::string::npos) return {};
  return text.substr(begin, text.find_last_not_of(kSpace) + 1 - begin);
}

// Null if it is absent.
const Json& member(const Json& object, const char* key) {
  static const Json kAbsent;
  const auto found = object.find(key);
  return found == object.end() ? kAbsent : *found;
}

class PageParser {
 public:
  explicit PageParser(std::string origin) : place_(origin) { page_.origin = std::move(origin); }

  StatedPage parse(const Json& object) {
    const Json& entities = entities_in(object);
    check_limit(entities.size(), kMostPageEntities, "entities");
    page_.name = text_in(object, "id");
    read_image(member(object, "img"));
    for (const Json& entity : entities) read_entity(entity);
    for (size_t i = 0; i < entities.size(); ++i) {
      place_ = place_of(page_.entities[i]);
      if (page_.has_labels && page_.entities[i].label.empty()) {
        throw UserError(cat(place_, ": it has no label, and others on the page have"),
                        "Give it one. \"other\" marks text that is no entity.");
      }
      read_links(member(entities[i], "linking"));
    }
    std::ranges::sort(page_.links);
    page_.links.erase(std::ranges::unique(page_.links).begin(), page_.links.end());
    stated_.page = std::move(page_);
    return std::move(stated_);
  }

 private:
  [[noreturn]] void refuse(const std::string& expected, const Json& found) const {
    throw UserError(cat(place_, ": expected ", expected, ", found ",
                        found.is_null() ? "none" : quote(found.dump())),
                    kRemedy);
  }

  void check_limit(size_t count, size_t most, const char* things) const {
    if (count <= most) return;
    throw UserError(cat(page_.origin, ": the page has more ", things, " than the limit of ", most),
                    "Split it into several pages.");
  }

  std::string place_of(const FormEntity& entity) const {
    return cat(page_.origin, ", entity ", entity.id.dump());
  }

  const Json& entities_in(const Json& object) const {
    for (const char* key : {"form", "document", "entities"}) {
      if (member(object, key).is_array()) return object.at(key);
    }
    refuse(R"(a page, with a list of entities under "form" or "document")", object);
  }

  std::string text_of(const Json& value, const char* key) const {
    if (value.is_structured()) refuse(cat("text as \"", key, "\""), value);
    return value.is_null() ? "" : value.is_string() ? trimmed(value) : value.dump();
  }
  std::string text_in(const Json& object, const char* key) const {
    return text_of(member(object, key), key);
  }

  Box box_in(const Json& object) const {
    const Json& box = member(object, "box");
    if (!box.is_array() || box.size() != 4 || !std::ranges::all_of(box, &Json::is_number)) {
      refuse(R"(a "box" of four numbers: left, top, right, bottom)", box);
    }
    return {box[0], box[1], box[2], box[3]};
  }

  void read_image(const Json& image) {
    if (image.is_null()) return;
    if (!image.is_object()) refuse(R"(an object with "fname" as "img")", image);
    stated_.image_name = text_in(image, "fname");
    const Json& width = member(image, "width");
    const Json& height = member(image, "height");
    if (width.is_null() && height.is_null()) return;
    if (!width.is_number() || !height.is_number() || width <= 0 || height <= 0) {
      refuse(R"(a positive "width" and "height")", image);
    }
    page_.width = width;
    page_.height = height;
  }

  void read_entity(const Json& object) {
    const size_t index = page_.entities.size();
    FormEntity entity{.id = member(object, "id"), .begin = page_.words.size()};
    if (entity.id.is_null()) entity.id = index;
    place_ = place_of(entity);
    if (!object.is_object()) refuse("an object", object);
    const auto [entry, is_new] = places_.emplace(text_of(entity.id, "id"), index);
    if (!is_new) entry->second = kSeveral;
    entity.label = lower_case(text_in(object, "label"));
    page_.has_labels |= !entity.label.empty();
    entity.text = text_in(object, "text");

    const Json& words = member(object, "words");
    if (!words.is_null() && !words.is_array()) refuse(R"(a list of "words")", words);
    const bool has_box = words.empty() || !member(object, "box").is_null();
    entity.box = box_in(has_box ? object : words.front());
    std::vector<std::string> texts;
    for (const Json& word : words) {
      if (!word.contains("text")) refuse(R"(a word with "text" and "box")", word);
      if (!has_box) entity.box = entity.box.joined(box_in(word));
      if (add_word(text_in(word, "text"), box_in(word))) texts.push_back(page_.words.back().text);
    }
    // Some OCR programs give boxes only to whole lines.
    std::istringstream line(texts.empty() ? entity.text : "");
    for (std::string word; line >> word;) add_word(word, entity.box);
    if (entity.text.empty()) entity.text = join(texts, " ");
    entity.end = page_.words.size();
    page_.entities.push_back(std::move(entity));
  }

  bool add_word(std::string text, const Box& box) {
    if (text.empty()) {
      ++stated_.blank_words;
      return false;
    }
    page_.words.push_back({std::move(text), box});
    check_limit(page_.words.size(), kMostPageWords, "words");
    return true;
  }

  void read_links(const Json& links) {
    if (links.is_null()) return;
    page_.has_links = true;
    for (const Json& link : links) {
      if (!links.is_array() || !link.is_array() || link.size() != 2) {
        refuse(R"(pairs of ids as "linking", such as [[0, 1]])", links);
      }
      page_.links.push_back({entity_with(link[0]), entity_with(link[1])});
    }
  }

  size_t entity_with(const Json& id) const {
    const auto found = places_.find(text_of(id, "id"));
    if (found != places_.end() && found->second != kSeveral) return found->second;
    throw UserError(cat(place_, ": a link names the id ", id.dump(), ", which ",
                        found == places_.end() ? "no entity has" : "several entities have"),
                    "Correct the link or the ids.");
  }

  static constexpr size_t kSeveral = SIZE_MAX;

  std::string place_;
  FormPage page_;
  StatedPage stated_;
  std::map<std::string, size_t> places_;  // of the entities, by id
};

}  // namespace

StatedPage parse_page(const Json& object, std::string origin) {
  return PageParser(std::move(origin)).parse(object);
}

}  // namespace quadriga
