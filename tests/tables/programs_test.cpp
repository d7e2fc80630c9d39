#include <cmath>
#include <set>

#include "quadriga/base/strings.h"
#include "quadriga/tables/beam.h"
#include "quadriga/tables/program_cache.h"
#include "tests/support/scratch.h"
#include "tests/tables/league.h"

namespace quadriga::tables {
namespace {

// From the names of functions and entities.
Program program_named(const std::vector<std::string>& names, const Question& question) {
  Program program;
  for (const std::string& name : names) {
    Rule rule = 0;
    while (rule < kFunctions && signature_of(static_cast<Function>(rule)).name != name) ++rule;
    const auto entity = std::ranges::find(question.entities, name, &Entity::text);
    program.push_back(rule < kFunctions ? rule : rule + (entity - question.entities.begin()));
  }
  return program;
}

const std::string kTeam = R"("Team")";
const std::string kPoints = R"("Points".number)";
const std::string kFounded = R"("Founded".date)";
const std::string kOwls = R"("Team" is "owls")";
const std::string kFoxes = R"("Team" has "foxes")";
const std::string kNorland = R"("Town" has "norland")";

TEST(Executor, RunsEveryFunction) {
  const Question question = ask("owls foxes norland sudland total 950 in may 1985 or the 1990s");
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"filter", kOwls, "select", R"("Points")"}, "1,200"},
      {{"filter", kOwls, "number", kPoints}, "1200"},
      {{"filter", R"("Team" is "total")", "select", R"("Points")"}, "3,400"},
      {{"exclude", kNorland, "select", R"("Town".head)"}, "Coldwater"},
      {{"either", kOwls, kFoxes, "difference", kPoints}, "250"},
      {{"equal", kPoints, "950", "select", kTeam}, "Red Foxes|Hares"},
      {{"equal", kFounded, "1990s", "select", R"("Founded".month)"}, "March|November"},
      {{"greater", kFounded, "1985-05-xx", "count"}, "3"},
      {{"greater", kPoints, kFoxes, "select", kTeam}, "Owls"},
      {{"less", kPoints, "950", "select", R"("Founded".year)"}, "2004"},
      {{"at_least", kPoints, "950", "count"}, "3"},
      {{"at_most", kPoints, "950", "sum", kPoints}, "2200"},
      {{"blank", R"("Notes")", "select", kTeam}, "Owls|Hares"},
      {{"filled", R"("Notes")", "first", "select", kTeam}, "Red Foxes"},
      {{"filter", kFoxes, "next", "select", kTeam}, "Hares"},
      {{"filter", kFoxes, "previous", "select", kTeam}, "Owls"},
      {{"filter", kOwls, "previous", "argmax", kPoints, "select", kTeam}, ""},
      {{"filter", kFoxes, "below", "count"}, "2"},
      {{"last", "above", "count"}, "3"},
      {{"filter", kFoxes, "same", R"("Points")", "select", kTeam}, "Hares"},
      {{"argmax", kPoints, "select", kTeam}, "Owls"},
      {{"argmin", kFounded, "select", kTeam}, "Red Foxes"},
      {{"mode", R"("Town".tail)"}, "Norland"},
      {{"rarest", R"("Town".tail)"}, "Sudland"},
      {{"count_distinct", R"("Points")"}, "3"},
      {{"count_difference", kNorland, R"("Town" has "sudland")"}, "2"},
      {{"average", kPoints}, "850"},
      {{"last", "gap", R"("Record".number)", R"("Record".second)"}, "7"},
      {{"last", "add", R"("Record".number)", R"("Record".second)"}, "9"}};
  std::set<Rule> used;
  for (const auto& [names, expected] : cases) {
    const Program program = program_named(names, question);
    EXPECT_EQ(join(execute(program, question).texts(), "|"), expected) << join(names);
    used.insert(program.begin(), program.end());
  }
  EXPECT_EQ(std::distance(used.begin(), used.lower_bound(kFunctions)), kFunctions);
}

TEST(Executor, RefusesProgramsThatAreNotWellTyped) {
  const Question question = ask("owls 950 may 1985");
  for (const std::vector<std::string>& names :
       std::vector<std::vector<std::string>>{{},
                                             {"first"},
                                             {"select"},
                                             {kTeam},
                                             {"count", "count"},
                                             {"sum", kTeam},
                                             {"sum", kFounded},
                                             {"select", "no such entity"},
                                             {"filter", kTeam, "count"},
                                             {"equal", kPoints, kOwls, "count"},
                                             {"less", kFounded, "950", "count"},
                                             {"less", kPoints, "1985-05-xx", "count"}}) {
    EXPECT_THROW(execute(program_named(names, question), question), std::invalid_argument)
        << join(names);
  }
}

