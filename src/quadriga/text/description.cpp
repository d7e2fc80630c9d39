#include "quadriga/text/description.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/decoder.h"
#include "quadriga/text/post_processor.h"
#include "quadriga/text/pre_tokenizer.h"
#include "quadriga/text/tokenizer_classes.h"

namespace quadriga::tokenization {
namespace {

// One token a line, numbered from 0.
Json read_vocab_txt(const fs::path& path) {
  const std::string content = read_file(path);
  Json vocab = Json::object();
  int32_t id = 0;
  for (std::string_view rest = content; !rest.empty(); ++id) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (well_formed_length(line) != line.size()) {
      throw UserError(cat(path.string(), ":", id + 1, ": not valid UTF-8"),
                      "Correct the file, or restore it from where it came.");
    }
    vocab[std::string(line.substr(0, skip_backward(line, line.size(), is_space)))] = id;
  }
  Json file;
  file["model"]["vocab"] = std::move(vocab);
  return file;
}

// Where a post-processor puts texts and special tokens, whichever those are.
std::vector<Slot> layout(const Spec& spec) {
  PostProcessor processor =
      make_post_processor(spec, [](std::string_view) { return 0; }, INT32_MAX);
  std::vector<Slot> slots = std::move(processor.single);
  slots.insert(slots.end(), processor.pair.begin(), processor.pair.end());
  for (Slot& slot : slots) std::ranges::fill(slot.ids, 0);
  return slots;
}

// The names of the file's sections that differ from the class's. They are read in full even so: a
// component that we lack is refused wherever it stands.
std::vector<std::string> overridden(const Spec& file, Json& sections) {
  if (const auto stage = file.find("normalizer")) make_normalizer(*stage);
  if (const auto stage = file.find("pre_tokenizer")) make_pre_tokenizer(*stage);
  if (const auto stage = file.find("decoder")) make_decoder(*stage);
  std::vector<std::string> names;
  for (const char* name : {"normalizer", "pre_tokenizer", "model", "decoder"}) {
    const std::optional<Spec> written = file.find(name);
    if (written && written->contradicts(sections[name])) names.emplace_back(name);
  }
  const std::optional<Spec> written = file.find("post_processor");
  if (written && layout(*written) != layout({file.place(), sections["post_processor"]})) {
    names.emplace_back("post_processor");
  }
  return names;
}

// The sections that the class builds, with the file's vocabulary moved into them.
Spec rebuild(const std::string& class_name, Json sections, const Spec& file) {
  const char* remedy =
      "To run the file as written, set \"tokenizer_class\" to \"PreTrainedTokenizerFast\" in "
      "tokenizer_config.json.";
  const std::string type = subword_model_type(file.at("model"));
  const auto expected = sections["model"]["type"].get<std::string>();
  if (type != expected) {
    throw UserError(cat(file.place(), ": the model is ", quote(type), ", but ", class_name,
                        " expects ", quote(expected)),
                    remedy);
  }
  if (const std::vector<std::string> changed = overridden(file, sections); !changed.empty()) {
    log::warning(cat(file.place(), ": ", class_name, " overrides its ", join(changed),
                     ", here as in AutoTokenizer. ", remedy));
  }
  for (const char* key : {"vocab", "merges"}) sections["model"][key] = file.at("model").take(key);
  return {file.place(), std::move(sections)};
}

}  // namespace

Description describe(const fs::path& folder) {
  const TokenizerConfig config(folder);
  const bool has_json = fs::exists(folder / "tokenizer.json");
  const fs::path path = folder / (has_json ? "tokenizer.json" : "vocab.txt");
  std::string class_name = config.class_name();
  if (class_name == "DistilBertTokenizer" || (class_name.empty() && !has_json)) {
    class_name = "BertTokenizer";
  }
  if (!has_json && (!fs::exists(path) || class_name != "BertTokenizer")) {
    throw UserError(
        cat(folder.string(), ": found no tokenizer.json, and ",
            fs::exists(path) ? cat("vocab.txt is not enough for a ", class_name) : "no vocab.txt"),
        "Write one with AutoTokenizer.from_pretrained(model).save_pretrained(folder), or name a "
        "folder that has one.");
  }

  const Spec file(path.string(), has_json ? read_json_object(path) : read_vocab_txt(path));
  // Tasks cut long texts into windows, and nothing is padded.
  file.skip({"truncation", "padding"});
  file.skip({"version", "added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor",
             "decoder"});
  file.finish();

  std::optional<TokenizerClass> known = find_class(class_name, config, file);
  const TokenRoles defaults = known ? known->default_tokens : TokenRoles();
  const Spec stages = known ? rebuild(class_name, std::move(known->sections), file) : file;
  return {
      .class_name = known ? class_name : "PreTrainedTokenizerFast",
      .model = stages.at("model"),
      .normalizer = stages.find("normalizer"),
      .pre_tokenizer = stages.find("pre_tokenizer"),
      .post_processor = stages.find("post_processor"),
      .decoder = stages.find("decoder"),
      .added_tokens = config.added_tokens(file.find("added_tokens"), known.has_value(), defaults),
      .unknown_token = config.token("unk_token", defaults)};
}

}  // namespace quadriga::tokenization
