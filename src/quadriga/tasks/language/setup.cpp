#include "quadriga/tasks/language/setup.h"

#include <cmath>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/strings.h"
#include "quadriga/nn/language_head.h"
#include "quadriga/nn/transformer.h"

namespace quadriga::language {
namespace {

constexpr int64_t kUsualNewTokens = 256;

}  // namespace

Prompt ExampleMaker::prompt(std::vector<int32_t> ids, std::vector<int32_t> source) const {
  const int64_t length = std::ssize(ids);
  const int64_t asked = search.max_new_tokens.value_or(
      search.max_length ? *search.max_length - length : kUsualNewTokens);
  const int64_t room = pretrained->architecture().last().positions.longest - length;
  return {std::move(ids), std::move(source), std::max<int64_t>(std::min(asked, room), 1)};
}

// Pieces are bounded by tokens, so the cache that an example may fill counts as some.
Example ExampleMaker::example(Text text, int64_t tokens) const {
  for (const auto* ids : {&text.source, &text.inputs, &text.targets}) {
    pretrained->check_ids(*ids, text.origin);
  }
  if (text.prompt) {
    pretrained->check_ids(text.prompt->ids, text.origin);
    const int64_t entries = search.num_beams * text.prompt->most_new_tokens;
    tokens += std::llround(std::ceil(static_cast<double>(entries) * cache_share));
  }
  return {0, tokens, Value::opaque(std::make_shared<const Text>(std::move(text)))};
}

Setup::Setup(const TaskInputs& inputs, const GenerationOptions& options)
    : inputs_(inputs),
      options_(options),
      pretrained_(std::make_shared<Pretrained>(inputs)),
      files_(row_files(inputs)),
      stored_file_(pretrained_->config().path()) {
  for (const fs::path& folder : {inputs.folders.model, inputs.folders.adapter}) {
    if (!folder.empty() && fs::exists(folder / kGenerationFile))
      stored_file_ = folder / kGenerationFile;
  }
  stored_ = stored_file_.filename() == kGenerationFile
                ? read_json_object(stored_file_)
                : SearchSettings::keys_in_model_config(pretrained_->config().json());
  stored_.erase("_from_model_config");

  const Architecture architecture = pretrained_->weights().with_stored_output();
  job_.model = make_transformer(architecture);
  job_.model.blocks.push_back(
      std::make_unique<LanguageHead>(architecture, job_.model, inputs.head.label_smoothing_factor));
}

std::optional<int32_t> Setup::token(const std::string& key) const {
  for (const Json* settings : {&pretrained_->config().json(), &stored_}) {
    Json id = settings->value(key, Json());
    if (id.is_array() && !id.empty()) id = Json(id.front());
    if (id.is_number_integer() && id >= 0 && id < pretrained_->architecture().vocabulary) {
      return id.get<int32_t>();
    }
  }
  return std::nullopt;
}

int32_t Setup::end_token() const {
  if (const std::optional<int32_t> id = pretrained_->tokenizer().end_id()) return *id;
  if (const std::optional<int32_t> id = token("eos_token_id")) return *id;
  throw UserError(cat(inputs_.model.model_name_or_path, " has no end token"),
                  "Set eos_token in its tokenizer_config.json.");
}

void Setup::stop_at(int32_t id) {
  Json& ends = stored_["eos_token_id"];
  if (ends.is_null()) ends = end_token();
  if (std::ranges::contains(ends, Json(id))) return;
  if (!ends.is_array()) ends = Json::array({ends});
  ends.push_back(id);
}

std::vector<int32_t> Setup::stop_tokens() const {
  std::vector<int32_t> ids{end_token()};
  for (const Json& id : stored_.value("eos_token_id", Json())) {
    if (id.is_number_integer()) ids.push_back(id);
  }
  return ids;
}

bool Setup::generates(Stage stage, bool by_default) const {
  return stage != Stage::kTrain &&
         options_.predict_with_generate.value_or(by_default || stage == Stage::kTest);
}

ExampleMaker Setup::maker(bool generates_by_default) {
  // Text must stop at the token that training teaches the model to end with.
  if (inputs_.files.train || stored_["eos_token_id"].is_null()) stop_at(end_token());
  const Json settings = options_.over(stored_);
  job_.generates = std::ranges::any_of(
      files_, [&](const RowFile& file) { return generates(file.stage(), generates_by_default); });
  if (job_.generates) {
    const std::string& given = options_.generation_config;
    search_ = SearchSettings::read(settings, given.empty() ? stored_file_.string() : given,
                                   pretrained_->architecture().vocabulary);
  }
  job_.identity["generation settings"] = Hasher().add(settings.dump()).hex();
  const Cost cost = job_.model.cost({1, 1});
  return {pretrained_, search_,
          static_cast<double>(cost.cached_elements) / static_cast<double>(cost.kept_elements)};
}

Job Setup::finish(const std::string& peft_task, const Json& remembered, TextMetrics metrics) && {
  pretrained_->weights().attach(job_.model, inputs_, {peft_task});
  pretrained_->remember(remembered, pretrained_->architecture().language_class);
  pretrained_->add_file(kGenerationFile, stored_);
  job_.identity.merge(pretrained_->identity());
  job_.task = std::make_unique<LanguageTask>(
      pretrained_, LanguageTask::Settings{search_, std::move(metrics), inputs_.head.return_logits,
                                          inputs_.seed});
  return std::move(job_);
}

}  // namespace quadriga::language
