#include "quadriga/text/post_processor.h"

#include <algorithm>
#include <utility>

#include "quadriga/base/strings.h"
#include "quadriga/text/byte_level.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/utf8.h"

namespace quadriga::tokenization {
namespace {

class Reader {
 public:
  Reader(const FindToken& find, int64_t vocab_size) : find_(find), vocab_size_(vocab_size) {}

  PostProcessor take() && { return std::move(result_); }

  void read(const Spec& spec) {
    const std::string_view type = spec.at("type").text();
    if (type == "Sequence") {
      for (const Spec& item : spec.at("processors").items()) read(item);
    } else if (type == "ByteLevel") {
      spec.skip({"use_regex"});  // only the pre-tokeniser's counts
      read_trimmer(spec);
    } else if (type == "TemplateProcessing") {
      set_templates(spec, read_template(spec, "single", 1), read_template(spec, "pair", 2));
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      const Slot cls{.ids = {read_id(spec.at("cls").at(1))}};
      const Slot sep{.ids = {read_id(spec.at("sep").at(1))}};
      const Slot first{.text = 0};
      if (type == "BertProcessing") {
        set_templates(spec, {cls, first, sep},
                      {cls, first, sep, {.text = 1, .type_id = 1}, {.ids = sep.ids, .type_id = 1}});
      } else {
        set_templates(spec, {cls, first, sep}, {cls, first, sep, sep, {.text = 1}, sep});
        read_trimmer(spec);
      }
    } else {
      spec.refuse(cat("the type ", quote(type)));
    }
    spec.finish();
  }

 private:
  void set_templates(const Spec& spec, std::vector<Slot> single, std::vector<Slot> pair) {
    if (std::exchange(has_templates_, true)) spec.refuse("a second template");
    result_.single = std::move(single);
    result_.pair = std::move(pair);
  }

  void read_trimmer(const Spec& spec) {
    const bool prefixed = spec.flag("add_prefix_space", true);
    if (spec.flag("trim_offsets", true)) result_.trimmers.push_back({prefixed});
  }

  int32_t read_id(const Spec& spec) const {
    if (spec.id() >= vocab_size_) {
      spec.fail(cat("expected an id below ", vocab_size_, ", found ", spec.id()));
    }
    return spec.id();
  }

  std::vector<int32_t> read_ids(const Spec& name, const std::optional<Spec>& listed) const {
    std::vector<int32_t> ids;
    if (const auto entry = listed ? listed->find(name.text()) : std::nullopt) {
      for (const Spec& id : entry->at("ids").items()) ids.push_back(read_id(id));
    } else if (const auto id = find_(name.text())) {
      ids.push_back(*id);
    } else {
      name.fail(cat("the token ", quote(name.text()), " is not in the vocabulary"));
    }
    return ids;
  }

  std::vector<Slot> read_template(const Spec& spec, std::string_view key, int text_count) const {
    const std::optional<Spec> listed = spec.find("special_tokens");
    std::vector<Slot> slots;
    std::string texts;
    for (const Spec& item : spec.at(key).items()) {
      const std::optional<Spec> text = item.find("Sequence");
      const Spec place = text ? *text : item.at("SpecialToken");
      Slot& slot = slots.emplace_back(Slot{.type_id = place.at("type_id").id()});
      if (text) {
        texts += place.at("id").character();
        slot.text = texts.back() == 'A' ? 0 : 1;
      } else {
        slot.ids = read_ids(place.at("id"), listed);
      }
    }
    std::ranges::sort(texts);
    if (texts != std::string_view("AB").substr(0, text_count)) {
      spec.at(key).refuse("a template that does not hold each text once");
    }
    return slots;
  }

  const FindToken& find_;
  int64_t vocab_size_;
  PostProcessor result_;
  bool has_templates_ = false;
};

}  // namespace

PostProcessor make_post_processor(const Spec& spec, const FindToken& find, int64_t vocab_size) {
  Reader reader(find, vocab_size);
  reader.read(spec);
  return std::move(reader).take();
}

void OffsetTrimmer::trim(std::string_view token, bool is_first, std::string_view input,
                         ByteRange& range) const {
  const auto is_blank = [](char32_t code) { return code == kSpaceSymbol || is_space(code); };
  const auto count = [](std::string_view text) {
    return std::ranges::count_if(text, starts_character);
  };
  auto leading = count(token.substr(0, skip_forward(token, 0, is_blank)));
  auto trailing = count(token.substr(skip_backward(token, token.size(), is_blank)));
  if (prefixed && leading == 1 && (is_first || range.begin == 0)) leading = 0;

  for (; leading > 0 && range.begin < range.end; --leading) range.begin = after(input, range.begin);
  for (; trailing > 0 && range.begin < range.end; --trailing) range.end = before(input, range.end);
}

}  // namespace quadriga::tokenization
