#pragma once

#include "quadriga/tasks/language/languages.h"
#include "quadriga/tasks/language/setup.h"

// From rows of text to examples. Each is a RowFile::Encode.
namespace quadriga::language {

// A row is a source, and perhaps its target.
struct PairEncoder {
  ExampleMaker maker;
  Frames frames;
  std::string prefix;
  int64_t longest_source, longest_target;
  bool generates = false;

  Encoded operator()(const Row& row, const std::string& place) const;
  std::vector<int32_t> framed(const std::string& text, Side side, Encoded& encoded) const;
};

// What a causal model's encoders share.
struct Causal {
  ExampleMaker maker;
  std::vector<int32_t> before;  // each document
  int32_t end;                  // after each
  int64_t block_size;

  // For a row over the block size.
  std::string note_on_cut(bool keeps_targets) const;
  // A UserError if `ids` leave no room for an answer.
  Prompt prompt(std::vector<int32_t> ids, const std::string& place) const;
};

// A row is a prompt, and perhaps its completion.
struct CompletionEncoder {
  Causal causal;
  bool for_training, generates;

  Encoded operator()(const Row& row, const std::string& place) const;
};

// A row is a document, or with `is_line` one line of a single document. The examples are for
// blocks().
struct DocumentEncoder {
  Causal causal;
  bool is_line;

  Encoded operator()(const Row& row, const std::string& place) const;
  // Fills blocks with the documents in turn. No token sees or predicts one across the edge of its
  // block or its document.
  ExampleSource::Cursor blocks(ExampleSource::Cursor documents) const;
};

}  // namespace quadriga::language
