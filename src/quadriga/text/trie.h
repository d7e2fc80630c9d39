#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace quadriga::tokenization {

// A fixed map from byte strings to values of 0 or more, searched by prefix.
class Trie {
 public:
  struct Entry {
    std::string_view key;
    int32_t value;
  };
  // The keys that continue some prefix.
  using Branch = uint32_t;
  static constexpr Branch kRoot = 0;

  // Of equal keys, the largest value wins.
  explicit Trie(std::vector<Entry> entries = {});

  std::optional<Branch> branch(std::string_view prefix) const;
  std::optional<int32_t> find(std::string_view key) const;

  // Calls visit(length, value) for each key that `text` starts with, shortest first.
  template <class Visit>
  void for_each_prefix(std::string_view text, const Visit& visit, Branch from = kRoot) const {
    for (uint32_t at = 0; at < text.size() && descend(from, text[at]); ++at) {
      if (nodes_[from].value >= 0) visit(at + 1, nodes_[from].value);
    }
  }

  // The longest of them. Its key is empty if there is none.
  Entry longest_prefix(std::string_view text, Branch from = kRoot) const;

 private:
  // A node's children are consecutive.
  struct Node {
    uint32_t first_child = 0;
    uint32_t children = 0;
    int32_t value = -1;
  };

  bool descend(Branch& node, char byte) const {
    const void* label =
        std::memchr(labels_.data() + nodes_[node].first_child, byte, nodes_[node].children);
    if (label == nullptr) return false;
    node = static_cast<Branch>(static_cast<const char*>(label) - labels_.data());
    return true;
  }

  std::vector<Node> nodes_;
  std::vector<char> labels_;  // the byte that leads to each node
};

}  // namespace quadriga::tokenization
