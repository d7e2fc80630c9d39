#include "quadriga/base/command_line.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <set>

#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/trainer_flags.h"

namespace quadriga {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using Args = std::vector<std::string>;

class CommandLine : public testing::Test {
 protected:
  void SetUp() override {
    fs::create_directories(folder_);
    options_.group("Model");
    options_.add("model_name_or_path", &model_, "A folder | a hub name.");
    options_.add("token", &token_, "For private models.").affects_result();
    options_.add("crf", &crf_, "Add a CRF.");
    options_.add("labels", &labels_, "Tags.");
    options_.group("Training");
    options_.add("learning_rate", &rate_, "Peak rate.").at_least(0).below(1).affects_result();
    options_.add("max_steps", &steps_, "Updates.").affects_result();
    options_.add("save_total_limit", &limit_, "Checkpoints kept.").above(0).at_most(9);
    options_.add("greater_is_better", &greater_, "Direction.");
    options_.add("eval_strategy", &strategy_, "When.")
        .alias("evaluation_strategy")
        .choices({"no", "steps", "epoch"});
  }
  void TearDown() override { fs::remove_all(folder_); }

  // What is logged.
  std::string parse(const Args& args, const OptionSet& train = {}) {
    testing::internal::CaptureStderr();
    EXPECT_NO_THROW(parse_command_line(args, options_, train));
    return testing::internal::GetCapturedStderr();
  }

  std::string refusal(const Args& args) {
    try {
      parse_command_line(args, options_);
    } catch (const UserError& error) {
      return error.what();
    }
    ADD_FAILURE() << "accepted: " << join(args, " ");
    return "";
  }

  std::string file(const std::string& name, const std::string& text) {
    write_file(folder_ / name, text);
    return folder_ / name;
  }

