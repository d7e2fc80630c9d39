// --deepspeed, --fsdp and --sharded_ddp.

#include <gmock/gmock.h>
#include <unistd.h>

#include "quadriga/base/command_line.h"
#include "quadriga/base/error.h"
#include "quadriga/base/files.h"
#include "quadriga/base/strings.h"

namespace quadriga {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Args = std::vector<std::string>;
using Values = std::map<std::string, std::string>;

// Stands in for a command's options, whose owners need LibTorch.
class Command {
 public:
  explicit Command(bool training) {
    add<std::string>("strategy", "auto");
    for (const char* name : {"fp16", "bf16"}) add(name, false);
    if (!training) return;
    for (const char* name : {"offload", "gradient_checkpointing"}) add(name, std::optional<bool>());
    add("global_batch_size", std::optional<int64_t>()).at_least(1);
    add<int64_t>("per_device_train_batch_size", 8).at_least(1);
    add<int64_t>("gradient_accumulation_steps", 1).at_least(1);
    add<int64_t>("max_steps", -1);
    add<std::string>("optim", "adamw_torch");
    for (const char* name : {"adafactor", "decay_all_weights"}) add(name, false);
    add<std::string>("lr_scheduler_type", "linear");
    add<std::string>("warmup_type", "log");
    const std::map<std::string, double> numbers{
        {"learning_rate", 5e-5}, {"adam_beta1", 0.9},    {"adam_beta2", 0.999},
        {"adam_epsilon", 1e-8},  {"weight_decay", 0},    {"max_grad_norm", 1},
        {"warmup_steps", 0},     {"warmup_ratio", 0},    {"warmup_min_lr", 0},
        {"cos_min_ratio", 1e-4}, {"num_train_epochs", 3}};
    for (const auto& [name, value] : numbers) add(name, value).at_least(0);
  }

  OptionSet options;

 private:
  template <class Value>
  Option& add(const std::string& name, Value initial) {
    const auto value = std::make_shared<Value>(std::move(initial));
    values_.push_back(value);
    return options.add(name, value.get(), "");
  }

  std::vector<std::shared_ptr<void>> values_;
};

// A config with all that the usual ones for the Trainer have.
constexpr const char* kUsualConfig = R"({
  "train_batch_size": "auto", "train_micro_batch_size_per_gpu": "auto",
  "gradient_accumulation_steps": "auto", "gradient_clipping": "auto",
  "steps_per_print": 2000, "wall_clock_breakdown": false,
  "bf16": {"enabled": "auto"}, "amp": {"enabled": "auto", "opt_level": "auto"},
  "fp16": {"enabled": "auto", "hysteresis": 2, "initial_scale_power": 16, "loss_scale": 0,
           "loss_scale_window": 1000, "min_loss_scale": 1},
  "optimizer": {"type": "AdamW",
                "params": {"betas": "auto", "eps": "auto", "lr": "auto", "weight_decay": "auto"}},
  "scheduler": {"type": "WarmupLR", "params": {
    "warmup_max_lr": "auto", "warmup_min_lr": "auto", "warmup_num_steps": "auto"}},
  "zero_optimization": {
    "stage": 3, "allgather_bucket_size": 2e8, "allgather_partitions": true,
    "contiguous_gradients": true, "overlap_comm": true, "reduce_bucket_size": "auto",
    "reduce_scatter": true, "round_robin_gradients": true, "sub_group_size": 1e9,
    "offload_optimizer": {"device": "cpu", "pin_memory": true},
    "offload_param": {"device": "cpu", "pin_memory": true},
    "stage3_gather_16bit_weights_on_model_save": true, "stage3_max_live_parameters": 1e9,
    "stage3_max_reuse_distance": 1e9, "stage3_param_persistence_threshold": "auto",
    "stage3_prefetch_bucket_size": "auto"}})";

class ShardingFlags : public testing::Test {
 protected:
  void SetUp() override { fs::create_directories(folder_); }
  void TearDown() override { fs::remove_all(folder_); }

