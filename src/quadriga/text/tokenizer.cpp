#include "quadriga/text/tokenizer.h"

#include "quadriga/base/strings.h"
#include "quadriga/text/pipeline.h"

namespace quadriga {

using namespace tokenization;

namespace {

Workspace& empty_workspace() {
  thread_local Workspace workspace;
  for (std::vector<Token>& tokens : workspace.texts) tokens.clear();
  return workspace;
}

}  // namespace

Tokenizer::Tokenizer(std::unique_ptr<const Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
Tokenizer::Tokenizer(Tokenizer&&) noexcept = default;
Tokenizer& Tokenizer::operator=(Tokenizer&&) noexcept = default;
Tokenizer::~Tokenizer() = default;

Tokenizer Tokenizer::load(const std::filesystem::path& folder) {
  return Tokenizer(std::make_unique<Pipeline>(describe(folder)));
}

const std::vector<std::string>& Tokenizer::file_names() {
  static const std::vector<std::string> names = {"tokenizer.json",
                                                 "tokenizer_config.json",
                                                 "vocab.txt",
                                                 "special_tokens_map.json",
                                                 "added_tokens.json",
                                                 "vocab.json",
                                                 "merges.txt",
                                                 "spiece.model",
                                                 "sentencepiece.bpe.model",
                                                 "tokenizer.model",
                                                 "source.spm",
                                                 "target.spm",
                                                 "chat_template.jinja"};
  return names;
}

Encoding Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  pipeline_->encode(text, std::nullopt, options.side, workspace, workspace.texts[0]);
  return pipeline_->fill(pipeline_->post_processor.single, workspace, options);
}

Encoding Tokenizer::encode_pair(std::string_view first, std::string_view second,
                                EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  pipeline_->encode(first, std::nullopt, options.side, workspace, workspace.texts[0]);
  pipeline_->encode(second, std::nullopt, options.side, workspace, workspace.texts[1]);
  return pipeline_->fill(pipeline_->post_processor.pair, workspace, options);
}

Encoding Tokenizer::encode_words(const std::vector<std::string>& words,
                                 EncodeOptions options) const {
  Workspace& workspace = empty_workspace();
  int32_t index = 0;
  for (const std::string& word : words) {
    pipeline_->encode(word, index++, options.side, workspace, workspace.texts[0]);
  }
  return pipeline_->fill(pipeline_->post_processor.single, workspace, options);
}

std::string Tokenizer::decode(std::span<const int32_t> ids, bool skip_special_tokens) const {
  const std::vector<std::string>& vocabulary = pipeline_->model->tokens();
  std::vector<std::string> tokens;
  for (const int32_t id : ids) {
    if (const AddedToken* added = pipeline_->added.find(id)) {
      if (!added->special || !skip_special_tokens) tokens.push_back(added->content);
    } else if (id >= 0 && id < std::ssize(vocabulary) && !vocabulary[id].empty()) {
      tokens.push_back(vocabulary[id]);
    }
  }
  if (pipeline_->decoder) pipeline_->decoder(tokens);
  std::string text = join(tokens, pipeline_->decoder ? "" : " ");
  if (pipeline_->cleans_up_spaces) clean_up_spaces(text);
  return text;
}

Tokenizer::Frame Tokenizer::frame(Side side, const std::string& language) const {
  Frame frame;
  std::vector<int32_t>* part = &frame.before;
  for (const Slot& slot :
       pipeline_->languages.translate(pipeline_->post_processor.single, side, language)) {
    if (slot.text) part = &frame.after;
    part->insert(part->end(), slot.ids.begin(), slot.ids.end());
  }
  return frame;
}

const std::vector<std::string>& Tokenizer::languages() const {
  return pipeline_->languages.codes();
}
std::string Tokenizer::resolve_language(std::string_view given) const {
  return pipeline_->languages.resolve(given);
}
std::string Tokenizer::default_language(Side side) const {
  return pipeline_->languages.default_code(side);
}
int32_t Tokenizer::language_id(const std::string& code) const {
  return pipeline_->languages.id(code);
}

std::optional<int32_t> Tokenizer::token_id(std::string_view token) const {
  return pipeline_->find(token);
}
std::optional<int32_t> Tokenizer::unknown_id() const { return pipeline_->unknown_id; }
std::optional<int32_t> Tokenizer::end_id() const { return pipeline_->end_id; }
std::optional<int32_t> Tokenizer::padding_id() const { return pipeline_->padding_id; }
const std::map<std::string, std::string>& Tokenizer::named_tokens() const {
  return pipeline_->named_tokens;
}
int64_t Tokenizer::vocab_size() const { return pipeline_->vocab_size; }
const std::string& Tokenizer::class_name() const { return pipeline_->class_name; }
bool Tokenizer::needs_prefix_space() const { return pipeline_->byte_level; }

}  // namespace quadriga
