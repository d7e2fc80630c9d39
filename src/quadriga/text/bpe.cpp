#include <algorithm>
#include <bit>
#include <functional>

#include "quadriga/base/strings.h"
#include "quadriga/text/aligned_text.h"
#include "quadriga/text/subword_model.h"

namespace quadriga::tokenization {
namespace {

// What two neighbouring tokens merge into, and how early. Open addressing, at most half full.
class MergeTable {
 public:
  struct Merge {
    int32_t left = -1;
    int32_t right = -1;
    uint32_t rank = 0;
    int32_t result = -1;  // -1 if the two do not merge
  };

  explicit MergeTable(size_t count) : slots_(std::bit_ceil(2 * count + 1)) {}

  void insert(const Merge& merge) { slots_[slot(merge.left, merge.right)] = merge; }
  const Merge& find(int32_t left, int32_t right) const { return slots_[slot(left, right)]; }

 private:
  size_t slot(int32_t left, int32_t right) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    const uint64_t pair = static_cast<uint64_t>(left) << 24 ^ static_cast<uint64_t>(right);
    for (size_t probe = pair * kGoldenRatio >> 32;; ++probe) {
      const size_t index = probe & (slots_.size() - 1);
      const Merge& merge = slots_[index];
      if (merge.result < 0 || (merge.left == left && merge.right == right)) return index;
    }
  }

  std::vector<Merge> slots_;
};

// A token in a linked list. One that has merged into its left neighbour has no length.
struct Symbol {
  int32_t id;
  uint32_t length;
  uint32_t previous = 0;
  uint32_t next = 0;
};

// "a b", or ["a", "b"].
std::pair<std::string_view, std::string_view> read_merge(const Spec& spec) {
  if (spec.is_list()) {
    if (spec.size() != 2) spec.fail(cat("expected two tokens, found ", spec.size()));
    return {spec.at(0).text(), spec.at(1).text()};
  }
  const std::string_view line = spec.text();
  if (std::ranges::count(line, ' ') != 1)
    spec.fail(cat("expected two tokens, found ", quote(line)));
  return {line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)};
}

// Starts from characters, and merges the pair of lowest rank until no pair has one.
class Bpe final : public SubwordModel {
 public:
  explicit Bpe(const Spec& spec)
      : SubwordModel(spec.at("vocab")),
        merges_(spec.at("merges").size()),
        prefix_(spec.text("continuing_subword_prefix", "")),
        suffix_(spec.text("end_of_word_suffix", "")),
        fuse_unknown_(spec.flag("fuse_unk", false)),
        byte_fallback_(spec.flag("byte_fallback", false)),
        whole_words_first_(spec.flag("ignore_merges", false)) {
    if (const auto dropout = spec.find("dropout"); dropout && dropout->number() != 0) {
      dropout->refuse("BPE dropout");
    }
    if (const auto unknown = spec.find("unk_token")) set_unknown_id(require(unknown->text(), spec));
    uint32_t rank = 0;
    for (const Spec& item : spec.at("merges").items()) {
      const auto [left, right] = read_merge(item);
      std::string merged(left);
      merged += right.substr(std::min(prefix_.size(), right.size()));
      merges_.insert({require(left, item), require(right, item), rank++, require(merged, item)});
    }
  }

  void split(std::string_view word, std::vector<Subword>& out) const override {
    const auto size = static_cast<uint32_t>(word.size());
    if (const auto id = whole_words_first_ ? find(word) : std::nullopt) {
      out.push_back({*id, {0, size}});
      return;
    }
    thread_local std::vector<Symbol> symbols;
    spell(word, symbols);
    merge(symbols);
    uint32_t at = 0;
    for (const Symbol& symbol : symbols) {
      if (symbol.length == 0) continue;
      // Fallback bytes spell the prefix and suffix too, so lengths can add up to more than `size`.
      out.push_back({symbol.id, {std::min(at, size - 1), std::min(at + symbol.length, size)}});
      at += symbol.length;
    }
  }

 private:
  // A character that has no token, no fallback and no unknown token to take its place is dropped.
  void spell(std::string_view word, std::vector<Symbol>& symbols) const {
    symbols.clear();
    std::optional<Symbol> unknown;  // held back, since it may grow
    const auto flush = [&] {
      if (unknown) symbols.push_back(*unknown);
      unknown.reset();
    };
    std::string affixed;
    for (uint32_t at = 0, end = 0; at < word.size(); at = end) {
      end = after(word, at);
      std::string_view token = slice(word, {at, end});
      if (!prefix_.empty() || !suffix_.empty()) {
        affixed.assign(at > 0 ? prefix_ : "").append(token);
        token = affixed.append(end == word.size() ? suffix_ : "");
      }
      if (const auto id = find(token)) {
        flush();
        symbols.push_back({*id, end - at});
      } else if (const auto ids = byte_ids(byte_fallback_ ? token : ""); !ids.empty()) {
        for (const int32_t byte : ids) symbols.push_back({byte, 1});
      } else if (unknown && fuse_unknown_) {
        unknown->length += end - at;
      } else if (const auto stand_in = unknown_id()) {
        flush();
        unknown = {*stand_in, end - at};
      }
    }
    flush();
  }

  // A heap keeps a word of n characters to n log n steps.
  void merge(std::vector<Symbol>& symbols) const {
    const auto count = static_cast<uint32_t>(symbols.size());
    // Rank, then position: the leftmost of equal pairs goes first.
    thread_local std::vector<uint64_t> heap;
    heap.clear();
    const auto merge_at = [&](uint32_t left) -> const MergeTable::Merge* {
      if (left >= count || symbols[left].length == 0 || symbols[left].next == count) return nullptr;
      const auto& found = merges_.find(symbols[left].id, symbols[symbols[left].next].id);
      return found.result < 0 ? nullptr : &found;
    };
    const auto offer = [&](uint32_t left) {
      if (const auto* found = merge_at(left)) {
        heap.push_back(uint64_t{found->rank} << 32 | left);
        std::ranges::push_heap(heap, std::greater());
      }
    };

    for (uint32_t i = 0; i < count; ++i) {
      symbols[i].previous = i > 0 ? i - 1 : count;
      symbols[i].next = i + 1;
    }
    for (uint32_t i = 0; i < count; ++i) offer(i);
    while (!heap.empty()) {
      std::ranges::pop_heap(heap, std::greater());
      const uint64_t best = heap.back();
      heap.pop_back();
      const auto position = static_cast<uint32_t>(best);
      const auto* found = merge_at(position);
      if (found == nullptr || found->rank != best >> 32) continue;  // one of the pair has changed

      Symbol& left = symbols[position];
      Symbol& right = symbols[left.next];
      left = {found->result, left.length + right.length, left.previous, right.next};
      right.length = 0;
      if (left.next < count) symbols[left.next].previous = position;
      offer(left.previous);
      offer(position);
    }
  }

  MergeTable merges_;
  std::string prefix_;
  std::string suffix_;
  bool fuse_unknown_;
  bool byte_fallback_;
  bool whole_words_first_;
};

}  // namespace

std::unique_ptr<const SubwordModel> make_bpe(const Spec& spec) {
  return std::make_unique<Bpe>(spec);
}

}  // namespace quadriga::tokenization
