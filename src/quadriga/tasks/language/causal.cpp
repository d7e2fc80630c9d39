#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/tasks/language/builders.h"
#include "quadriga/tasks/language/chat.h"

namespace quadriga::language {
namespace {

const std::string kName = "causal-lm";
constexpr int64_t kUsualBlock = 1024;

struct CausalOptions {
  std::string prompt_column, completion_column, messages_column, chat_template;
  std::optional<int64_t> block_size;

  void declare(OptionSet& options) {
    options.add("prompt_column", &prompt_column, "The key or column of the text that is given.");
    options.add("completion_column", &completion_column,
                "That of the text that follows it directly, and alone is in the loss.");
    options.add("messages_column", &messages_column,
                "The key of a conversation, if it is not messages.");
    options
        .add("chat_template", &chat_template,
             "A Jinja file to use and export in place of the model's chat template.")
        .per_machine();
    options
        .add("block_size", &block_size,
             "The tokens in a block of plain text, or the most in any other row. "
             "Default: 1,024, or the model's most.")
        .at_least(2);
  }
};

class CausalSetup {
 public:
  CausalSetup(const TaskInputs& inputs, const CausalOptions& options,
              const GenerationOptions& generation)
      : inputs_(inputs),
        options_(options),
        setup_(inputs, generation),
        model_(setup_.pretrained()) {}

  Job job() && {
    if (!options_.chat_template.empty()) model_.set_chat_template(options_.chat_template);
    if (std::ranges::any_of(setup_.files(), [&](const RowFile& file) { return has_chats(file); })) {
      chat_ = std::make_shared<ChatTemplate>(inputs_, setup_);
    }
    const Causal causal{setup_.maker(false), model_.tokenizer().frame().before, setup_.end_token(),
                        block_size()};
    bool scores_text = false;
    for (RowFile& file : setup_.files()) {
      const bool generates = setup_.generates(file.stage(), false);
      const bool training = file.stage() == Stage::kTrain;
      if (has_chats(file)) {
        file.add_to(setup_.job(),
                    ChatEncoder{causal, chat_, read_chats(file), training, generates});
      } else if (has_completions(file) || (file.stage() == Stage::kTest && generates)) {
        add_completions(file, {causal, training, generates});
      } else {
        add_documents(file, {causal, file.format() == "text"});
        continue;
      }
      scores_text |= generates && file.stage() == Stage::kValidation;
    }
    remembered_.update({{"task", kName}, {"block_size", causal.block_size}});
    return std::move(setup_).finish("CAUSAL_LM", remembered_, {true, true, true, "", scores_text});
  }

 private:
  int64_t block_size() const {
    const int64_t most = model_.architecture().last().positions.longest;
    const int64_t size = options_.block_size.value_or(inputs_.data.max_seq_length.value_or(
        model_.remembered("block_size", std::min(most, kUsualBlock))));
    if (size >= 2 && size <= most) return size;
    throw UserError(
        cat("--block_size is ", size, ", and this model takes from 2 to ", most, " tokens"),
        "Choose a size in that range.");
  }

  std::string remembered(const std::string& key) const {
    return model_.remembered<std::string>(key, "");
  }

  bool names_completions() const {
    return !options_.prompt_column.empty() || !options_.completion_column.empty();
  }

  // Whether the file has the column that the model was trained with under that option.
  bool has_remembered(const RowFile& file, const std::string& option) const {
    const std::string known = remembered(option);
    return !known.empty() && find_name(file.columns(), known);
  }

  bool has_chats(const RowFile& file) const {
    const bool names_others = names_completions() || !inputs_.data.text_column_name.empty();
    if (!options_.messages_column.empty()) {
      if (!names_others) return true;
      throw UserError("--messages_column is given with a column of text, prompts or completions",
                      "Name the columns of one kind of row.");
    }
    if (names_others || file.format() == "text") return false;
    if (has_remembered(file, "messages_column")) return true;
    return file.format() == "jsonl" && find_name(file.columns(), "messages") &&
           !has_remembered(file, "completion_column") && !has_remembered(file, "text_column_name");
  }

