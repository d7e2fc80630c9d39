#include "quadriga/text/description.h"

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/json.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/text/decoder.h"
#include "quadriga/text/piece_conversion.h"
#include "quadriga/text/post_processor.h"
#include "quadriga/text/pre_tokenizer.h"
#include "quadriga/text/tokenizer_classes.h"
#include "quadriga/text/vocabulary_files.h"

namespace quadriga::tokenization {
namespace {

constexpr const char* kGenericClass = "PreTrainedTokenizerFast";

// Where a post-processor puts texts and special tokens, whichever those are.
std::vector<Slot> layout(const Spec& spec) {
  PostProcessor processor =
      make_post_processor(spec, [](std::string_view) { return 0; }, INT32_MAX);
  std::vector<Slot> slots = std::move(processor.single);
  slots.append_range(processor.pair);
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
  if (written && sections.contains("post_processor") &&
      layout(*written) != layout({file.place(), sections["post_processor"]})) {
    names.emplace_back("post_processor");
  }
  return names;
}

// The sections that the class builds, with the file's vocabulary moved into them.
Spec rebuild(const std::string& class_name, const TokenizerClass& known, const Spec& file) {
  const std::string remedy = cat("To run the file as written, set \"tokenizer_class\" to ",
                                 quote(kGenericClass), " in tokenizer_config.json.");
  Json sections = known.sections;
  const std::string type = subword_model_type(file.at("model"));
  const auto expected = sections["model"]["type"].get<std::string>();
  if (type != expected) {
    throw UserError(cat(file.place(), ": the model is ", quote(type), ", but ", class_name,
                        " expects ", quote(expected)),
                    remedy);
  }
  if (const std::vector<std::string> changed = overridden(file, sections); !changed.empty()) {
    const std::string fact = cat(file.place(), ": ", class_name, " overrides its ", join(changed),
                                 ", here as in AutoTokenizer.");
    if (known.overrides_published_files) {
      log::info(fact);
    } else {
      log::warning(cat(fact, " ", remedy));
    }
  }
  for (const char* key : {"vocab", "merges"}) sections["model"][key] = file.at("model").take(key);
  if (!sections.contains("post_processor"))
    sections["post_processor"] = file.take("post_processor");
  return {file.place(), std::move(sections)};
}

Description describe_stages(const std::string& class_name, const TokenizerConfig& config,
                            const TokenizerClass& known, const Spec& stages,
                            std::vector<AddedToken> added_tokens) {
  const Spec& settings = config.settings();
  // `transformers` holds that the clean-up would corrupt BPE's output.
  const bool may_clean_up =
      known.pieces || subword_model_type(stages.at("model")) != "BPE" ||
      settings.flag("clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output",
                    false);
  const TokenRoles& roles = known.tokens.roles;
  LanguageSettings languages = known.languages;
  languages.adopt(added_tokens);
  return {.class_name = class_name,
          .model = stages.at("model"),
          .pieces = known.pieces,
          .normalizer = stages.find("normalizer"),
          .pre_tokenizer = stages.find("pre_tokenizer"),
          .post_processor = stages.find("post_processor"),
          .decoder = stages.find("decoder"),
          .added_tokens = std::move(added_tokens),
          .unknown_token = config.token("unk_token", roles),
          .end_token = config.token("eos_token", roles),
          .padding_token = config.token("pad_token", roles),
          .named_tokens = config.named_tokens(roles),
          .languages = std::move(languages),
          .cleans_up_spaces = may_clean_up && settings.flag("clean_up_tokenization_spaces", false)};
}

// Of a file's normalisers, a class keeps the character map alone.
std::string character_map_of(const Spec& file) {
  const std::optional<Spec> normalizer = file.find("normalizer");
  if (!normalizer) return "";
  const std::optional<Spec> list = normalizer->find("normalizers");
  for (const Spec& stage : list ? list->items() : std::vector{*normalizer}) {
    if (const auto map = stage.find("precompiled_charsmap")) return std::string(map->text());
  }
  return "";
}

Description from_tokenizer_json(const fs::path& path, const TokenizerConfig& config,
                                const ClassEntry* entry) {
  const Spec file(path.string(), read_json_object(path));
  // Tasks cut long texts into windows, and nothing is padded.
  file.skip({"truncation", "padding"});
  file.skip({"version", "added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor",
             "decoder"});
  file.finish();

  TokenizerClass known = entry ? entry->make(config, character_map_of(file)) : TokenizerClass();
  if (const std::optional<Spec> padding = file.find("padding"); padding && !entry) {
    known.tokens.roles["pad_token"] = padding->text("pad_token", "");
  }
  const Spec stages = entry ? rebuild(entry->name, known, file) : file;
  return describe_stages(
      entry ? entry->name : kGenericClass, config, known, stages,
      config.added_tokens(file.find("added_tokens"), entry != nullptr, known.tokens));
}

// vocab.json numbers the pieces, and the languages' tokens follow. Added tokens keep their ids.
Json piece_vocabulary(const fs::path& path, const LanguageSettings& languages,
                      const std::vector<AddedToken>& added_tokens) {
  Json vocab = read_json_object(path);
  size_t next = vocab.size();
  for (const std::string& code : languages.codes) vocab[languages.token(code)] = next++;
  for (const AddedToken& token : added_tokens) {
    if (token.stated_id) vocab[token.content] = *token.stated_id;
  }
  return vocab;
}

// `entry` is null for the generic class, which has a SentencePiece model converted as it stands.
Description from_vocabulary(const fs::path& path, const TokenizerConfig& config,
                            const ClassEntry* entry) {
  TokenizerClass known = path.extension() == ".model" ? convert_piece_file(path, config, entry)
                                                      : entry->make(config, "");
  std::vector<AddedToken> added = config.added_tokens(std::nullopt, true, known.tokens);
  Json& model = known.sections["model"];
  std::string place = path.string();
  if (known.pieces) {
    model = piece_vocabulary(path, known.languages, added);
  } else if (path.filename() == "vocab.txt") {
    model["vocab"] = read_vocab_txt(path);
  } else if (path.filename() == "vocab.json") {
    model["vocab"] = read_json_object(path);
    model["merges"] = read_merges_txt(path.parent_path() / "merges.txt");
    place += " and merges.txt";
  } else if (known.marks_text_start) {
    for (AddedToken& token : added) token.normalized = false;
  }
  if (!known.sections.contains("post_processor")) {
    known.sections["post_processor"] = configured_templates(config, known.tokens.roles);
  }
  const Spec stages(place, std::move(known.sections));
  return describe_stages(entry ? entry->name : kGenericClass, config, known, stages,
                         std::move(added));
}

}  // namespace

Description describe(const fs::path& folder) {
  const TokenizerConfig config(folder);
  const auto has = [&](const std::string& name) { return fs::exists(folder / name); };
  std::string name = config.class_name();
  if (name.empty() && !has("tokenizer.json") && has("vocab.txt")) name = "BertTokenizer";
  const ClassEntry* entry = find_class(name);
  if (has("tokenizer.json") && (!entry || entry->reads_tokenizer_json)) {
    return from_tokenizer_json(folder / "tokenizer.json", config, entry);
  }

  const char* remedy =
      "Write one with AutoTokenizer.from_pretrained(model).save_pretrained(folder), or name a "
      "folder that has one.";
  if (!entry) {
    if ((name.empty() || name == "TokenizersBackend") && has("tokenizer.model")) {
      return from_vocabulary(folder / "tokenizer.model", config, nullptr);
    }
    const std::string cause = name.empty() ? "no vocab.txt, tokenizer.model or \"tokenizer_class\" "
                                             "that tells which other files to read"
                              : has("vocab.txt") ? cat("vocab.txt is not enough for a ", name)
                                                 : cat("a ", name, " needs it");
    throw UserError(cat(folder.string(), ": found no tokenizer.json, and ", cause), remedy);
  }
  for (const std::string& file : entry->files) {
    if (has(file)) continue;
    if (entry->reads_tokenizer_json) {
      throw UserError(cat(folder.string(), ": found no tokenizer.json, and no ", file), remedy);
    }
    throw UserError(
        cat(folder.string(), ": found no ", file, "; a ", name, " needs ", join(entry->files)),
        "Copy it from the model's repository.");
  }
  return from_vocabulary(folder / entry->files.front(), config, entry);
}

}  // namespace quadriga::tokenization