TEST(Grammar, WritesOnlyWellTypedProgramsWithTheExecutorsAnswers) {
  const Question question = ask("did the owls or foxes have 950 points after 1985?");
  const std::vector<Draft> all = completions(Draft({3}, question));
  std::set<Program> distinct;
  for (const Draft& draft : all) {
    ASSERT_EQ(execute(draft.program(), question).texts(), draft.answer().texts());
    ASSERT_GT(draft.answer().size(), 0);
    distinct.insert(draft.program());
  }
  EXPECT_GT(all.size(), 1000);
  EXPECT_EQ(distinct.size(), all.size());
}

TEST(Search, WithoutLimitsFindsWhatEnumerationDoes) {
  const Question question = ask("which team comes after the owls?");
  const Target target({"Red Foxes"});
  std::vector<Program> expected;
  for (const Draft& draft : completions(Draft({3}, question))) {
    if (target.accepts(draft.answer().texts())) expected.push_back(draft.program());
  }
  EXPECT_GT(expected.size(), 10);
  const Search search{{3}, 10'000, 100, 100};
  EXPECT_THAT(search.programs(question, target), testing::UnorderedElementsAreArray(expected));
}

TEST(Search, PutsTheProgramThatIsMeantFirst) {
  const auto best = [](const std::string& text, const std::string& answer) {
    const Question question = ask(text);
    const std::vector<Program> found = Search().programs(question, Target({answer}));
    return found.empty() ? "" : text_of(found.front(), question);
  };
  EXPECT_EQ(best("Which team has the most points?", "Owls"),
            R"(select(argmax(rows, "Points".number), "Team"))");
  EXPECT_EQ(best("How many teams are from Norlnd?", "3"),
            R"(count(filter(rows, "Town" has "norlnd")))");
  EXPECT_EQ(best("Who coaches the Owls?", "Nobody"), "");
}

// Of each rule after any prefix: the later, the less likely.
double score_of(const Choice& choice) { return -0.1 - 0.01 * choice.rule; }

TEST(Beam, ThatIsWideEnoughRanksAllPrograms) {
  const Question question = ask("owls");
  const auto parses = [&](size_t size) {
    Beam beam({2}, question, size);
    while (!beam.frontier().empty()) {
      std::vector<float> scores;
      for (const Node& node : beam.frontier()) {
        for (const Choice& choice : node.choices) scores.push_back(score_of(choice));
      }
      beam.advance(scores);
    }
    return beam.parses();
  };
  const std::vector<Parse> all = parses(10'000);
  EXPECT_EQ(all.size(), completions(Draft({2}, question)).size());
  EXPECT_TRUE(std::ranges::is_sorted(all, std::greater(), &Parse::log_probability));
  for (const Parse& parse : all) {
    double sum = 0;
    for (const Rule rule : parse.program) sum += score_of({rule});
    ASSERT_NEAR(parse.log_probability, sum, 1e-5);
  }
  EXPECT_EQ(parses(3).size(), 3);
}

TEST(Beam, AddsUpTheProgramsOfOneAnswer) {
  const std::vector<Parse> parses{
      {{1}, {"a"}, std::log(0.4)}, {{2}, {"b"}, std::log(0.3)}, {{3}, {"b"}, std::log(0.2)}};
  EXPECT_EQ(likeliest_answer(parses).program, Program{2});
  EXPECT_NEAR(std::exp(likeliest_answer(parses).log_probability), 0.5, 1e-9);
}

using ProgramCacheTest = ScratchTest;

TEST_F(ProgramCacheTest, SearchesAgainOnlyForWhatChangedOrIsDamaged) {
  const Question question = ask("which team has the most points?");
  const auto expected = Tree(Search().programs(question, Target({"Owls"})), {}, question).paths;
  const auto searches = [&](const std::string& answer) {
    ProgramCache cache({}, folder_);
    EXPECT_EQ(cache.programs(question, Target({answer}), answer).paths == expected,
              answer == "Owls");
    cache.save();
    return cache.searches();
  };
  EXPECT_EQ(searches("Owls"), 1);
  EXPECT_EQ(searches("Owls"), 0);
  EXPECT_EQ(searches("Otters"), 1);
  const fs::path file = *fs::directory_iterator(folder_);
  Json entries = read_json_object(file);
  for (Json& entry : entries) entry = std::vector{program_named({"count"}, question)};
  for (const std::string& damaged : {entries.dump(), std::string("{")}) {
    write_file(file, damaged);
    EXPECT_EQ(searches("Owls"), 1);
    EXPECT_EQ(searches("Owls"), 0);
  }
}

}  // namespace
}  // namespace quadriga::tables