  fs::path folder_ = fs::temp_directory_path() / cat("quadriga-options-", ::getpid());
  OptionSet options_;
  std::string model_;
  std::string token_;
  bool crf_ = false;
  Args labels_;
  double rate_ = 5e-5;
  int64_t steps_ = 100;
  std::optional<int64_t> limit_;
  std::optional<bool> greater_;
  std::string strategy_ = "epoch";
};

TEST_F(CommandLine, ReadsEverySpellingOfAFlag) {
  EXPECT_EQ(parse({"--model-name_or-path=a-b=c", "--learning_rate", "2e-5", "--max_steps", "-1",
                   "--evaluation-strategy", "steps"}),
            "");
  EXPECT_EQ(model_, "a-b=c");
  EXPECT_EQ(rate_, 2e-5);
  EXPECT_EQ(steps_, -1);
  EXPECT_EQ(strategy_, "steps");
  EXPECT_TRUE(options_.given("eval_strategy"));
  EXPECT_FALSE(options_.given("crf"));
  EXPECT_EQ(limit_, std::nullopt);
}

TEST_F(CommandLine, ReadsSwitches) {
  const std::vector<std::pair<Args, bool>> cases = {
      {{"--crf"}, true},         {{"--crf", "False"}, false}, {{"--crf", "yes"}, true},
      {{"--no_crf"}, false},     {{"--crf=1"}, true},         {{"--crf", "--no-crf"}, false},
      {{"--crf", "True"}, true}, {{"--crf=0"}, false}};
  for (const auto& [args, expected] : cases) {
    parse(args);
    EXPECT_EQ(crf_, expected) << join(args, " ");
  }
  parse({"--no_greater_is_better"});
  EXPECT_EQ(greater_, false);
}

TEST_F(CommandLine, ReadsLists) {
  for (const Args& args : {Args{"--labels", "O", "B-X", "I-X"}, Args{"--labels=O,B-X,I-X"},
                           Args{"--labels", "O, B-X, I-X"}, Args{"--labels", "O B-X I-X"},
                           Args{"--labels", "old", "--labels", "O,B-X", "I-X"}}) {
    parse(args);
    EXPECT_THAT(labels_, ElementsAre("O", "B-X", "I-X"));
  }
  parse({"--labels", ",", "$,", "-LRB-", "New York"});
  EXPECT_THAT(labels_, ElementsAre(",", "$,", "-LRB-", "New York"));
}

TEST_F(CommandLine, WholeNumbersStayExact) {
  parse({"--max_steps", "9007199254740993", "--save_total_limit", "9.0"});
  EXPECT_EQ(steps_, 9007199254740993);
  EXPECT_EQ(limit_, 9);
}

TEST_F(CommandLine, RefusesWrongValues) {
  for (const char* rate : {"nan", "inf", "-1e-9", "1", "1e999", "0.1x", "", "+-0"}) {
    EXPECT_THAT(refusal({"--learning_rate", rate}),
                HasSubstr(cat("--learning_rate: expected a number, at least 0 and below 1, found ",
                              quote(rate))));
  }
  for (const char* steps : {"1.5", "99999999999999999999", "0x10", "ten"}) {
    EXPECT_THAT(refusal({"--max_steps", steps}), HasSubstr("expected a whole number"));
  }
  EXPECT_THAT(refusal({"--save_total_limit", "0"}), HasSubstr("above 0 and at most 9"));
  EXPECT_THAT(refusal({"--max_steps", "--crf"}), HasSubstr("found no value"));
  EXPECT_THAT(refusal({"--labels"}), HasSubstr("found no value"));
  EXPECT_THAT(refusal({"--max_steps", "1", "run.yaml"}), HasSubstr("expected one value"));
  EXPECT_THAT(refusal({"--crf", "maybe"}), HasSubstr("expected true or false"));
  EXPECT_THAT(refusal({"--no_max_steps"}), HasSubstr("unknown option"));
  EXPECT_THAT(refusal({"train.conll"}), HasSubstr("expected a flag"));
  EXPECT_THAT(refusal({"--crf", "-max_steps", "3"}), HasSubstr("Write --max_steps."));
}

TEST_F(CommandLine, SuggestsTheNearestName) {
  EXPECT_THAT(refusal({"--lerning_rate", "1"}), HasSubstr("Did you mean --learning_rate?"));
  EXPECT_THAT(refusal({"--model_name", "m"}), HasSubstr("Did you mean --model_name_or_path?"));
  EXPECT_THAT(refusal({"--deepsped"}), HasSubstr("Did you mean --deepspeed?"));
  EXPECT_THAT(refusal({"--eval_strategy", "epochs"}), HasSubstr("Did you mean epoch?"));
  EXPECT_THAT(refusal({"--zzzzzz"}), HasSubstr("--help"));
}

TEST_F(CommandLine, NamesEveryMissingOption) {
  std::string task;
  std::string output;
  options_.add("task", &task, "").required();
  options_.add("output_dir", &output, "").required();
  EXPECT_THAT(refusal({}), HasSubstr("--task, --output_dir are required"));
  EXPECT_THAT(refusal({"--task", "t", "--output_dir="}), HasSubstr("--output_dir is required"));
}

TEST_F(CommandLine, ReadsYamlAsText) {
  parse({file("run.yaml",
              "\xEF\xBB\xBFlearning_rate: 2e-5\neval_strategy: no\ncrf: yes\nmax-steps: 7\n"
              "save_total_limit: null\nmodel_name_or_path: 007\n"
              "labels: [null, NA, 007, NULL, no, 1.50, \"a,b\"]\n"),
         "--max_steps", "8"});
  EXPECT_EQ(rate_, 2e-5);
  EXPECT_EQ(strategy_, "no");
  EXPECT_TRUE(crf_);
  EXPECT_EQ(steps_, 8);
  EXPECT_FALSE(options_.given("save_total_limit"));
  EXPECT_EQ(model_, "007");
  EXPECT_THAT(labels_, ElementsAre("null", "NA", "007", "NULL", "no", "1.50", "a,b"));
}

TEST_F(CommandLine, ReadsJson) {
  parse({file("run.json", R"({"learning_rate": 3e-05, "crf": true, "labels": ["\ud83d\ude00", 1],
      "eval_strategy": "steps", "evaluation_strategy": null, "dtype": "int8", "fsdp": [],
      "lr_scheduler_kwargs": {}, "accelerator_config": {"split_batches": false}})"),
         "--dtype", "float32"});
  EXPECT_EQ(rate_, 3e-5);
  EXPECT_TRUE(crf_);
  EXPECT_EQ(strategy_, "steps");
  EXPECT_THAT(labels_, ElementsAre("\xF0\x9F\x98\x80", "1"));
}

TEST_F(CommandLine, PlacesAFaultInAFile) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"a.yaml", "crf: true\nmax_steps: many\n", "a.yaml:2: max_steps: expected a whole number"},
      {"a.yaml", "crf: true\n\nmax_step: 1\n", "a.yaml:3: max_step: unknown option"},
      {"a.yaml", "crf: true\nlabels: a: b\n", "a.yaml:2: not valid YAML"},
      {"a.yaml", "labels: &a [*a]\n", "found a nested value"},
      {"a.yaml", "labels:\n- a\n-\n- b\n", "a.yaml:1: labels: the list has an empty item"},
      {"a.yaml", "max_steps: [1]\n", "found a list"},
      {"a.yaml", "crf: true\n---\ncrf: false\n", "expected one mapping"},
      {"a.yaml", "[a]: b\n", "expected one mapping"},
      {"a.yaml", "", "expected one mapping"},
      {"a.yaml", "{crf: true},", "expected one mapping"},
      {"a.yaml", "labels: " + std::string(100000, '['), "not valid YAML"},
      {"a.json", "{\n\"crf\": tru}", "line 2"},
      {"a.json", "[]", "expected one mapping"},
      {"a.json", R"({"crf": {"a": 1}})", "a.json: crf: expected true or false"},
      {"a.yaml", "crf: &a {b: *a}\n", "a.yaml:1: crf: expected true or false"},
      {"a.json", R"({"parallelism_config": {"a": 1}})",
       "a.json: parallelism_config: not supported"}};
  for (const auto& [name, text, message] : cases) {
    EXPECT_THAT(refusal({file(name, text)}), HasSubstr(message));
  }
  EXPECT_THAT(refusal({folder_ / "absent.yaml"}), HasSubstr("absent.yaml"));
}

