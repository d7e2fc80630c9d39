// Usage: tokenizer_probe FOLDER REQUEST.json
//
// The request has "inputs", each a text, {"pair": [a, b]} or {"words": [...]}, and may have
// "add_special_tokens", "threads", and "report": the names of what to print for each input, from
// ids, type_ids, word_ids, offsets, decoded, decoded_plain and in_unicode_14 (of its first
// character). Offsets are printed flat, and count characters, as Python does. With "target" the
// inputs are of that side; "language" chooses the frame; "decode" has lists of ids to decode, and
// "resolve" names of languages.
#include <algorithm>
#include <chrono>
#include <iostream>

#include "quadriga/base/error.h"
#include "quadriga/base/json.h"
#include "quadriga/base/threads.h"
#include "quadriga/text/characters.h"
#include "quadriga/text/tokenizer.h"
#include "quadriga/text/utf8.h"

namespace quadriga {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Input {
  explicit Input(const Json& json) : is_words(json.contains("words")) {
    if (json.is_string()) {
      texts.push_back(json);
    } else {
      texts = json.at(is_words ? "words" : "pair").get<std::vector<std::string>>();
    }
  }

  Encoding encode(const Tokenizer& tokenizer, EncodeOptions options) const {
    if (is_words) return tokenizer.encode_words(texts, options);
    return texts.size() == 1 ? tokenizer.encode(texts[0], options)
                             : tokenizer.encode_pair(texts[0], texts[1], options);
  }

  bool is_words;
  std::vector<std::string> texts;
};

std::vector<uint32_t> character_offsets(const Tokenizer& tokenizer, const Input& input,
                                        const Encoding& encoding) {
  std::vector<std::vector<uint32_t>> characters_before;  // [text][byte]
  for (const std::string& text : input.texts) {
    std::vector<uint32_t>& counts = characters_before.emplace_back(1, 0);
    for (const char byte : text) {
      counts.push_back(counts.back() + (tokenization::starts_character(byte) ? 1 : 0));
    }
  }
  const bool is_pair = !input.is_words && input.texts.size() == 2;
  size_t left_in_first = is_pair ? tokenizer.encode(input.texts[0], {false}).ids.size() : SIZE_MAX;
  std::vector<uint32_t> offsets;
  for (size_t i = 0; i < encoding.ids.size(); ++i) {
    const auto [begin, end] = encoding.offsets[i];
    if (encoding.word_ids[i] < 0) {
      offsets.insert(offsets.end(), {begin, end});
      continue;
    }
    const int32_t text = input.is_words ? encoding.word_ids[i] : left_in_first > 0 ? 0 : 1;
    if (left_in_first > 0) --left_in_first;
    offsets.insert(offsets.end(),
                   {characters_before[text].at(begin), characters_before[text].at(end)});
  }
  return offsets;
}

Json column(const std::string& name, const Tokenizer& tokenizer, const Input& input,
            const Encoding& encoding) {
  if (name == "ids") return encoding.ids;
  if (name == "type_ids") return encoding.type_ids;
  if (name == "word_ids") return encoding.word_ids;
  if (name == "offsets") return character_offsets(tokenizer, input, encoding);
  if (name == "in_unicode_14") {
    return tokenization::assigned_by(tokenization::character_at(input.texts[0], 0), 14);
  }
  return tokenizer.decode(encoding.ids, name == "decoded_plain");
}

Json run(const std::filesystem::path& folder, const Json& request) {
  Json reply;
  auto start = Clock::now();
  const Tokenizer tokenizer = Tokenizer::load(folder);
  reply["load_seconds"] = seconds_since(start);
  const Side side = request.value("target", false) ? Side::kTarget : Side::kSource;
  const Tokenizer::Frame frame = tokenizer.frame(side, request.value("language", ""));
  reply["before"] = frame.before;
  reply["after"] = frame.after;
  reply["end_id"] = tokenizer.end_id().value_or(-1);
  reply["padding_id"] = tokenizer.padding_id().value_or(-1);
  reply["default_language"] = tokenizer.default_language(side);
  reply["languages"] = Json::object();
  for (const std::string& code : tokenizer.languages())
    reply["languages"][code] = tokenizer.language_id(code);
  for (const std::string& name : request.value("resolve", std::vector<std::string>())) {
    try {
      reply["resolved"][name] = tokenizer.resolve_language(name);
    } catch (const UserError& error) {
      reply["resolved"][name] = error.what();
    }
  }
  for (const auto& ids : request.value("decode", std::vector<std::vector<int32_t>>())) {
    reply["texts"].push_back(
        Json::array({tokenizer.decode(ids, false), tokenizer.decode(ids, true)}));
  }
  reply["unknown_id"] = tokenizer.unknown_id().value_or(-1);
  reply["vocab_size"] = tokenizer.vocab_size();
  reply["needs_prefix_space"] = tokenizer.needs_prefix_space();
  reply["file_names"] = Tokenizer::file_names();

  const std::vector<Input> inputs(request.at("inputs").begin(), request.at("inputs").end());
  const EncodeOptions options{request.value("add_special_tokens", true), side};
  std::vector<Encoding> encodings(inputs.size());
  start = Clock::now();
  for_each_index(inputs.size(), request.value("threads", usable_cores()),
                 [&](size_t i) { encodings[i] = inputs[i].encode(tokenizer, options); });
  reply["encode_seconds"] = seconds_since(start);

  for (const std::string& name : request.value("report", std::vector<std::string>())) {
    Json& values = reply[name] = Json::array();
    for (size_t i = 0; i < inputs.size(); ++i) {
      values.push_back(column(name, tokenizer, inputs[i], encodings[i]));
    }
  }
  return reply;
}

}  // namespace
}  // namespace quadriga

int main(int argc, char** argv) {
  if (argc != 3) return 1;
  try {
    std::cout << quadriga::run(argv[1], quadriga::read_json_object(argv[2])).dump();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return dynamic_cast<const quadriga::UserError*>(&error) != nullptr ? 2 : 1;
  }
}
