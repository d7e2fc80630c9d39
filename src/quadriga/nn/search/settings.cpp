#include "quadriga/nn/search/settings.h"

#include <limits>
#include <map>
#include <string_view>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using EarlyStopping = SearchSettings::EarlyStopping;

constexpr int64_t kLargest = std::numeric_limits<int32_t>::max();
constexpr int64_t kMostBeams = 4096;

// What a key may hold, and the member that it sets.
template <class Member>
struct Bounded {
  Member& member;
  double least = 0;
  double most = kLargest;
  const char* in_words = nullptr;  // for numbers with fractions
};

// The keys that are implemented.
template <class Visit>
void for_each_key(SearchSettings& s, Visit visit) {
  constexpr double kAboveZero = std::numeric_limits<float>::min();
  visit("num_beams", Bounded{s.num_beams, 1, kMostBeams});
  visit("do_sample", s.do_sample);
  visit("temperature", Bounded{s.temperature, 0, kLargest, "a number, 0 or more"});
  visit("top_k", Bounded{s.top_k});
  visit("top_p", Bounded{s.top_p, 0, 1, "a number from 0 to 1"});
  visit("min_p", Bounded{s.min_p, 0, 1, "a number from 0 to 1"});
  visit("repetition_penalty",
        Bounded{s.repetition_penalty, kAboveZero, kLargest, "a number above 0"});
  visit("length_penalty", Bounded{s.length_penalty, -kLargest, kLargest, "a number"});
  visit("early_stopping", s.early_stopping);
  visit("no_repeat_ngram_size", Bounded{s.no_repeat_ngram_size});
  visit("encoder_no_repeat_ngram_size", Bounded{s.encoder_no_repeat_ngram_size});
  visit("min_length", Bounded{s.min_length});
  visit("min_new_tokens", Bounded{s.min_new_tokens});
  visit("max_length", Bounded{s.max_length, 1});
  visit("max_new_tokens", Bounded{s.max_new_tokens, 1});
  visit("eos_token_id", s.end_tokens);
  visit("forced_eos_token_id", s.forced_end_tokens);
  visit("suppress_tokens", s.suppress_tokens);
  visit("begin_suppress_tokens", s.begin_suppress_tokens);
  visit("forced_bos_token_id", s.forced_first_token);
  visit("decoder_start_token_id", s.decoder_start_token);
  visit("bos_token_id", s.begin_token);
  visit("bad_words_ids", s.bad_words);
  visit("renormalize_logits", s.renormalize_logits);
}

// The other keys that change the text, each with the value at which it does not.
std::map<std::string, Json> unimplemented_keys() {
  return {{"assistant_ensemble_weight", nullptr},
          {"constraints", nullptr},
          {"diversity_penalty", 0},
          {"dola_layers", nullptr},
          {"encoder_repetition_penalty", 1},
          {"epsilon_cutoff", 0},
          {"eta_cutoff", 0},
          {"exponential_decay_length_penalty", nullptr},
          {"force_words_ids", nullptr},
          {"guidance_scale", 1},
          {"max_time", nullptr},
          {"num_beam_groups", 1},
          {"num_return_sequences", 1},
          {"penalty_alpha", 0},
          {"remove_invalid_values", false},
          {"sequence_bias", nullptr},
          {"stop_strings", nullptr},
          {"token_healing", false},
          {"top_h", nullptr},
          {"typical_p", 1},
          {"watermarking_config", nullptr}};
}

bool is_set(const Json& json, const std::string& key) {
  return json.contains(key) && !json.at(key).is_null();
}

std::string shown(const Json& value) {
  if (value.is_string()) return quote(value.get<std::string>());
  return value.is_structured() ? cat("an ", value.type_name()) : value.dump();
}

// Reads one key's value into a member, by the member's type.
struct Reader {
  const std::string& file;
  std::string_view key;
  int64_t vocabulary;

  void expect(bool holds, std::string_view expected, const Json& value) const {
    if (holds) return;
    throw UserError(
        cat(file, ": expected ", expected, " for ", quote(key), ", found ", shown(value)),
        "Correct the value, or remove the key.");
  }

  int64_t integer(const Json& value, std::string_view noun, int64_t least, int64_t most) const {
    const bool holds =
        value.is_number_integer() && value.get<double>() >= least && value.get<double>() <= most;
    expect(holds, cat(noun, " from ", least, " to ", most), value);
    return value.get<int64_t>();
  }

  int32_t token(const Json& value) const { return integer(value, "a token id", 0, vocabulary - 1); }

  template <class Integer>
  void read(const Json& value, Bounded<Integer> to) const {
    to.member = integer(value, "an integer", to.least, to.most);
  }

  void read(const Json& value, Bounded<double> to) const {
    expect(value.is_number() && value >= to.least && value <= to.most, to.in_words, value);
    to.member = value.get<double>();
  }

  void read(const Json& value, bool& to) const {
    expect(value.is_boolean(), "true or false", value);
    to = value.get<bool>();
  }

  void read(const Json& value, EarlyStopping& to) const {
    expect(value.is_boolean() || value == "never", "true, false or \"never\"", value);
    to = EarlyStopping::kNever;
    if (value.is_boolean()) to = value.get<bool>() ? EarlyStopping::kYes : EarlyStopping::kNo;
  }

  void read(const Json& value, std::optional<int32_t>& to) const { to = token(value); }

  void read(const Json& value, std::vector<int32_t>& to) const {
    if (!value.is_array()) return to.push_back(token(value));
    for (const Json& item : value) to.push_back(token(item));
  }

  void read(const Json& value, std::vector<std::vector<int32_t>>& to) const {
    const char* expected = "lists of one or more token ids";
    expect(value.is_array(), expected, value);
    for (const Json& word : value) {
      expect(word.is_array() && !word.empty(), expected, word);
      read(word, to.emplace_back());
    }
  }
};

}  // namespace

SearchSettings SearchSettings::read(const Json& json, const std::string& file, int64_t vocabulary) {
  for (const auto& [key, neutral] : unimplemented_keys()) {
    if (!is_set(json, key) || json.at(key) == neutral) continue;
    throw UserError(
        cat(file, ": ", quote(key), " is ", shown(json.at(key)), ", which is not implemented"),
        cat("Remove the key, or set it to ", neutral.dump(), "."));
  }
  SearchSettings settings;
  for_each_key(settings, [&](const char* key, auto&& member) {
    if (is_set(json, key)) Reader{file, key, vocabulary}.read(json.at(key), member);
  });
  return settings;
}

Json SearchSettings::keys_in_model_config(const Json& config) {
  Json keys = Json::object();
  const auto take = [&](const std::string& key, auto&& /*unused*/) {
    if (is_set(config, key)) keys[key] = config.at(key);
  };
  SearchSettings unused;
  for_each_key(unused, take);
  for (const auto& [key, neutral] : unimplemented_keys()) take(key, neutral);
  take("pad_token_id", nullptr);
  // BART's name for it, from before there was a forced_bos_token_id.
  const char* older = "force_bos_token_to_be_generated";
  if (is_set(config, older) && config.at(older) == true && is_set(config, "bos_token_id")) {
    keys["forced_bos_token_id"] = config.at("bos_token_id");
  }
  return keys;
}

}  // namespace quadriga
