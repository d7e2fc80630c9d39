#include "quadriga/text/pipeline.h"

#include <algorithm>
#include <functional>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga::tokenization {
namespace {

// Positions have 32 bits, and a normal form can be 11 times as long as its text.
constexpr size_t kMaxTextBytes = size_t{128} << 20;

void check_text(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    throw UserError(
        cat("the text ", quote(text), " has ", counted(static_cast<int64_t>(text.size()), "byte"),
            "; the most is 128 MiB"),
        "Split it into shorter texts.");
  }
  if (const size_t length = well_formed_length(text); length < text.size()) {
    throw UserError(cat("the text ", quote(repaired(text)), " is not valid UTF-8 at byte ", length),
                    "Convert it to UTF-8.");
  }
}

Encoding fill_slots(const std::vector<Slot>& slots, const Workspace& workspace,
                    EncodeOptions options) {
  size_t most = 0;
  for (const Slot& slot : slots) {
    most += slot.text ? workspace.texts[*slot.text].size() : slot.ids.size();
  }
  Encoding out;
  for (auto* column : {&out.ids, &out.type_ids, &out.word_ids}) column->reserve(most);
  out.offsets.reserve(most);
  for (const Slot& slot : slots) {
    const auto add = [&](const Token& token) {
      out.ids.push_back(token.id);
      out.type_ids.push_back(slot.type_id);
      out.word_ids.push_back(token.word);
      out.offsets.push_back(token.range);
    };
    if (slot.text) {
      std::ranges::for_each(workspace.texts[*slot.text], add);
    } else if (options.add_special_tokens) {
      for (const int32_t id : slot.ids) add({id, -1, {}});
    }
  }
  return out;
}

template <class Stage>
Stage make_optional_stage(const std::optional<Spec>& spec, Stage (*make)(const Spec&)) {
  return spec ? make(*spec) : Stage();
}

}  // namespace

Pipeline::Pipeline(const Description& description)
    : class_name(description.class_name),
      normalizer(make_optional_stage(description.normalizer, make_normalizer)),
      pre_tokenizer(make_optional_stage(description.pre_tokenizer, make_pre_tokenizer)),
      decoder(make_optional_stage(description.decoder, make_decoder)),
      model(description.pieces
                ? make_piece_model(description.model, *description.pieces, Side::kSource)
                : make_subword_model(description.model)),
      added(description.added_tokens, *model, normalizer),
      vocab_size(std::max<int64_t>(std::ssize(model->tokens()), added.id_limit())),
      byte_level(description.pre_tokenizer && is_byte_level(*description.pre_tokenizer)),
      cleans_up_spaces(description.cleans_up_spaces),
      languages(description.languages, std::bind_front(&Pipeline::find, this)),
      unknown_id(model->unknown_id()),
      end_id(find(description.end_token)),
      padding_id(find(description.padding_token)),
      named_tokens(description.named_tokens) {
  if (const std::optional<PieceSettings>& pieces = description.pieces) {
    if (pieces->target != pieces->source) {
      target_model = make_piece_model(description.model, *pieces, Side::kTarget);
    }
    decoder = make_piece_decoder(*pieces);
  }
  if (description.post_processor) {
    post_processor = make_post_processor(*description.post_processor,
                                         std::bind_front(&Pipeline::find, this), vocab_size);
  }
  if (!unknown_id) {
    unknown_id = find(description.unknown_token.empty() ? "<unk>" : description.unknown_token);
  }
}

std::optional<int32_t> Pipeline::find(std::string_view token) const {
  if (token.empty()) return std::nullopt;
  const std::optional<int32_t> id = added.find(token);
  return id ? id : model->find(token);
}

Encoding Pipeline::fill(const std::vector<Slot>& slots, const Workspace& workspace,
                        EncodeOptions options) const {
  const bool differs = options.add_special_tokens && options.side == Side::kTarget;
  return differs ? fill_slots(languages.translate(slots, options.side, {}), workspace, options)
                 : fill_slots(slots, workspace, options);
}

void Pipeline::encode(std::string_view input, std::optional<int32_t> given_word, Side side,
                      Workspace& workspace, std::vector<Token>& out) const {
  check_text(input);
  const bool prefixed = given_word && byte_level;
  const SubwordModel& cutter = side == Side::kTarget && target_model ? *target_model : *model;
  int32_t word = 0;
  const auto add = [&](int32_t id, std::string_view token, ByteRange range) {
    for (OffsetTrimmer trimmer : post_processor.trimmers) {
      trimmer.prefixed |= prefixed;
      trimmer.trim(token, out.empty(), input, range);
    }
    out.push_back({id, given_word.value_or(word), range});
  };

  AlignedText& normalized = workspace.normalized;
  const auto encode_normalized = [&](ByteRange range, std::optional<int32_t> added_id) {
    if (added_id) {
      add(*added_id, slice(normalized.bytes, range), normalized.origin(range));
      ++word;
      return;
    }
    Words& words = workspace.words;
    words.text.clear();
    words.text.append(normalized, range);
    words.ranges.assign(1, {0, words.text.size()});
    if (prefixed) add_prefix_space(words);
    if (pre_tokenizer) pre_tokenizer(words);
    for (const ByteRange place : words.ranges) {
      workspace.subwords.clear();
      cutter.split(slice(words.text.bytes, place), workspace.subwords);
      for (const auto& [id, part] : workspace.subwords) {
        add(id, post_processor.trimmers.empty() ? std::string_view() : model->tokens()[id],
            words.text.origin({place.begin + part.begin, place.begin + part.end}));
      }
      ++word;
    }
  };
  const auto encode_input = [&](ByteRange range, std::optional<int32_t> added_id) {
    if (added_id) {
      add(*added_id, slice(input, range), range);
      ++word;
      return;
    }
    normalized.assign(input, range);
    if (normalizer) normalizer(normalized);
    added.partition(normalized.bytes, true, std::cref(encode_normalized));
  };
  added.partition(input, false, std::cref(encode_input));
}

}  // namespace quadriga::tokenization