  // Gives the column.
  std::string read_chats(RowFile& file) {
    if (file.format() != "jsonl") {
      throw UserError(cat(file.input().path().string(), ": expected conversations in JSON records"),
                      "Save them as JSON Lines or Parquet.");
    }
    Field messages = column_field("messages_column", options_.messages_column,
                                  remembered("messages_column"), {"messages"});
    messages.is_text = false;
    messages.takes_record = true;
    std::string column = file.read_fields({messages}).front();
    if (file.stage() == Stage::kTrain) remembered_ = {{"messages_column", column}};
    return column;
  }

  bool has_completions(const RowFile& file) const {
    if (names_completions()) return true;
    if (!inputs_.data.text_column_name.empty() || file.format() == "text") return false;
    return find_name(file.columns(), "completion") || has_remembered(file, "completion_column");
  }

  void add_completions(RowFile& file, const CompletionEncoder& encoder) {
    const bool is_test = file.stage() == Stage::kTest;
    if (is_test && file.format() == "text") {
      file.read_parallel(std::nullopt);
    } else {
      const std::string& given =
          options_.prompt_column.empty() ? inputs_.data.text_column_name : options_.prompt_column;
      Field completion = column_field("completion_column", options_.completion_column,
                                      remembered("completion_column"), {"completion"});
      completion.required = !is_test;
      const std::vector<std::string> chosen = file.read_fields(
          {column_field("prompt_column", given, remembered("prompt_column"), {"prompt", "text"}),
           completion});
      if (file.stage() == Stage::kTrain) {
        remembered_ = {{"prompt_column", chosen[0]}, {"completion_column", chosen[1]}};
      }
    }
    file.add_to(setup_.job(), encoder);
  }

  void add_documents(RowFile& file, const DocumentEncoder& encoder) {
    Field text = column_field("text_column_name", inputs_.data.text_column_name,
                              remembered("text_column_name"), {"text", "content", "document"});
    text.flag += " (or --prompt_column and --completion_column)";
    const std::vector<std::string> chosen = file.read_fields({text});
    if (file.stage() == Stage::kTrain) remembered_ = {{"text_column_name", chosen[0]}};
    file.add_to(setup_.job(), encoder,
                [encoder](ExampleSource::Cursor rows) { return encoder.blocks(std::move(rows)); });
  }

  const TaskInputs& inputs_;
  const CausalOptions& options_;
  Setup setup_;
  Pretrained& model_;
  std::shared_ptr<const ChatTemplate> chat_;
  Json remembered_ = Json::object();
};

class CausalBuilder final : public TaskBuilder {
 public:
  explicit CausalBuilder(const GenerationOptions& generation) : generation_(generation) {}

  std::vector<std::string> names() const override { return {kName}; }
  void declare(OptionSet& options) override { options_.declare(options); }
  std::vector<std::string> options_not_taken() const override {
    return {"labels", "label_column_name", "data_dir"};
  }
  bool generates() const override { return true; }
  bool takes(const Architecture& model) const override { return !model.encoder; }
  std::string models_taken() const override { return "a decoder alone, such as GPT-2 or Llama"; }
  std::string model_class(const Architecture& model) const override { return model.language_class; }
  std::vector<std::string> extra_files() const override { return {kGenerationFile}; }
  Job build(const TaskInputs& inputs, const std::string& /*name*/) const override {
    return CausalSetup(inputs, options_, generation_).job();
  }

 private:
  const GenerationOptions& generation_;
  CausalOptions options_;
};

}  // namespace

std::unique_ptr<TaskBuilder> make_causal_builder(const GenerationOptions& generation) {
  return std::make_unique<CausalBuilder>(generation);
}

}  // namespace quadriga::language
