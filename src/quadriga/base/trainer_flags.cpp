#include "quadriga/base/trainer_flags.h"

#include <algorithm>
#include <array>
#include <sstream>

namespace quadriga {
namespace {

using enum TrainerFlag::Answer;

constexpr auto kTable = std::to_array<FlagRow>({
    {kNoEffect,
     "fp16_full_eval=false bf16_full_eval=false tf32=false fp16_opt_level=O1 "
     "fp16_backend=auto half_precision_backend=auto",
     "Arithmetic is full fp32, or what --bf16 or --fp16 asks for."},
    {kNoEffect,
     "per_device_eval_batch_size=8 per_gpu_eval_batch_size eval_accumulation_steps "
     "gradient_checkpointing_kwargs "
     "activation_checkpointing_kwargs auto_find_batch_size=false torch_empty_cache_steps "
     "low_cpu_mem_usage=false",
     "Memory is planned; see quadriga plan."},
    {kNoEffect,
     "group_by_length=false length_column_name=length sortish_sampler=false "
     "pad_to_max_length=false pad_to_multiple_of",
     "Batches hold no padding."},
    {kNoEffect,
     "torch_compile=false torch_compile_backend torch_compile_mode torchdynamo jit_mode_eval=false "
     "use_ipex=false use_liger_kernel=false liger_kernel_config attn_implementation",
     "Quadriga chooses its own kernels."},
    {kNoEffect,
     "dataloader_num_workers=0 dataloader_pin_memory=true dataloader_persistent_workers=false "
     "dataloader_prefetch_factor dataloader_multiprocessing_context dataloader_in_order=true "
     "preprocessing_num_workers overwrite_cache=false remove_unused_columns=true label_names "
     "use_fast_tokenizer=true",
     "Quadriga reads and tokenizes the files itself on each run."},
    {kNoEffect,
     "ddp_find_unused_parameters=false ddp_bucket_cap_mb ddp_broadcast_buffers=false "
     "ddp_static_graph=false ddp_backend=gloo xpu_backend _n_gpu=-1 "
     "accelerator_config log_on_each_node=true save_on_each_node=false",
     "Quadriga starts and joins its own workers; see --devices and --global_batch_size."},
    {kNoEffect, "full_determinism=false",
     "A run is the same on any devices: to rounding on GPUs, and bit for bit on one CPU layout."},
    {kNoEffect, "average_tokens_across_devices=true",
     "A loss is always averaged over the whole step."},
    {kNoEffect,
     "report_to=none run_name project=huggingface logging_dir trackio_space_id=trackio "
     "trackio_bucket_id trackio_static_space_id",
     "No tracker is told; the log is in trainer_state.json."},
    {kNoEffect,
     "log_level=passive log_level_replica=warning debug logging_nan_inf_filter=true "
     "skip_memory_metrics=true include_tokens_per_second=false include_num_input_tokens_seen=no",
     "There is one form of log, and the results always include speed and memory."},
    {kNoEffect,
     "prediction_loss_only=false eval_do_concat_batches=true eval_use_gather_object=false "
     "batch_eval_metrics=false include_for_metrics include_inputs_for_metrics=false "
     "use_legacy_prediction_loop=false",
     "Evaluation always gives the loss and the task's metrics."},
    {kNoEffect,
     "save_safetensors=true save_only_model=false restore_callback_states_from_checkpoint=false "
     "enable_jit_checkpoint=false",
     "A checkpoint is always safetensors, with all that an exact resume needs."},
    {kNoEffect,
     "hub_model_id hub_strategy=every_save hub_token hub_private_repo=false hub_always_push=false "
     "hub_revision push_to_hub_model_id push_to_hub_organization push_to_hub_token",
     "Nothing is uploaded."},
    {kNoEffect, "fsdp_min_num_params=0 fsdp_transformer_layer_cls_to_wrap",
     "Quadriga chooses the units in which a model is sharded."},
    {kNoEffect, "tpu_metrics_debug=false ray_scope=last use_cache=false",
     "This build lacks the feature being configured."},
    {kNoEffect, "trust_remote_code=false", "A checkpoint's code is never run."},

    {kMapped, "deepspeed",
     "Gives the strategy, offload, precision, clipping, batch, optimiser and schedule."},
    {kMapped, "fsdp fsdp_config", "Give the strategy, offload and gradient checkpointing."},
    {kMapped, "sharded_ddp", "Gives the strategy and offload."},

    {kRefused, "optim_args optim_target_modules",
     "The optimiser is AdamW or Adafactor, with the Trainer's settings."},
    {kRefused, "task_name=ner",
     "Give --task, and name the column of labels with --label_column_name."},
    {kNoEffect, "shuffle_train_dataset=true shuffle_seed",
     "Examples are always shuffled, by --data_seed."},
    {kNoEffect, "metric_name lang", "Evaluation always gives all of the task's metrics."},
    {kNoEffect, "remove_columns", "Columns that the task does not take are passed over."},
    {kNoEffect, "model_type", "The model's config.json gives its type."},
    {kRefused, "text_column_delimiter",
     "Two columns are read as a pair of texts, and are not joined."},
    {kRefused, "resize_position_embeddings=false", "Sources are cut to the model's positions."},
    {kRefused, "evaluate_during_training=false", "Give --eval_strategy steps."},
    {kRefused, "lr_scheduler=linear", "Give --lr_scheduler_type."},
    {kRefused, "test_max_target_length", "--generation_max_length applies to every stage."},
    {kRefused, "dropout attention_dropout encoder_layerdrop decoder_layerdrop",
     "Set it in the config.json of a copy of the model."},
    {kRefused, "lr_scheduler_kwargs", "Each schedule has the shape that is the Trainer's default."},
    {kRefused, "mp_parameters parallelism_config tp_size=0=1",
     "A model is split by --strategy, into whole layers or ZeRO's shards."},
    {kNoEffect, "local_rank=-1", "A rank is read from its launcher's environment variables."},
    {kRefused, "use_mps_device=false", "Quadriga computes on CPUs, NVIDIA GPUs and XLA."},
    {kRefused, "dtype=auto=float32 torch_dtype=auto=float32", "Weights are held in fp32."},
    {kRefused, "dataloader_drop_last=false", "No example is dropped to fill a batch."},
    {kRefused, "train_sampling_strategy=random=group_by_length",
     "Examples are shuffled by --data_seed."},
    {kRefused, "ignore_data_skip=false",
     "A resumed run always goes on from its place in the data."},
    {kRefused, "label_all_tokens=false", "Only a word's first piece carries its tag."},
    {kRefused, "neftune_noise_alpha", "No noise is added to embeddings."},
    {kRefused, "config_name config_overrides", "The model's own config.json is used."},
    {kRefused, "use_auth_token", "Give --token, or set HF_TOKEN."},
    {kRefused, "push_to_hub=false", "Nothing is uploaded; upload --output_dir after the run."},
    {kRefused, "past_index=-1", "No state is carried from one step to the next."},
    {kRefused, "ignore_pad_token_for_loss=true", "There is no padding to count in the loss."},
    {kRefused, "keep_linebreaks=true", "Plain text is read with its line breaks."},
});

}  // namespace

std::vector<TrainerFlag> expand_rows(std::span<const FlagRow> rows) {
  std::vector<TrainerFlag> flags;
  for (const FlagRow& row : rows) {
    std::istringstream words(row.flags);
    for (std::string word; words >> word;) {
      TrainerFlag flag{.answer = row.answer, .reason = row.reason};
      std::istringstream parts(row.prefix + word);
      std::getline(parts, flag.name, '=');
      for (std::string value; std::getline(parts, value, '=');) flag.idle_values.push_back(value);
      flags.push_back(std::move(flag));
    }
  }
  return flags;
}

bool TrainerFlag::is_switch() const {
  return !idle_values.empty() && (idle_values.front() == "true" || idle_values.front() == "false");
}

bool TrainerFlag::is_idle(const Setting& setting) const {
  if (setting.form == Setting::Form::kNull) return true;
  if (is_switch()) return setting.truth() == parse_truth(idle_values.front());
  if (setting.words.empty()) return setting.form == Setting::Form::kList;
  return std::ranges::all_of(setting.words, [&](const std::string& word) {
    if (word.empty() || word == "{}" || std::ranges::contains(idle_values, word)) return true;
    return idle_values.empty() && parse_truth(word) == false;
  });
}

const std::vector<TrainerFlag>& trainer_flags() {
  static const std::vector<TrainerFlag> kFlags = expand_rows(kTable);
  return kFlags;
}

const TrainerFlag* find_trainer_flag(const std::string& name) {
  const auto found = std::ranges::find(trainer_flags(), name, &TrainerFlag::name);
  return found == trainer_flags().end() ? nullptr : &*found;
}

}  // namespace quadriga
