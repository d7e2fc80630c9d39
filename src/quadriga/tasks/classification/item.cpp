#include "quadriga/tasks/classification/item.h"

#include <array>

#include "quadriga/base/error.h"
#include "quadriga/base/strings.h"

namespace quadriga::classification {
namespace {

// How many tokens of each text stay. As in tokenizers, the longer gives way first.
std::array<int64_t, 2> share_room(int64_t first, int64_t second, int64_t room) {
  if (first + second <= room) return {first, second};
  const int64_t shorter = std::min({first, second, room / 2});
  if (first > second) return {room - shorter, shorter};
  return {shorter, room - shorter};
}

// The template's own tokens all stay.
Item cut(const Encoding& all, int64_t first_length, int64_t longest, const std::string& place) {
  const int64_t framing = std::ranges::count(all.word_ids, -1);
  if (framing >= longest) {
    throw UserError(cat(place, ": --max_seq_length ", longest, " leaves no room for text"),
                    cat("Give more than ", framing, "."));
  }
  std::array left =
      share_room(first_length, std::ssize(all.ids) - framing - first_length, longest - framing);
  Item item{.origin = place};
  int64_t seen = 0;
  for (size_t i = 0; i < all.ids.size(); ++i) {
    if (all.word_ids[i] >= 0 && left.at(seen++ < first_length ? 0 : 1)-- <= 0) continue;
    item.ids.push_back(all.ids[i]);
    item.type_ids.push_back(all.type_ids[i]);
  }
  return item;
}

}  // namespace

Encoded ItemEncoder::operator()(const Row& row, const std::string& place) const {
  Encoded encoded;
  const std::optional<Gold> gold = labels->gold(row.values.back(), place);
  if (!gold && stage == Stage::kTrain) return {.notes = {"skipped for having no label"}};
  if (!gold && stage == Stage::kValidation)
    encoded.notes.emplace_back("not scored for having no label");
  if (gold && !gold->unknown.empty()) {
    if (stage == Stage::kTrain) {
      throw UserError(
          cat(place, ": ", quote(gold->unknown), " is not one of the labels"),
          cat("They are ", join_some(labels->names()), ". List them all with --labels."));
    }
    encoded.notes.push_back(
        cat("with the label ", quote(gold->unknown), ", which the model lacks"));
  }

  const Tokenizer& tokenizer = pretrained->tokenizer();
  const auto& first = row.values[0].get_ref<const std::string&>();
  const bool is_pair = row.values.size() > 2;
  const Encoding all =
      is_pair ? tokenizer.encode_pair(first, row.values[1].get_ref<const std::string&>())
              : tokenizer.encode(first);
  Item item{all.ids, all.type_ids, {}, place};
  if (std::ssize(all.ids) > longest) {
    item = cut(all, std::ssize(tokenizer.encode(first, {false}).ids), longest, place);
    encoded.notes.push_back(cat("cut to the --max_seq_length of ", counted(longest, "token")));
  }
  if (item.ids.empty()) item = {{tokenizer.end_id().value_or(0)}, {0}, {}, place};
  pretrained->check_ids(item.ids, place);
  item.gold = gold;
  const Architecture& model = pretrained->architecture();
  const int64_t tokens = std::ssize(item.ids) * (model.encoder && model.decoder ? 2 : 1);
  encoded.example =
      Example{0, tokens, Value::opaque(std::make_shared<const Item>(std::move(item)))};
  return encoded;
}

}  // namespace quadriga::classification
