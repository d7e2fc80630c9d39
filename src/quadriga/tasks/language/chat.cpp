#include "quadriga/tasks/language/chat.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"

namespace quadriga::language {
namespace {

// The special token with which `closing` starts, after any white space.
std::optional<int32_t> closing_token(const std::string& closing, const Tokenizer& tokenizer) {
  for (const int32_t& id : tokenizer.encode(closing, {false}).ids) {
    const std::string shown = tokenizer.decode({&id, 1}, false);
    if (shown.find_first_not_of(" \n\r\t") == std::string::npos) continue;
    if (!tokenizer.decode({&id, 1}, true).empty()) break;
    return id;
  }
  return std::nullopt;
}

// The tokens that reach into one of `turns`. The first of all is left out: nothing predicts it.
std::vector<int32_t> places_in(const std::vector<ByteRange>& turns, const Encoding& encoding) {
  std::vector<int32_t> places;
  auto turn = turns.begin();
  for (int32_t place = 1; place < std::ssize(encoding.ids); ++place) {
    const ByteRange& token = encoding.offsets[place];
    while (turn != turns.end() && turn->end <= token.begin) ++turn;
    if (turn != turns.end() && token.end > turn->begin) places.push_back(place);
  }
  return places;
}

}  // namespace

ChatTemplate::ChatTemplate(const TaskInputs& inputs, Setup& setup) : python_(inputs.python) {
  const Tokenizer& tokenizer = setup.pretrained().tokenizer();
  const Json sources = setup.pretrained().chat_templates();
  const ModelOptions& model = inputs.model;
  const std::string owner =
      model.tokenizer_name.empty() ? model.model_name_or_path : model.tokenizer_name;
  if (sources.empty()) {
    throw UserError(cat(owner, " has no chat template, and the data is conversations"),
                    "Start from an instruction-tuned model, or name a Jinja file with "
                    "--chat_template.");
  }
  template_ = {{"sources", sources}, {"tokens", tokenizer.named_tokens()}};

  // A turn may end in several ways, as after a tool call, so all that stop generation count.
  const Json closings = ask({{"request", "closing"}});
  const std::optional<int32_t> last = closing_token(closings.at("last"), tokenizer);
  const std::optional<int32_t> earlier = closing_token(closings.at("earlier"), tokenizer);
  if (last) setup.stop_at(*last);
  if (earlier) setup.stop_at(*earlier);
  std::vector<std::string> ends;
  if (!last) {
    ends.push_back(closings.at("last"));
    log::warning(
        "The chat template closes a turn with no special token, so generation will not stop there");
  }
  for (const int32_t& id : setup.stop_tokens()) ends.push_back(tokenizer.decode({&id, 1}, false));
  template_["ends"] = ends;
}

Json ChatTemplate::ask(Json request) const {
  request["template"] = template_;
  return checked_reply(python_(request));
}

ChatTemplate::Rendered ChatTemplate::render(const std::string& record, const std::string& column,
                                            bool with_prompt, const std::string& place) const {
  const Json reply = ask({{"request", "render"},
                          {"record", record},
                          {"column", column},
                          {"with_prompt", with_prompt},
                          {"place", place}});
  Rendered rendered{.text = reply.at("text"),
                    .has_unclosed_turn = reply.at("has_unclosed_turn"),
                    .prompt = reply.value("prompt", "")};
  for (const Json& turn : reply.at("turns")) rendered.turns.push_back({turn.at(0), turn.at(1)});
  if (reply.contains("answer")) rendered.answer = reply["answer"].get<std::string>();
  return rendered;
}

// The template writes every special token itself, so the tokenizer adds none.
Encoded ChatEncoder::operator()(const Row& row, const std::string& place) const {
  const Tokenizer& tokenizer = causal.maker.pretrained->tokenizer();
  const ChatTemplate::Rendered rendered = chat->render(row.values[0], column, generates, place);
  const Encoding all = tokenizer.encode(rendered.text, {false});
  std::vector<int32_t> places = places_in(rendered.turns, all);

  Encoded encoded;
  if (rendered.has_unclosed_turn) encoded.notes.emplace_back("with a turn that has no end token");
  if (places.empty()) {
    if (!generates) encoded.notes.emplace_back("not in the loss, for having no assistant turn");
  } else if (places.back() >= causal.block_size) {
    places.erase(std::ranges::lower_bound(places, causal.block_size), places.end());
    encoded.notes.push_back(causal.note_on_cut(!places.empty()));
  }
  if (for_training && places.empty()) return encoded;

  Text text{.reference = rendered.answer, .origin = place};
  if (!places.empty()) text.inputs.assign(all.ids.begin(), all.ids.begin() + places.back());
  for (const int32_t target : places) {
    text.targets.push_back(all.ids[target]);
    text.predictors.push_back(target - 1);
  }
  int64_t tokens = std::ssize(text.inputs) + 1;
  if (generates) {
    text.prompt = causal.prompt(tokenizer.encode(rendered.prompt, {false}).ids, place);
    tokens = std::max(tokens, std::ssize(text.prompt->ids));
  }
  encoded.example = causal.maker.example(std::move(text), tokens);
  return encoded;
}

}  // namespace quadriga::language