  Values parse(const Args& args, bool training = true) {
    Command command(training);
    testing::internal::CaptureStderr();
    try {
      parse_command_line(args, command.options, Command(true).options);
    } catch (const UserError& error) {
      ADD_FAILURE() << error.what();
    }
    log_ = testing::internal::GetCapturedStderr();
    return command.options.shared_values();
  }

  void expect_same(const Args& args, const Args& flags, bool training = true) {
    const Values expected = parse(flags, training);
    EXPECT_EQ(parse(args, training), expected) << join(args, " ");
  }

  static std::string refusal(const Args& args) {
    try {
      Command command(true);
      parse_command_line(args, command.options);
    } catch (const UserError& error) {
      return error.what();
    }
    return "accepted: " + join(args, " ");
  }

  std::string file(const std::string& name, const std::string& text) {
    write_file(folder_ / name, text);
    return folder_ / name;
  }

  fs::path folder_ = fs::temp_directory_path() / cat("quadriga-sharding-", ::getpid());
  std::string log_;
};

Args words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

Args deepspeed(const std::string& keys, const std::string& flags = "") {
  Args args = words(flags);
  args.insert(args.end(), {"--deepspeed", cat("{", keys, "}")});
  return args;
}

std::string section(const std::string& name, const std::string& type, const std::string& params) {
  return cat('"', name, R"(": {"type": ")", type, R"(", "params": {)", params, "}}");
}

TEST_F(ShardingFlags, AutoTakesTheFlags) {
  const std::string flags = "--learning_rate 3e-5 --bf16 --warmup_ratio 0.1 --adam_beta2 0.98 ";
  expect_same(words(flags + "--deepspeed " + file("ds.json", kUsualConfig)),
              words(flags + "--strategy zero3 --offload --lr_scheduler_type WarmupLR"));
  EXPECT_THAT(log_, HasSubstr("Mapped to --strategy zero3 --offload true --lr_scheduler_type"));
  EXPECT_THAT(log_, testing::ContainsRegex("steps_per_print[^\n]*zero_optimization.overlap_comm"));
  EXPECT_THAT(log_, HasSubstr("zero_optimization.offload_param.device has no effect. Weights"));
}

TEST_F(ShardingFlags, ValuesActAsFlags) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"("zero_optimization": {"stage": 0})", "--strategy data"},
      {R"("zero_optimization": {"stage": 1, "cpu_offload": true})", "--strategy zero1 --offload"},
      {R"("zero_optimization": {"offload_optimizer": {"device": "none"}})", "--no_offload"},
      {R"("fp16": {"enabled": true}, "gradient_clipping": 0.5)", "--fp16 --max_grad_norm 0.5"},
      {R"("bfloat16": {"enabled": true}, "optimizer": {}, "scheduler": null)", "--bf16"},
      {R"("train_batch_size": 24, "train_micro_batch_size_per_gpu": 4,
          "gradient_accumulation_steps": 3)",
       "--global_batch_size 24 --per_device_train_batch_size 4 --gradient_accumulation_steps 3"},
      {section("optimizer", "adam", R"("lr": 2e-5, "betas": [0.8, 0.9], "eps": 1e-6)"),
       "--learning_rate 2e-5 --adam_beta1 0.8 --adam_beta2 0.9 --adam_epsilon 1e-6"},
      {section("scheduler", "WarmupDecayLR", R"("total_num_steps": 90, "warmup_num_steps": 9,
          "warmup_min_lr": 1e-6, "warmup_max_lr": 1e-4, "warmup_type": "linear")"),
       "--lr_scheduler_type WarmupDecayLR --max_steps 90 --warmup_steps 9 --warmup_min_lr 1e-6 "
       "--learning_rate 1e-4 --warmup_type linear"},
      {section("optimizer", "AdamW", R"("lr": 0.5)") + "," +
           section("scheduler", "WarmupCosineLR", R"("total_num_steps": "auto",
               "warmup_num_steps": "auto", "warmup_min_ratio": 0.25, "cos_min_ratio": 0.1)"),
       "--learning_rate 0.5 --lr_scheduler_type WarmupCosineLR --warmup_min_lr 0.125 "
       "--cos_min_ratio 0.1"}};
  for (const auto& [keys, flags] : cases) {
    expect_same(deepspeed(keys), words(flags));
    expect_same(deepspeed(keys, flags), words(flags));
  }
}

