#include <gtest/gtest.h>

#include "quadriga/tasks/table_qa/item.h"
#include "quadriga/tasks/table_qa/task.h"
#include "tests/support/placed.h"
#include "tests/tables/league.h"

namespace quadriga::table_qa {
namespace {

using namespace tables;

const Grammar kTinyGrammar{2};

Example example_of(const std::string& text, const std::string& answer) {
  const auto item = std::make_shared<Item>(
      ask(text, {{"Team", "Points"}, {{"Owls", "7"}, {"Hares", "2"}, {"Otters", "5"}}}),
      Target({answer}));
  std::vector<Program> right;
  for (const Draft& draft : completions(Draft(kTinyGrammar, item->question))) {
    if (draft.answer().is(*item->target)) right.push_back(draft.program());
  }
  item->programs = Tree(right, kTinyGrammar, item->question);
  return {.data = Value::opaque<Item>(item)};
}

// Every program is scored alone, as a chain, and in no batch.
TEST(TableParser, HasTheLossOfEnumeration) {
  testing::on_workers(1, [](Communicator& workers) {
    const StoredParser parser{{4, 8}, kTinyGrammar, Vocabulary("<unknown>\n<end>\nteam\nmost\n")};
    const Model model = make_parser(parser.spec);
    BlockExecutor executor(model, {}, {{}}, workers);
    testing::fill_at_random(executor, 0.3);
    const TableTask task(parser, 1000, 1000);
    const std::vector examples{
        example_of("which team has the most points?", "Owls"),
        example_of("who is missing?", "Nobody"),
        example_of("how many teams have over 3 points, like the owls?", "2")};
    const Inference batched = task.infer(examples, executor);

    double expected = 0;
    for (size_t i = 0; i < examples.size(); ++i) {
      const Item& item = item_of(examples[i]);
      std::map<std::string, double> decoded;
      const Json record = task.record(examples[i], batched.outputs[i]);
      for (const Json& parse : record.at("beam"))
        decoded[parse.at("program")] = parse.at("probability");
      double all = 0;
      double right = 0;
      for (const Draft& draft : completions(Draft(kTinyGrammar, item.question))) {
        const auto alone = std::make_shared<Item>(item);
        alone->programs = Tree({draft.program()}, kTinyGrammar, item.question);
        const Example one{.data = Value::opaque<Item>(alone)};
        const Value state = executor.infer(task.collate({&one, 1}, std::nullopt));
        const double probability = std::exp(-state.at("loss").tensor(kLossTerm).item<double>());
        EXPECT_NEAR(decoded.at(text_of(draft.program(), item.question)), probability,
                    1e-4 * probability);
        all += probability;
        if (draft.answer().is(*item.target)) right += probability;
      }
      EXPECT_NEAR(all, 1, 1e-5);
      if (right > 0) expected -= std::log(right);
    }
    EXPECT_GT(item_of(examples[2]).programs.paths.size(), 3);
    EXPECT_EQ(task.counts(examples).at(kLossTerm), 2);
    EXPECT_NEAR(batched.loss.at(kLossTerm).as<at::Tensor>().item<double>(), expected,
                1e-5 * expected);
  });
}

}  // namespace
}  // namespace quadriga::table_qa
