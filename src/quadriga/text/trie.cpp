#include "quadriga/text/trie.h"

#include <algorithm>
#include <span>

namespace quadriga::tokenization {

Trie::Trie(std::vector<Entry> entries) : nodes_(1), labels_(1) {
  std::ranges::sort(entries, {}, &Entry::key);

  // The entries below a node share their first `depth` bytes.
  struct Subtree {
    size_t node;
    size_t depth;
    std::span<const Entry> entries;
  };
  for (std::vector<Subtree> pending = {{kRoot, 0, entries}}; !pending.empty();) {
    auto [node, depth, rest] = pending.back();
    pending.pop_back();
    for (; !rest.empty() && rest.front().key.size() == depth; rest = rest.subspan(1)) {
      nodes_[node].value = std::max(nodes_[node].value, rest.front().value);
    }
    nodes_[node].first_child = static_cast<uint32_t>(nodes_.size());
    while (!rest.empty()) {
      const char label = rest.front().key[depth];
      size_t count = 1;
      while (count < rest.size() && rest[count].key[depth] == label) ++count;
      pending.push_back({nodes_.size(), depth + 1, rest.first(count)});
      rest = rest.subspan(count);
      nodes_.emplace_back();
      labels_.push_back(label);
      ++nodes_[node].children;
    }
  }
}

std::optional<Trie::Branch> Trie::branch(std::string_view prefix) const {
  Branch node = kRoot;
  for (const char byte : prefix) {
    if (!descend(node, byte)) return std::nullopt;
  }
  return node;
}

std::optional<int32_t> Trie::find(std::string_view key) const {
  const std::optional<Branch> node = branch(key);
  if (!node || nodes_[*node].value < 0) return std::nullopt;
  return nodes_[*node].value;
}

Trie::Entry Trie::longest_prefix(std::string_view text, Branch from) const {
  Entry longest{};
  for_each_prefix(
      text, [&](uint32_t length, int32_t value) { longest = {text.substr(0, length), value}; },
      from);
  return longest;
}

}  // namespace quadriga::tokenization
