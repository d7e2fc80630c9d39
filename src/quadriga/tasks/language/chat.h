#pragma once

#include "quadriga/tasks/language/encoders.h"

namespace quadriga::language {

// A tokenizer's chat template, which Python renders.
class ChatTemplate {
 public:
  // One record's conversation.
  struct Rendered {
    std::string text;
    std::vector<ByteRange> turns;  // the assistant's, in order, each with what closes it
    bool has_unclosed_turn = false;
    // If it was asked for: what to generate from, and the last message if that is the answer.
    std::string prompt;
    std::optional<std::string> answer;
  };

  // A UserError if the model has none. Generation will stop at the token that closes a turn.
  ChatTemplate(const TaskInputs& inputs, Setup& setup);

  // `record` is a JSON object's text, with the messages under `column`.
  Rendered render(const std::string& record, const std::string& column, bool with_prompt,
                  const std::string& place) const;

 private:
  Json ask(Json request) const;

  Python python_;
  Json template_;
};

// A row is a JSON record that holds a conversation.
struct ChatEncoder {
  Causal causal;
  std::shared_ptr<const ChatTemplate> chat;
  std::string column;
  bool for_training, generates;

  Encoded operator()(const Row& row, const std::string& place) const;
};

}  // namespace quadriga::language