TEST_F(ShardingFlags, AbsentParametersAreDeepSpeeds) {
  expect_same(deepspeed(section("optimizer", "AdamW", "")), words("--learning_rate 1e-3"));
  expect_same(deepspeed(section("optimizer", "Adam", R"("lr": "auto", "torch_adam": true)")),
              words("--weight_decay 0.01 --decay_all_weights"));
  expect_same(deepspeed(section("scheduler", "WarmupLR", "")),
              words("--lr_scheduler_type WarmupLR --warmup_steps 1000"));
  expect_same(deepspeed(section("scheduler", "WarmupDecayLR", R"("warmup_num_steps": "auto")")),
              words("--lr_scheduler_type WarmupDecayLR --learning_rate 1e-3"));
  expect_same(deepspeed(section("optimizer", "AdamW", "") + "," +
                        section("scheduler", "WarmupLR", R"("warmup_max_lr": 0.2)")),
              words("--lr_scheduler_type WarmupLR --warmup_steps 1000 --learning_rate 0.2"));
  EXPECT_THAT(refusal(deepspeed(section("optimizer", "AdamW", ""), "--adam_beta2 0.98")),
              HasSubstr("optimizer.params.betas, by its absence, asks for --adam_beta2 0.999"));
}

TEST_F(ShardingFlags, CoupledDecayIsRefused) {
  const std::string params = R"("lr": "auto", "weight_decay": "auto", "adam_w_mode": false)";
  expect_same(deepspeed(section("optimizer", "Adam", params)), {});
  expect_same(deepspeed(section("optimizer", "AdamW", params), "--weight_decay 0.1"),
              words("--weight_decay 0.1 --decay_all_weights"));
  EXPECT_THAT(refusal(deepspeed(section("optimizer", "Adam", params), "--weight_decay 0.1")),
              HasSubstr("optimizer.params.adam_w_mode: false is not supported"));
}

TEST_F(ShardingFlags, OneMessageNamesEveryFault) {
  const std::string config =
      file("ds.json", R"({"gradient_clipping": 0.5, "fp16": {"enabled": true},
      "zero_optimization": {"stage": 2, "overlap_com": true}})");
  EXPECT_THAT(
      refusal(words("--max_grad_norm 1.0 --bf16 --strategy zero3 --deepspeed " + config)),
      AllOf(HasSubstr("ds.json: gradient_clipping asks for --max_grad_norm 0.5, but "
                      "--max_grad_norm 1 is given\n"),
            HasSubstr("ds.json: fp16.enabled asks for --bf16 false, but --bf16 true is given\n"),
            HasSubstr("stage asks for --strategy zero2, but --strategy zero3 is given\n"),
            HasSubstr("zero_optimization.overlap_com: unknown key\n  Did you mean overlap_comm?")));
}

