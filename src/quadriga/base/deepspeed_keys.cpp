#include <array>

#include "quadriga/base/deepspeed.h"

namespace quadriga {
namespace {

using enum TrainerFlag::Answer;

constexpr const char* kTuning = "Only DeepSpeed's own engine is tuned that way.";
constexpr const char* kFp32 = "Weights, gradients and the optimiser's state are held in fp32.";

constexpr const char* kLossScaling =
    "auto_cast loss_scale initial_scale_power loss_scale_window hysteresis consecutive_hysteresis "
    "min_loss_scale immediate_grad_update check_grad_overflow";
constexpr const char* kOffloadBuffers =
    "pin_memory buffer_count buffer_size max_in_cpu nvme_path pipeline_read pipeline_write "
    "fast_init ratio super_offload cpuadam_cores_perc";
// DeepSpeed takes these with and without "stage3_".
constexpr const char* kStage3 =
    "prefetch_bucket_size param_persistence_threshold model_persistence_threshold "
    "max_live_parameters max_reuse_distance gather_16bit_weights_on_model_save "
    "module_granularity_threshold use_all_reduce_for_fetch_params allgather_sequential";
constexpr const char* kBf16State =
    "bf16_master_weights_and_grads=false bf16_optimizer_states=false";

constexpr auto kTable = std::to_array<FlagRow>({
    {kNoEffect,
     "steps_per_print wall_clock_breakdown memory_breakdown dump_state log_level timers "
     "flops_profiler comms_logger tensorboard wandb comet csv_monitor prescale_gradients "
     "gradient_predivide_factor sparse_gradients disable_allgather disable_python_gc "
     "communication_data_type seq_parallel_communication_data_type data_types.grad_accum_dtype "
     "zero_allow_untested_optimizer zero_force_ds_cpu_optimizer aio checkpoint nebula compile "
     "graph_harvesting use_data_before_expert_parallelism vocabulary_size optimizer.legacy_fusion "
     "optimizer.params.foreach optimizer.params.fused optimizer.params.set_grad_none",
     kTuning},
    {kNoEffect,
     "contiguous_gradients overlap_comm reduce_scatter reduce_bucket_size allgather_partitions "
     "allgather_bucket_size use_multi_rank_bucket_allreduce round_robin_gradients sub_group_size "
     "load_from_fp32_weights elastic_checkpoint ignore_unused_parameters legacy_stage1 "
     "cpu_offload_use_pin_memory memory_efficient_linear pipeline_loading_checkpoint "
     "override_module_apply log_trace_cache_warnings enable_sanity_checks leaf_module reflow "
     "parameter_alignment retain_gpu_grad_partition_until_step zero_hpz_partition_size "
     "mics_shard_size mics_hierarchical_params_gather stage3_gather_fp16_weights_on_model_save",
     kTuning, "zero_optimization."},
    {kNoEffect, kStage3, kTuning, "zero_optimization.stage3_"},
    {kNoEffect, kStage3, kTuning, "zero_optimization."},
    {kNoEffect, kOffloadBuffers, kTuning, "zero_optimization.offload_optimizer."},
    {kNoEffect, kOffloadBuffers, kTuning, "zero_optimization.offload_param."},
    {kNoEffect, kLossScaling, kTuning, "fp16."},
    {kNoEffect, kLossScaling, kTuning, "bf16."},
    {kNoEffect, kLossScaling, kTuning, "bfloat16."},
    {kNoEffect, "cpu_offload_param cpu_offload_params", kWeightsStay, "zero_optimization."},
    {kNoEffect, "activation_checkpointing",
     "As in the Trainer, only --gradient_checkpointing turns that on."},
    {kNoEffect, "pipeline", "A pipeline is set by --pipeline_stages."},
    {kNoEffect, "deterministic_mode", "A run is the same on any devices, to rounding."},

    {kRefused,
     "fp16.fp16_master_weights_and_grads=false optimizer.params.fp32_optimizer_states=true "
     "data_types.param_dtype=fp32 data_types.buffer_dtype=fp32",
     kFp32},
    {kRefused, kBf16State, kFp32, "bf16."},
    {kRefused, kBf16State, kFp32, "bfloat16."},
    {kRefused, "weights=false nontrainable_weights=false gradients=false", kFp32,
     "zero_optimization.zero_quantized_"},
    {kRefused, "compression_training quantize_training weight_quantization", kFp32},
    {kRefused, "amp torch_autocast", "Mixed precision is fp16.enabled or bf16.enabled."},
    {kRefused, "amsgrad=false bias_correction=true maximize=false", "The optimiser is plain AdamW.",
     "optimizer.params."},
    {kRefused, "optimizer.params.max_grad_norm zero_optimization.compute_grad_norm=true",
     "Clipping is set by gradient_clipping."},
    {kRefused, "scheduler.params.last_batch_iteration=-1",
     "A schedule starts at its beginning, or where --resume_from_checkpoint left it."},
    {kRefused,
     "gradient_allreduce_op=mean managed_gradient_accumulation=true zero_optimization.zenflow",
     "Each step updates every weight with the mean gradient of its batch."},
    {kRefused,
     "dataloader_drop_last=false data_efficiency curriculum_learning elasticity autotuning",
     "Every example is used whole, in batches of one size."},
    {kRefused, "sparse_attention progressive_layer_drop eigenvalue hybrid_engine",
     "The model runs as its config.json describes it."},
    {kRefused, "tensor_parallel expert_parallel sequence_parallel_size=1",
     "A model is split by --strategy, into whole layers or ZeRO's shards."},
});

}  // namespace

std::span<const FlagRow> other_deepspeed_keys() { return kTable; }

}  // namespace quadriga