TEST_F(CommandLine, KeepsTheTokenOutOfSight) {
  for (const Args& args :
       {Args{"--token", "SECRET", "SECRET"}, Args{"--tokn=SECRET"}, Args{"--tokn SECRET"},
        Args{"--crf", "-token", "SECRET"}, Args{"token=SECRET"}, Args{"--use_auth_token", "SECRET"},
        Args{file("a.json", R"({"token": "SECRET)")}, Args{file("a.yaml", "token: [SECRET]")}}) {
    EXPECT_THAT(refusal(args), Not(HasSubstr("SECRET")));
  }
  EXPECT_THAT(parse({"--token", "SECRET", "--hub_token", "SECRET"}), Not(HasSubstr("SECRET")));
  EXPECT_EQ(token_, "SECRET");
  EXPECT_THAT(options_.result_values(),
              ElementsAre(Pair("--learning_rate", "5e-05"), Pair("--max_steps", "100")));
}

TEST_F(CommandLine, AnswersTrainerFlagsByValue) {
  EXPECT_EQ(parse({"--group_by_length"}),
            "--group_by_length has no effect. Batches hold no padding.\n");
  EXPECT_THAT(parse({"--no_dataloader_pin_memory", "--dataloader_num_workers", "4"}),
              HasSubstr("--dataloader_pin_memory, --dataloader_num_workers have no effect."));
  EXPECT_THAT(parse({"--tf32", "false", "--dtype", "float32", "--report_to", "none", "--local_rank",
                     "-1", "--push_to_hub", "False", "--use_ipex=0", "--fsdp="}),
              testing::MatchesRegex("[^\n]* have no effect. Quadriga already works that way.\n"));
  EXPECT_THAT(refusal({"--dtype", "int8"}),
              AllOf(HasSubstr("--dtype: \"int8\" is not supported"), HasSubstr("fp32")));
  for (const Args& args :
       {Args{"--push_to_hub"}, Args{"--mp_parameters", "a=1"}, Args{"--optim_args"},
        Args{"--tp_size", "2"}, Args{"--past_index", "8"}}) {
    EXPECT_THAT(refusal(args), HasSubstr("not supported"));
  }
  EXPECT_THAT(refusal({"--tf32", "run.yaml"}), HasSubstr("expected true or false"));
}

TEST_F(CommandLine, AnswersOptionsOfTrainInOtherCommands) {
  OptionSet train;
  int64_t seed = 42;
  bool first = false;
  train.add("seed", &seed, "").required();
  train.add("logging_first_step", &first, "");
  EXPECT_EQ(parse({"--seed", "1", "--no_logging_first_step"}, train),
            "--seed, --logging_first_step have no effect. Only the train command uses that.\n");
  EXPECT_EQ(seed, 42);
}

TEST_F(CommandLine, HelpShowsDefaultsByGroup) {
  parse({"--learning_rate", "0.5"});
  EXPECT_THAT(help_text(options_),
              AllOf(HasSubstr("Training:\n  --learning_rate\n      Peak rate. [a number, at least "
                              "0 and below 1; default 5e-05]\n"),
                    HasSubstr("--eval_strategy, --evaluation_strategy\n")));
  EXPECT_THAT(reference_markdown(options_),
              AllOf(HasSubstr("### Model\n"), HasSubstr("A folder \\| a hub name."),
                    HasSubstr("| `--max_steps` | Updates. | a whole number | `100` |\n")));
  EXPECT_THAT(trainer_flags_markdown(options_), HasSubstr("`--tp_size` (other than 0, 1)"));
}

TEST(TrainerFlags, EachHasOneAnswer) {
  std::set<std::string> names;
  for (const TrainerFlag& flag : trainer_flags()) {
    EXPECT_TRUE(names.insert(flag.name).second) << flag.name;
  }
}

}  // namespace
}  // namespace quadriga