TEST_F(ShardingFlags, NamesContradictions) {
  const std::string decay =
      section("scheduler", "WarmupDecayLR", R"("total_num_steps": 50, "warmup_num_steps": 5)");
  const std::vector<std::array<std::string, 3>> cases = {
      {decay, "--num_train_epochs 2", "total_num_steps asks for --max_steps 50, but --num_train"},
      {decay, "--max_steps 60", "but --max_steps 60 is given"},
      {decay, "--warmup_ratio 0.1", "warmup_num_steps asks for --warmup_steps 5, but --warmup_rat"},
      {decay, "--lr_scheduler_type cosine", "scheduler.type asks for --lr_scheduler_type Warmup"},
      {decay + "," + section("optimizer", "AdamW", R"("lr": 0.1)"), "",
       "but --deepspeed: optimizer.params.lr asks for 0.1"},
      {section("optimizer", "AdamW", ""), "--optim adafactor", "but --optim adafactor is given"},
      {section("optimizer", "AdamW", ""), "--adafactor", "but --adafactor true is given"},
      {R"("train_batch_size": 12, "gradient_accumulation_steps": 2)",
       "--per_device_train_batch_size 4",
       "train_batch_size (12) is not a multiple of --per_device_train_batch_size (4) x"},
      {R"("train_micro_batch_size_per_gpu": 5)", "--global_batch_size 8", "not a multiple"},
      {R"("zero_optimization": {"stage": 2})", "--fsdp", "--fsdp asks for --strategy zero3"}};
  for (const auto& [keys, flags, message] : cases) {
    EXPECT_THAT(refusal(deepspeed(keys, flags)), HasSubstr(message));
  }
  expect_same(deepspeed(decay, "--lr_scheduler_type linear --max_steps -1"), deepspeed(decay));
  expect_same(deepspeed(R"("zero_optimization": {"stage": 2})", "--strategy auto"),
              words("--strategy zero2"));
}

TEST_F(ShardingFlags, RefusesKeysByTheirPaths) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {section("optimizer", "Lamb", R"("max_coeff": 1)"), "optimizer.type: expected Adam or AdamW"},
      {section("scheduler", "OneCycle", ""), "scheduler.type: expected WarmupLR"},
      {R"("optimizer": {"params": {"lr": 1}})", "optimizer.type: expected Adam or AdamW, found no"},
      {section("optimizer", "Adam", R"("amsgrad": true)"), "optimizer.params.amsgrad: not supp"},
      {section("optimizer", "Adam", R"("betas": 0.9)"), "betas: expected a list of two numbers"},
      {section("scheduler", "WarmupLR", R"("warmup_num_steps": 0.1)"), "expected a whole number"},
      {section("scheduler", "WarmupLR", R"("total_num_steps": 9)"), "total_num_steps: unknown key"},
      {section("optimizer", "Adam", "") + "," +
           section("scheduler", "WarmupCosineLR", R"("warmup_max_lr": 1)"),
       "scheduler.params.warmup_max_lr: unknown key"},
      {R"("zero_optimization": {"offload_param": {"device": "nvme"}})",
       R"(zero_optimization.offload_param.device: "nvme" is not supported)"},
      {R"("zero_optimization": {"stage": 4})", "stage: expected one of 0, 1, 2, 3"},
      {R"("zero_optimization": {"zero_quantized_weights": true})", "weights: not supported"},
      {R"("stage": 2)", "Did you mean zero_optimization.stage?"},
      {R"("optimiser": {"type": "AdamW"})", "optimiser: unknown key\n  Did you mean optimizer?"},
      {R"("fp16": true)", "fp16: expected a section"},
      {R"("amp": {"enabled": true})", "amp: not supported"},
      {R"("tensor_parallel": {"autotp_size": 2})", "tensor_parallel: not supported"},
      {R"("gradient_clipping": -1)", "gradient_clipping: expected a number"},
      {R"("fp16": )", "--deepspeed: not valid JSON"}};
  for (const auto& [keys, message] : cases) {
    EXPECT_THAT(refusal(deepspeed(keys)), HasSubstr(message));
  }
  EXPECT_THAT(refusal(deepspeed(cases.front().first)), Not(HasSubstr("max_coeff")));
  EXPECT_THAT(refusal({"--deepspeed"}), HasSubstr("expected a JSON file's path"));
  EXPECT_THAT(refusal({"--deepspeed", folder_ / "absent.json"}), HasSubstr("absent.json"));
}

