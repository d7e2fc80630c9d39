#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/tasks/language/builders.h"
#include "quadriga/tasks/language/encoders.h"

namespace quadriga::language {
namespace {

const std::string kTranslation = "translation";
const std::string kSummarization = "summarization";
constexpr int64_t kUsualLength = 1024;

struct Seq2SeqOptions {
  std::string source_lang, target_lang, source_prefix, forced_bos_token, summary_column;
  std::optional<int64_t> max_source_length, max_target_length, val_max_target_length;

  const OptionSet* declared = nullptr;  // which knows an empty prefix from none

  void declare(OptionSet& options) {
    declared = &options;
    options.add("source_lang", &source_lang, "A language's code, such as en or en_XX.")
        .alias("src_lang");
    options.add("target_lang", &target_lang, "The same, for the output.").alias("tgt_lang");
    options.add("source_prefix", &source_prefix, "Text to put before each source, as T5 expects.");
    options.add("forced_bos_token", &forced_bos_token,
                "The token that each output starts with. Default: the target's language, if the "
                "model needs that.");
    options.add("summary_column", &summary_column, "The key or column of the target text.");
    options
        .add("max_source_length", &max_source_length,
             "Longer sources are cut, and counted. Default: 1,024 tokens, or the model's most.")
        .at_least(1);
    options
        .add("max_target_length", &max_target_length,
             "The same, for targets in the loss. References are always whole.")
        .at_least(1);
    options
        .add("val_max_target_length", &val_max_target_length,
             "As --generation_max_length, which wins over it.")
        .at_least(2);
  }
};

class Seq2SeqSetup {
 public:
  Seq2SeqSetup(const TaskInputs& inputs, const Seq2SeqOptions& options,
               const GenerationOptions& generation, const std::string& task)
      : inputs_(inputs),
        options_(options),
        generation_(with_length(generation, options.val_max_target_length)),
        setup_(inputs, generation_),
        model_(setup_.pretrained()),
        task_(task.empty() ? infer_task() : task),
        trained_(trained_languages()),
        languages_(Languages::choose(model_.tokenizer(), {options.source_lang, options.target_lang},
                                     trained_, task_ == kTranslation)),
        same_job_(remembered("task") == task_ && !languages_.depart_from(trained_)),
        prefix_(choose_prefix()) {}

  Job job() && {
    const Frames frames =
        Frames::of(model_, languages_, setup_.end_token(), setup_.token("decoder_start_token_id"));
    export_languages(frames);
    const Architecture& model = model_.architecture();
    const auto source_length =
        options_.max_source_length ? options_.max_source_length : inputs_.data.max_seq_length;
    PairEncoder encoder{
        setup_.maker(true), frames, prefix_,
        length("max_source_length", source_length, model.first(), frames.source),
        length("max_target_length", options_.max_target_length, model.last(), frames.target)};
    if (prefix_.empty() && model.class_stem == "T5") {
      log::info("There is no --source_prefix. T5 was trained with such as \"summarize: \"");
    }
    for (RowFile& file : setup_.files()) {
      choose_columns(file);
      encoder.generates = setup_.generates(file.stage(), true);
      file.add_to(setup_.job(), encoder);
    }
    remembered_.update({{"task", task_},
                        {"source_lang", languages_.source},
                        {"target_lang", languages_.target},
                        {"source_prefix", prefix_},
                        {"max_source_length", encoder.longest_source},
                        {"max_target_length", encoder.longest_target}});
    const bool translates = task_ == kTranslation;
    const TextMetrics metrics{translates, !translates, false, languages_.target,
                              setup_.generates(Stage::kValidation, true)};
    return std::move(setup_).finish("SEQ_2_SEQ_LM", remembered_, metrics);
  }

 private:
  static GenerationOptions with_length(GenerationOptions options, std::optional<int64_t> length) {
    if (!options.generation_max_length) options.generation_max_length = length;
    return options;
  }

  std::string remembered(const std::string& key) const {
    return model_.remembered<std::string>(key, "");
  }

  Languages trained_languages() const {
    if (remembered("task") != task_) return {};
    return {remembered("source_lang"), remembered("target_lang")};
  }

  std::string choose_prefix() const {
    std::string trained = remembered("source_prefix");
    if (options_.declared->given("source_prefix") || trained.empty()) return options_.source_prefix;
    if (!same_job_) {
      throw UserError(cat("this model was trained for another task or language, with the prefix ",
                          quote(trained)),
                      "Give the --source_prefix for this one. It may be empty.");
    }
    log::info(
        cat("Each source follows the prefix that the model was trained with, ", quote(trained)));
    return trained;
  }

  std::string infer_task() const {
    const std::string prefix = lower_case(options_.source_prefix);
    const bool changes_language = options_.source_lang != options_.target_lang;
    if (prefix.starts_with("summari")) return kSummarization;
    if (prefix.starts_with("translate")) return kTranslation;
    if (changes_language && !options_.source_lang.empty() && !options_.target_lang.empty())
      return kTranslation;
    if (remembered("task") == kTranslation || remembered("task") == kSummarization)
      return remembered("task");
    if (!options_.summary_column.empty()) return kSummarization;
    if (changes_language) return kTranslation;
    const std::string& family = model_.architecture().class_stem;
    if (family == "Marian" || family == "M2M100") return kTranslation;
    const Json uses = model_.config().section("task_specific_params").json();
    if (family == "Bart" && uses.contains(kSummarization)) return kSummarization;
    throw UserError(cat(inputs_.model.model_name_or_path, " can translate or summarise"),
                    "Give --task translation or --task summarization.");
  }

