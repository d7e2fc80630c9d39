#include "quadriga/tables/traits.h"

#include <algorithm>
#include <cmath>

namespace quadriga::tables {
namespace {

constexpr double kCostOfRows = 0.7;  // of each call before the answer
constexpr double kCostOfRare = 0.7;
constexpr double kCostOfAnchor = 2;  // of each that is left
constexpr double kCostOfOperator = 1;
constexpr std::array<std::pair<Trait, double>, 8> kCosts{{{Trait::kContrary, 1},
                                                          {Trait::kUncued, 2},
                                                          {Trait::kPartlyNamed, 0.3},
                                                          {Trait::kUnnamed, 1},
                                                          {Trait::kPart, 0.5},
                                                          {Trait::kUnclear, 0.8},
                                                          {Trait::kRowAsBound, 0.3},
                                                          {Trait::kNone, 0.5}}};

bool is_rare(Function function) {
  using enum Function;
  return std::ranges::contains(
      std::array{kBlank, kFilled, kRarest, kNumber, kCountDistinct, kGap, kAdd}, function);
}

bool is_contrary(Function function, const Span& cues, const Question& question) {
  using enum Function;
  const bool up = (cues & question.upward).any();
  if (up == (cues & question.downward).any()) return false;
  return std::ranges::contains(
      up ? std::array{kLess, kAtMost, kArgmin} : std::array{kGreater, kAtLeast, kArgmax}, function);
}

// Whether a word of `later` is among the three after one of `earlier`.
bool follows(const Span& earlier, const Span& later) {
  return ((earlier << 1 | earlier << 2 | earlier << 3) & later).any();
}

int64_t anchors_left(const Span& explained, const Question& question) {
  return std::ranges::count_if(question.anchors,
                               [&](const Span& words) { return (words & explained).none(); });
}

bool leaves_name(const Span& explained, const Question& question) {
  return std::ranges::any_of(std::span(question.entities).first(question.table->columns.size()),
                             [&](const Entity& column) {
                               return column.marks.has(Mark::kNamed) &&
                                      (column.words & explained).none();
                             });
}

class Appraiser {
 public:
  Appraiser(const Step& step, const Progress& progress, const Question& question)
      : step_(step),
        call_(step.call),
        progress_(progress),
        question_(question),
        cues_(question.cues[static_cast<size_t>(call_.function)] & ~progress.taken),
        taken_(words_taken(call_, question)) {}

  Appraisal appraise() {
    const bool answers = call_.role() == Role::kAnswers;
    traits_.set(Trait::kCued, cues_.any());
    traits_.set(Trait::kUncued, cues_.none() && !signature_of(call_.function).cues.empty());
    traits_.set(Trait::kFreshCue, (cues_ & ~progress_.explained).any());
    traits_.set(Trait::kContrary, is_contrary(call_.function, cues_, question_));
    traits_.set(Trait::kCueAtValue, follows(cues_, taken_));
    for (const int32_t place : call_.arguments) {
      if (place == Call::kAbsent) continue;
      const Entity& entity = question_.entities[place];
      entity.type < Type::kCells ? note_column(entity) : note_value(entity);
    }
    const size_t size = answers ? step_.answer.size() : step_.rows.size();
    if (size != 3)
      traits_.set(size > 3 ? Trait::kMany
                           : std::array{Trait::kNone, Trait::kOne, Trait::kTwo}.at(size));
    if (answers) note_answer();

    const Span explained = progress_.explained | words_explained(call_, question_);
    const int64_t anchors = anchors_left(explained, question_);
    traits_.set(Trait::kLeavesAnchor, anchors > 0);
    traits_.set(Trait::kLeavesOperator, (question_.operators & ~explained).any());
    traits_.set(Trait::kLeavesName, leaves_name(explained, question_));

    double cost = answers ? cost_of_ending(anchors) : kCostOfRows;
    if (is_rare(call_.function)) cost += kCostOfRare;
    for (const auto& [trait, price] : kCosts) cost += traits_.has(trait) ? price : 0;
    if (cost < 4)
      traits_.set(cost < 1.05 ? Trait::kCheap : cost < 2.05 ? Trait::kFair : Trait::kDear);
    return {traits_, cost};
  }

