#include "quadriga/tables/grammar.h"

#include <algorithm>

namespace quadriga::tables {
namespace {

class StepFinder {
 public:
  StepFinder(const Progress& progress, const Question& question)
      : progress_(progress), rows_(progress.rows), question_(question) {}

  std::vector<Step> find(bool must_answer) && {
    for (int place = 0; place < kFunctions; ++place) {
      const Call call{static_cast<Function>(place)};
      if ((!must_answer || call.role() == Role::kAnswers) && may_come(call)) fill(call, 0);
    }
    return std::move(steps_);
  }

 private:
  bool has_had(Role role) const {
    return std::ranges::contains(progress_.calls, role, &Call::role);
  }
  const Entity& argument(const Call& call, int place) const {
    return question_.entities[call.arguments[place]];
  }

  bool may_come(const Call& call) const {
    using enum Function;
    if (rows_.empty() || call.function == kCount) return call.function == kCount;
    if (call.function == kGap || call.function == kAdd) return rows_.size() == 1;
    if (call.function == kSelect || call.function == kNumber) return true;
    if (call.role() == Role::kMoves) return !progress_.calls.empty() && !has_had(Role::kMoves);
    return rows_.size() > 1 && (call.role() == Role::kAnswers || !has_had(Role::kPicks));
  }

  void fill(Call call, int place) {
    const Signature& signature = signature_of(call.function);
    if (place == signature.arity()) return consider(call);
    const Type before = place > 0 ? argument(call, 0).type : Type::kNone;
    for (int32_t entity = 0; entity < std::ssize(question_.entities); ++entity) {
      const Entity& one = question_.entities[entity];
      if (!accepts(signature.parameters[place], one.type, before)) continue;
      if (one.type >= Type::kCells && (one.words & progress_.taken).any()) continue;
      call.arguments[place] = entity;
      if (place == 0 || go_together(call)) fill(call, place + 1);
    }
  }

  bool go_together(const Call& call) const {
    const Entity& first = argument(call, 0);
    const Entity& second = argument(call, 1);
    if (first.type != second.type) return second.type != Type::kCells || second.rows.size() == 1;
    if (call.arguments[0] >= call.arguments[1]) return false;
    return first.type != Type::kCells ||
           (first.view == second.view && (first.words & second.words).none());
  }

  // Tests give the same rows in any order, so they come in that of the question.
  bool is_in_order(const Call& call) const {
    if (call.role() != Role::kNarrows || progress_.calls.empty()) return true;
    const Call& last = progress_.calls.back();
    return last.role() != Role::kNarrows ||
           first_of(words_taken(last, question_)) < first_of(words_taken(call, question_));
  }

  // Where "none" is a likely answer to "how many".
  bool may_give_none(const Call& call) const {
    if (call.function == Function::kFilter) return true;
    return (call.function == Function::kGreater || call.function == Function::kLess) &&
           argument(call, 0).words.any() && argument(call, 1).type != Type::kCells;
  }

  // Whether a simpler call gives the same.
  bool is_roundabout(const Call& call, const Answer& answer) const {
    using enum Function;
    if (call.function == kCountDistinct) return answer.number == static_cast<double>(rows_.size());
    if (call.function == kMode || call.function == kRarest) {
      return answer.size() == answer_after({kSelect, call.arguments}, rows_, question_).size();
    }
    if (call.function != kNumber) return false;
    const View& text = question_.table->views[question_.view_of(call.arguments[0]).column];
    const int32_t value = text.values[rows_.front()];
    return value != View::kBlank && text.denotations[value].is_number(*answer.number);
  }

  void consider(const Call& call) {
    if (call.role() == Role::kAnswers) {
      Answer answer = answer_after(call, rows_, question_);
      if (answer.size() > 0 && !is_roundabout(call, answer))
        steps_.push_back({call, {}, std::move(answer)});
    } else if (is_in_order(call)) {
      Rows rows = rows_after(call, rows_, question_);
      if (rows != rows_ && (!rows.empty() || may_give_none(call)))
        steps_.push_back({call, std::move(rows)});
    }
  }

  const Progress& progress_;
  const Rows& rows_;
  const Question& question_;
  std::vector<Step> steps_;
};

}  // namespace

std::vector<Step> Grammar::steps(const Progress& progress, const Question& question) const {
  return StepFinder(progress, question).find(std::ssize(progress.calls) + 1 >= most_calls);
}

Progress after(Progress progress, const Step& step, const Question& question) {
  progress.calls.push_back(step.call);
  progress.rows = step.rows;
  progress.taken |= words_taken(step.call, question);
  progress.explained |= words_explained(step.call, question);
  return progress;
}

Span words_taken(const Call& call, const Question& question) {
  Span words;
  for (const int32_t entity : call.arguments) {
    if (entity != Call::kAbsent && question.entities[entity].type >= Type::kCells)
      words |= question.entities[entity].words;
  }
  return words;
}

Span words_explained(const Call& call, const Question& question) {
  Span words = question.cues[static_cast<size_t>(call.function)];
  for (const int32_t place : call.arguments) {
    if (place == Call::kAbsent) continue;
    const Entity& entity = question.entities[place];
    words |= entity.words;
    if (entity.type == Type::kCells) words |= question.entities[entity.view].words;
  }
  return words;
}

}  // namespace quadriga::tables
