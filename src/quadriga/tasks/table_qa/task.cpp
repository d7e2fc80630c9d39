#include "quadriga/tasks/table_qa/task.h"

#include <cmath>

#include "quadriga/base/strings.h"
#include "quadriga/tasks/table_qa/piece.h"

namespace quadriga::table_qa {
namespace {

using tables::Parse;

// An example's output is its beam's parses, in a form that workers can exchange.
Value output_of(const std::vector<Parse>& parses) {
  Value::List all;
  for (const Parse& parse : parses) {
    Value::List rules;
    for (const tables::Rule rule : parse.program) rules.emplace_back(int64_t{rule});
    all.emplace_back(Value::Map{{"rules", rules},
                                {"answer", Value::list_of(parse.answer)},
                                {"score", parse.log_probability}});
  }
  return all;
}

std::vector<Parse> parses_in(const Value& output) {
  std::vector<Parse> parses;
  for (const Value& one : output.as<Value::List>()) {
    Parse& parse = parses.emplace_back();
    for (const Value& rule : one.at("rules").as<Value::List>())
      parse.program.push_back(rule.as<int64_t>());
    for (const Value& item : one.at("answer").as<Value::List>())
      parse.answer.push_back(item.as<std::string>());
    parse.log_probability = one.at("score").as<double>();
  }
  return parses;
}

class AnswerScorer final : public Scorer {
 public:
  void add(const Example& example, const Value& output) override {
    const std::optional<tables::Target>& target = item_of(example).target;
    ++(target ? scored_ : unscored_);
    if (!target) return;
    const std::vector<Parse> parses = parses_in(output);
    const auto is_right = [&](const Parse& parse) { return target->accepts(parse.answer); };
    if (is_right(tables::likeliest_answer(parses))) ++right_;
    if (std::ranges::any_of(parses, is_right)) ++in_beam_;
  }

  Metrics metrics() const override {
    if (scored_ == 0 && unscored_ > 0) return {};
    return {{"accuracy", right_ / std::max(scored_, 1.0)},
            {"beam_accuracy", in_beam_ / std::max(scored_, 1.0)}};
  }

  std::vector<std::string> report() const override {
    const Metrics scores = metrics();
    if (scores.empty()) return {};
    return {cat("accuracy ", fixed(scores.at("accuracy"), 4), ", beam_accuracy ",
                fixed(scores.at("beam_accuracy"), 4))};
  }

 private:
  double scored_ = 0, unscored_ = 0, right_ = 0, in_beam_ = 0;
};

}  // namespace

Terms TableTask::counts(std::span<const Example> examples) const {
  const auto has_programs = [](const Example& one) { return !item_of(one).programs.paths.empty(); };
  return {{kLossTerm, static_cast<double>(std::ranges::count_if(examples, has_programs))}};
}

Value TableTask::collate(std::span<const Example> examples,
                         std::optional<uint32_t> step_key) const {
  return piece_of(examples, parser_.vocabulary, step_key);
}

std::vector<tables::Beam> TableTask::search(std::span<const Example> examples, const Value& source,
                                            Executor& executor) const {
  std::vector<tables::Beam> beams;
  for (const Example& example : examples) {
    beams.emplace_back(parser_.grammar, item_of(example).question, beam_size_);
  }
  Value state = Value::Map{{"source", source}};
  std::vector<int64_t> sizes;
  while (std::ranges::any_of(beams, [](const auto& beam) { return !beam.frontier().empty(); })) {
    state["tree"] = executor.place(tree_of(beams, sizes, examples));
    executor.advance(state);
    const at::Tensor scores = state.tensor("scores").cpu();
    const float* next = scores.const_data_ptr<float>();
    sizes.clear();
    for (tables::Beam& beam : beams) {
      size_t choices = 0;
      for (const tables::Node& node : beam.frontier()) choices += node.choices.size();
      sizes.push_back(std::ssize(beam.frontier()));
      beam.advance({std::exchange(next, next + choices), choices});
    }
  }
  return beams;
}

Inference TableTask::infer(std::span<const Example> examples, Executor& executor) const {
  Value state = executor.place(collate(examples, std::nullopt));
  executor.advance(state);
  Inference result;
  for (const tables::Beam& beam : search(examples, state.at("source"), executor)) {
    result.outputs.push_back(output_of(beam.parses()));
  }
  result.loss = state.at("loss").to(c10::kCPU).as<Value::Map>();
  return result;
}

std::unique_ptr<Scorer> TableTask::scorer() const { return std::make_unique<AnswerScorer>(); }

Json TableTask::record(const Example& example, const Value& output) const {
  const Item& item = item_of(example);
  const auto describe = [&](const Parse& parse) -> Json {
    return {{"answer", parse.answer},
            {"program", tables::text_of(parse.program, item.question)},
            {"probability", std::exp(parse.log_probability)}};
  };
  const std::vector<Parse> parses = parses_in(output);
  const Parse best = tables::likeliest_answer(parses);
  Json line = describe(best);
  if (item.target) line["correct"] = item.target->accepts(best.answer);
  for (int64_t i = 0; i < std::min(listed_, std::ssize(parses)); ++i)
    line["beam"].push_back(describe(parses[i]));
  return line;
}

std::string TableTask::origin(const Example& example) const { return item_of(example).origin; }

Identity TableTask::start_identity() const {
  return {{"starting weights", parser_.weights ? parser_.weights->fingerprint() : "new"}};
}

}  // namespace quadriga::table_qa