 private:
  double cost_of_ending(int64_t anchors) const {
    double cost = kCostOfAnchor * static_cast<double>(anchors);
    if (traits_.has(Trait::kLeavesOperator)) cost += kCostOfOperator;
    if (traits_.has(Trait::kLeavesName)) cost += 0.3;
    const bool chooses = std::ranges::contains(progress_.calls, Function::kEither, &Call::function);
    if (traits_.has(Trait::kInQuestion) && !chooses) cost += 2;
    // Counting the one row that was picked says nothing.
    if (call_.function == Function::kCount && progress_.rows.size() == 1 &&
        !progress_.calls.empty() && progress_.calls.back().role() != Role::kNarrows) {
      cost += 2;
    }
    return cost;
  }

  void note_column(const Entity& entity) {
    const View& view = question_.table->views[entity.view];
    const bool is_time = entity.marks.has(Mark::kDated) || entity.marks.has(Mark::kYears);
    traits_.set(Trait::kNamed, entity.marks.has(Mark::kNamed));
    traits_.set(Trait::kPartlyNamed, entity.marks.has(Mark::kPartlyNamed));
    // "After 1990" names no column, and needs none.
    traits_.set(Trait::kUnnamed, entity.words.none() && !(is_time && taken_.any()));
    traits_.set(Trait::kAskedFor, entity.marks.has(Mark::kAskedFor));
    traits_.set(Trait::kNameExplained,
                entity.words.any() && (entity.words & ~progress_.explained).none());
    traits_.set(Trait::kPart, view.kind == View::Kind::kSecondNumber ||
                                  (view.is_text() && view.kind != View::Kind::kText));
    traits_.set(Trait::kCueAtColumn, follows(cues_, entity.words));
    traits_.set(Trait::kNameAtValue,
                follows(entity.words, taken_) || follows(taken_, entity.words));
    note_earlier_uses(view.column);
  }

  void note_value(const Entity& entity) {
    const bool is_cells = entity.type == Type::kCells;
    const bool is_clear =
        entity.marks.has(is_cells ? Mark::kClear : Mark::kDigits) || entity.type == Type::kDate;
    traits_.set(is_clear ? Trait::kClear : Trait::kUnclear);
    if (!is_cells) return;
    if (signature_of(call_.function).parameters[1] == Type::kBound)
      return traits_.set(Trait::kRowAsBound);
    const Span& name = question_.entities[entity.view].words;
    traits_.set(Trait::kNameAtValue, follows(name, entity.words) || follows(entity.words, name));
    note_earlier_uses(entity.view);
  }

  void note_earlier_uses(int column) {
    for (const Call& earlier : progress_.calls) {
      const int32_t entity = earlier.arguments[0];
      if (entity == Call::kAbsent || question_.view_of(entity).column != column) continue;
      traits_.set(earlier.role() == Role::kPicks ? Trait::kOrderedBefore : Trait::kTestedBefore);
    }
  }

  void note_answer() {
    const Answer& answer = step_.answer;
    if (answer.number) {
      traits_.set(Trait::kNumeric);
      traits_.set(Trait::kZeroOrOne, answer.number == 0 || answer.number == 1);
      traits_.set(Trait::kFraction, answer.number != std::floor(*answer.number));
      return;
    }
    traits_.set(Trait::kNumeric, question_.entities[call_.arguments[0]].marks.has(Mark::kNumeric));
    for (const Entity& entity : question_.entities) {
      if (entity.marks.has(Mark::kClear) && entity.view == answer.view->column) {
        traits_.set(Trait::kInQuestion, std::ranges::any_of(entity.rows, [&](int32_t row) {
                      return answer.view->values[row] == answer.values.front();
                    }));
      }
    }
  }

  const Step& step_;
  const Call& call_;
  const Progress& progress_;
  const Question& question_;
  Span cues_, taken_;
  Flags<Trait> traits_;
};

}  // namespace

Appraisal appraise(const Step& step, const Progress& progress, const Question& question) {
  return Appraiser(step, progress, question).appraise();
}

Flags<Situation> situation_of(const Progress& progress, const Question& question) {
  Flags<Situation> flags;
  const size_t rows = progress.rows.size();
  flags.set(Situation::kNoRows, rows == 0);
  flags.set(Situation::kOneRow, rows == 1);
  flags.set(Situation::kTwoRows, rows == 2);
  flags.set(Situation::kFewRows, rows > 2 && rows <= 5);
  flags.set(Situation::kAllRows, progress.calls.empty());
  const int64_t anchors = anchors_left(progress.explained, question);
  flags.set(Situation::kAnchorLeft, anchors > 0);
  flags.set(Situation::kAnchorsLeft, anchors > 1);
  flags.set(Situation::kOperatorLeft, (question.operators & ~progress.explained).any());
  flags.set(Situation::kNameLeft, leaves_name(progress.explained, question));
  return flags;
}

}  // namespace quadriga::tables
