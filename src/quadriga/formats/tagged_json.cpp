#include <set>
#include <utility>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/formats/tagged_readers.h"
#include "quadriga/formats/words.h"

namespace quadriga {
namespace {

std::string text_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

// The key that holds the words, or the tags. Once found, it is the same for every record.
struct Field {
  const char* holds;
  const char* flag;
  std::vector<size_t> (*usual)(const std::vector<std::string>&);
  std::string key;
};

class RecordParser final : public SentenceParser {
 public:
  RecordParser(const Input& input, const TaggedFormat& format)
      : records_(input),
        path_(input.path()),
        tags_required_(format.tags_required),
        words_{"words", "--text_column_name", usual_word_fields, format.text_column},
        tags_{"tags", "--label_column_name", usual_tag_fields, format.label_column} {}

  std::optional<Sentence> next() override {
    while (const auto record = records_.next()) {
      Sentence sentence = parse(*record, records_.line());
      if (!sentence.words.empty() || !tags_required_) return sentence;
      ++skipped["empty record"];
    }
    return std::nullopt;
  }

  Sentence parse(const Json& record, int64_t line) {
    line_ = line;
    Sentence sentence{.line = line};
    if (record.empty()) return sentence;
    keys_.clear();
    for (const auto& item : record.items()) keys_.push_back(item.key());
    all_keys_.insert(keys_.begin(), keys_.end());

    const Json& words = *find(record, words_, true);
    if (words.is_string() && !tags_required_) {
      sentence.words = split_words(words.get_ref<const std::string&>());
      return sentence;  // any tags are for some other division into words
    }
    sentence.words = strings(words, words_);
    const Json* tags = find(record, tags_, tags_required_ && !words.empty());
    // An unlabelled record may have null, an empty list or another task's label in their place.
    if (tags == nullptr || (!tags_required_ && (!tags->is_array() || tags->empty())))
      return sentence;
    if (words_.key == tags_.key) {
      refuse(cat("the words and the tags cannot both be ", quote(tags_.key)),
             "Give --text_column_name and --label_column_name different keys.");
    }

    sentence.tags = strings(*tags, tags_);
    has_tags_ = true;
    if (sentence.tags.size() != sentence.words.size()) {
      refuse(
          cat("expected a tag for each word, found ", counted(std::ssize(sentence.words), "word"),
              " and ", counted(std::ssize(sentence.tags), "tag")),
          "Correct the record, or remove it.");
    }
    for (std::string& tag : sentence.tags) {
      tag = std::string(trim(tag));
      if (tag.empty())
        refuse(cat("a tag in ", quote(tags_.key), " is empty"), "Write O for no label.");
    }
    return sentence;
  }

  std::string source() const override {
    std::vector<std::string> unused;
    for (const std::string& key : all_keys_) {
      if (key != words_.key && !(has_tags_ && key == tags_.key)) unused.push_back(quote(key));
    }
    return cat("words from ", quote(words_.key), ", ",
               has_tags_ ? "tags from " + quote(tags_.key) : "no tags",
               unused.empty() ? "" : "; not used: " + join_some(unused));
  }

 private:
  [[noreturn]] void refuse(const std::string& cause, const std::string& remedy) const {
    throw UserError(cat(locate(path_, line_), ": ", cause), remedy);
  }

  // Null only if not `required`.
  const Json* find(const Json& record, Field& field, bool required) const {
    std::vector<size_t> found;
    if (field.key.empty()) {
      found = field.usual(keys_);
    } else if (const auto position = find_name(keys_, field.key)) {
      found = {*position};
    }
    if (found.size() == 1) {
      field.key = keys_[found[0]];
      return &record.at(field.key);
    }
    if (!required) return nullptr;
    std::vector<std::string> quoted;
    quoted.reserve(keys_.size());
    for (const std::string& key : keys_) quoted.push_back(quote(key));
    refuse(cat(field.key.empty() ? cat("cannot tell which key has the ", field.holds)
                                 : cat("expected the ", field.holds, " under ", quote(field.key)),
               "; the record has ", join_some(quoted)),
           cat(field.key.empty() ? "Name" : "Add the key, or name", " the key of the ", field.holds,
               " with ", field.flag, "."));
  }

  std::vector<std::string> strings(const Json& list, const Field& field) const {
    if (!list.is_array()) refuse_value(field, " is ", list);
    std::vector<std::string> items;
    items.reserve(list.size());
    for (const Json& item : list) {
      // Any other number has lost its spelling.
      if (!item.is_string() && !item.is_number_integer()) refuse_value(field, " holds ", item);
      items.push_back(text_of(item));
    }
    return items;
  }

  [[noreturn]] void refuse_value(const Field& field, const char* verb, const Json& value) const {
    const std::string found =
        value.is_null() ? "null" : cat("the ", value.type_name(), " ", quote(text_of(value)));
    refuse(cat("expected a list of ", field.holds, ", but ", quote(field.key), verb, found),
           cat("Write a list with one string a word, or name another key with ", field.flag, "."));
  }

  JsonReader records_;
  std::filesystem::path path_;
  bool tags_required_;
  Field words_;
  Field tags_;
  bool has_tags_ = false;
  std::set<std::string> all_keys_;
  int64_t line_ = 0;
  std::vector<std::string> keys_;  // of the current record
};

}  // namespace

std::unique_ptr<SentenceParser> parse_tagged_json(const Input& input, const TaggedFormat& format) {
  return std::make_unique<RecordParser>(input, format);
}

}  // namespace quadriga