  int64_t length(const std::string& option, std::optional<int64_t> given, const StackSpec& stack,
                 const Tokenizer::Frame& frame) const {
    const int64_t most = stack.positions.longest;
    const int64_t least = std::ssize(frame.before) + std::ssize(frame.after) + 1;
    const int64_t chosen = given.value_or(model_.remembered(option, std::min(most, kUsualLength)));
    if (chosen >= least && chosen <= most) return chosen;
    throw UserError(cat("--", option, " is ", chosen, ", and this model takes from ", least, " to ",
                        most, " tokens"),
                    "Choose a length in that range.");
  }

  void export_languages(const Frames& frames) {
    Json& settings = setup_.stored_settings();
    settings["decoder_start_token_id"] = frames.start;
    if (!model_.tokenizer().languages().empty()) {
      settings["forced_bos_token_id"] = frames.forced_first ? Json(*frames.forced_first) : Json();
      model_.set_tokenizer_setting("src_lang", languages_.source);
      model_.set_tokenizer_setting("tgt_lang", languages_.target);
      if (inputs_.files.train && model_.weights().writes_adapter(true)) {
        log::warning(
            "peft takes the language to write from the base. After loading this adapter "
            "there, set model.generation_config = GenerationConfig.from_pretrained(folder)");
      }
      setup_.job().facts = {{"source_lang", languages_.source},
                            {"target_lang", languages_.target},
                            {"assumed_options", languages_.assumed}};
    }
    if (options_.forced_bos_token.empty()) return;
    const Tokenizer& tokenizer = model_.tokenizer();
    const std::string& token = options_.forced_bos_token;
    std::optional<int32_t> id = tokenizer.languages().empty()
                                    ? tokenizer.token_id(token)
                                    : tokenizer.language_id(tokenizer.resolve_language(token));
    if (!id ||
        (!tokenizer.languages().empty() && *id != tokenizer.language_id(languages_.target))) {
      throw UserError(cat("--forced_bos_token ", quote(token),
                          id ? " is not the target's language" : " is not a token of this model"),
                      "Leave it out: --target_lang is enough.");
    }
    if (tokenizer.languages().empty()) settings["forced_bos_token_id"] = *id;
  }

  void choose_columns(RowFile& file) {
    const fs::path& path = file.input().path();
    const bool needs_target = file.stage() != Stage::kTest;
    if (file.format() == "text") {
      const fs::path target = fs::path(path).replace_extension(".target");
      const bool is_pair = path.extension() == ".source" && (needs_target || fs::exists(target));
      if (is_pair || !needs_target)
        return file.read_parallel(is_pair ? std::optional(target) : std::nullopt);
      throw UserError(cat(path.string(), " is plain text, which has no targets"),
                      "Name the two files X.source and X.target, or use JSON Lines, CSV or TSV.");
    }
    const DataOptions& data = inputs_.data;
    const std::string& named =
        options_.summary_column.empty() ? data.label_column_name : options_.summary_column;
    const auto trained = [&](const std::string& key) {
      return remembered_.value(key, same_job_ ? remembered(key) : "");
    };
    Field source =
        column_field("text_column_name", data.text_column_name, trained("text_column_name"),
                     {"source", "src", "input", "text", "document", "article", "dialogue"});
    Field target = column_field("summary_column", named, trained("summary_column"),
                                {"target", "tgt", "output", "summary", "highlights", "abstract"});
    if (task_ == kTranslation && (source.given.empty() || target.given.empty())) {
      const auto columns =
          translation_columns(file.columns(), languages_, model_.tokenizer(), path);
      if (!columns.first.empty()) source.usual = {columns.first};
      if (!columns.second.empty()) target.usual = {columns.second};
    }
    target.required = needs_target;
    const std::vector<std::string> chosen = file.read_fields({source, target});
    if (file.stage() != Stage::kTrain) return;
    remembered_ = {{"text_column_name", chosen[0]}, {"summary_column", chosen[1]}};
  }

  const TaskInputs& inputs_;
  const Seq2SeqOptions& options_;
  GenerationOptions generation_;
  Setup setup_;
  Pretrained& model_;
  std::string task_;
  Languages trained_, languages_;
  bool same_job_;  // as the model was trained for, so that its prefix and columns apply
  std::string prefix_;
  Json remembered_ = Json::object();
};

class Seq2SeqBuilder final : public TaskBuilder {
 public:
  explicit Seq2SeqBuilder(const GenerationOptions& generation) : generation_(generation) {}

  std::vector<std::string> names() const override { return {kTranslation, kSummarization}; }
  void declare(OptionSet& options) override { options_.declare(options); }
  std::vector<std::string> options_not_taken() const override {
    return {"labels", "validation_split_percentage"};
  }
  bool generates() const override { return true; }
  bool takes(const Architecture& model) const override { return model.encoder && model.decoder; }
  std::string models_taken() const override {
    return "an encoder and a decoder, such as T5 or BART";
  }
  std::string model_class(const Architecture& model) const override { return model.language_class; }
  std::vector<std::string> extra_files() const override { return {kGenerationFile}; }
  Job build(const TaskInputs& inputs, const std::string& name) const override {
    return Seq2SeqSetup(inputs, options_, generation_, name).job();
  }

 private:
  const GenerationOptions& generation_;
  Seq2SeqOptions options_;
};

}  // namespace

std::unique_ptr<TaskBuilder> make_seq2seq_builder(const GenerationOptions& generation) {
  return std::make_unique<Seq2SeqBuilder>(generation);
}

}  // namespace quadriga::language