TEST_F(ShardingFlags, ARunFileMayHoldTheConfig) {
  const Values expected = parse({"--deepspeed", file("ds.config", kUsualConfig)});
  EXPECT_EQ(parse({file("run.json", cat(R"({"deepspeed": )", kUsualConfig, "}"))}), expected);
  EXPECT_EQ(parse({file("run.yaml", cat("deepspeed: ", kUsualConfig))}), expected);
  EXPECT_THAT(refusal({file("run.yaml", "deepspeed:\n  fp16:\n    enable: true\n")}),
              HasSubstr("run.yaml:3: deepspeed.fp16.enable: unknown key\n  Did you mean enabled?"));
}

TEST_F(ShardingFlags, EmptyValuesAskForNothing) {
  expect_same({file("run.json", R"({"deepspeed": null, "fsdp": [], "sharded_ddp": "",
                                    "fsdp_config": {"min_num_params": 0, "xla": false}})")},
              {});
  expect_same(words("--deepspeed= --fsdp false --sharded_ddp= --fsdp_config absent.json"), {});
  EXPECT_THAT(log_, HasSubstr("--fsdp_config has no effect. It is read only with --fsdp."));
}

TEST_F(ShardingFlags, OtherCommandsTakeWhatApplies) {
  expect_same(deepspeed(section("optimizer", "Lamb", "") + R"(, "train_batch_size": 4,
                  "fp16": {"enabled": true}, "zero_optimization": {"stage": 3, "cpu_offload": true})"),
              words("--strategy zero3 --fp16"), false);
  EXPECT_THAT(log_, HasSubstr("zero_optimization.cpu_offload, train_batch_size, optimizer have no "
                              "effect. Only the train command uses that."));
  expect_same({"--fsdp", "full_shard offload"}, words("--strategy zero3"), false);
}

TEST_F(ShardingFlags, ReadsFsdpAndShardedDdp) {
  const std::vector<std::pair<Args, std::string>> cases = {
      {{"--fsdp"}, "--strategy zero3"},
      {{"--fsdp", "full_shard auto_wrap offload"}, "--strategy zero3 --offload"},
      {{"--fsdp", "shard_grad_op", "auto_wrap"}, "--strategy zero2"},
      {{"--fsdp", "no_shard"}, "--strategy data"},
      {{file("a.yaml", "fsdp: [hybrid_shard, offload]")}, "--strategy zero3 --offload"},
      {{file("b.yaml", "fsdp: true\nfsdp_config: {reshard_after_forward: false, version: 2}")},
       "--strategy zero2"},
      {{"--fsdp", "True", "--fsdp_config",
        file("fsdp.json", R"({"fsdp_activation_checkpointing": true, "cpu_offload": true,
            "reshard_after_forward": "FULL_SHARD", "transformer_layer_cls_to_wrap": ["Block"]})")},
       "--strategy zero3 --offload --gradient_checkpointing"},
      {{"--fsdp", "--gradient_checkpointing", "--fsdp_config",
        R"({"activation_checkpointing": false})"},
       "--strategy zero3 --gradient_checkpointing"},
      {{"--sharded_ddp"}, "--strategy zero2"},
      {{"--sharded_ddp", "simple"}, "--strategy zero2"},
      {{"--sharded_ddp", "zero_dp_3 offload auto_wrap"}, "--strategy zero3 --offload"}};
  for (const auto& [args, flags] : cases) expect_same(args, words(flags));
}

TEST_F(ShardingFlags, RefusesFaultsInFsdp) {
  EXPECT_THAT(refusal({"--fsdp", "ful_shard"}), HasSubstr("Did you mean full_shard?"));
  EXPECT_THAT(refusal({"--sharded_ddp", "zero_dp_2 zero_dp_3"}), HasSubstr("asks for zero2"));
  EXPECT_THAT(refusal({"--fsdp", "offload", "--no_offload"}),
              HasSubstr("--offload false is given"));
  EXPECT_THAT(refusal({"--fsdp", "--fsdp_config", R"({"xla": true, "cpu_ofload": true})"}),
              AllOf(HasSubstr("xla: not supported"), HasSubstr("Did you mean cpu_offload?")));
}

}  // namespace
}  // namespace quadriga
