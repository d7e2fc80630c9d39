#include "quadriga/base/strings.h"
#include "quadriga/models/families.h"
#include "quadriga/nn/backbone.h"

namespace quadriga {
namespace {

// No box is further from another, nor any token.
constexpr int64_t kFarthestBias = 1 << 16;

Architecture bert_on_pages(const ModelConfig& config, const std::string& prefix) {
  Architecture model = describe_bert_under(config, prefix);
  const int64_t width = model.encoder->width;
  const int64_t coordinates = config.size("max_2d_position_embeddings", 1024);
  expect_of(config, coordinates > kPageScale,
            cat("max_2d_position_embeddings is ", coordinates, ", and boxes reach ", kPageScale));
  model.encoder->page = PageSpec{coordinates, width, width};
  model.idle = {{model.classifier.hidden + ".weight", {width, width}},
                {model.classifier.hidden + ".bias", {width}}};
  model.classifier = {};
  model.tagger_dropout = model.encoder->dropout.embeddings;
  return model;
}

template <class Number, size_t kCount>
std::array<Number, kCount> numbers_in(const ModelConfig& config, const std::string& key,
                                      const std::array<Number, kCount>& fallback) {
  if (!config.has(key)) return fallback;
  const Json& list = config.json().at(key);
  expect_of(config,
            list.is_array() && list.size() == kCount && std::ranges::all_of(list, &Json::is_number),
            cat(key, " is not a list of ", kCount, " numbers"));
  return list.get<std::array<Number, kCount>>();
}

// The keys are detectron2's, and so are the values of those that are left out. But for
// FREEZE_AT: a model that transformers has loaded trains every stage.
BackboneSpec backbone_in(const ModelConfig& model, const std::string& name) {
  const Json levels = {"res2", "res3", "res4", "res5"};
  const ModelConfig config = model.has("detectron2_config_args")
                                 ? model.section("detectron2_config_args")
                                 : ModelConfig::of({{"MODEL.PIXEL_STD", {57.375, 57.120, 58.395}},
                                                    {"MODEL.RESNETS.DEPTH", 101},
                                                    {"MODEL.RESNETS.NUM_GROUPS", 32},
                                                    {"MODEL.RESNETS.WIDTH_PER_GROUP", 8},
                                                    {"MODEL.RESNETS.STRIDE_IN_1X1", false}},
                                                   model.path().string());
  config.require("MODEL.BACKBONE.NAME", "build_resnet_fpn_backbone");
  config.require("MODEL.RESNETS.NORM", "FrozenBN");
  config.require("MODEL.RESNETS.RES5_DILATION", 1);
  config.require("MODEL.RESNETS.DEFORM_ON_PER_STAGE", {false, false, false, false});
  config.require("MODEL.RESNETS.OUT_FEATURES", levels);
  config.require("MODEL.FPN.IN_FEATURES", levels);
  config.require("MODEL.FPN.NORM", "");
  config.require("MODEL.FPN.FUSE_TYPE", "sum");

  static const std::map<int64_t, std::array<int64_t, 4>> kDepths{
      {50, {3, 4, 6, 3}}, {101, {3, 4, 23, 3}}, {152, {3, 8, 36, 3}}};
  const int64_t depth = config.size("MODEL.RESNETS.DEPTH", 50);
  expect_of(model, kDepths.contains(depth),
            cat("MODEL.RESNETS.DEPTH is ", depth, ", and 50, 101 and 152 are implemented"));
  const int64_t groups = config.size("MODEL.RESNETS.NUM_GROUPS", 1);
  const int64_t width = config.size("MODEL.FPN.OUT_CHANNELS", 256);
  const auto [rows, columns, channels] =
      numbers_in<int64_t, 3>(model, "image_feature_pool_shape", {7, 7, 256});
  const int64_t most = BackboneSpec::kImageSide;
  expect_of(model,
            channels == width && std::min(rows, columns) > 0 && std::max(rows, columns) <= most,
            cat("image_feature_pool_shape is not a grid of cells with ", width, " channels"));
  return {.name = name,
          .depths = kDepths.at(depth),
          .stem_width = config.size("MODEL.RESNETS.STEM_OUT_CHANNELS", 64),
          .inner_width = groups * config.size("MODEL.RESNETS.WIDTH_PER_GROUP", 64),
          .outer_width = config.size("MODEL.RESNETS.RES2_OUT_CHANNELS", 256),
          .groups = groups,
          .strides_first = config.flag("MODEL.RESNETS.STRIDE_IN_1X1", true),
          .frozen_stages = config.integer("MODEL.BACKBONE.FREEZE_AT", 0),
          .mean = numbers_in<float, 3>(config, "MODEL.PIXEL_MEAN", {103.53F, 116.28F, 123.675F}),
          .deviation = numbers_in<float, 3>(config, "MODEL.PIXEL_STD", {1, 1, 1}),
          .width = width,
          .rows = rows,
          .columns = columns};
}

DistanceTable distances_in(const ModelConfig& config, const std::string& name, int64_t buckets,
                           int64_t farthest) {
  expect_of(config, buckets >= 4 && farthest > buckets / 4 && farthest <= kFarthestBias,
            cat(name, " cannot have ", buckets, " buckets for distances up to ", farthest));
  return {"layoutlmv2.encoder." + name, buckets, farthest};
}

}  // namespace

// BERT, with the embeddings of each token's box added to its own.
Architecture describe_layoutlm(const ModelConfig& config) {
  Architecture model = bert_on_pages(config, "layoutlm");
  model.former_prefix = "bert";
  return model;
}

// LayoutLMv2 and LayoutXLM, which differ only in their configs and vocabularies.
Architecture describe_layoutlmv2(const ModelConfig& config) {
  Architecture model = bert_on_pages(config, "layoutlmv2");
  StackSpec& stack = *model.encoder;
  PageSpec& page = *stack.page;
  page.edge_width = config.size("coordinate_size", 128);
  page.size_width = config.size("shape_size", 128);
  expect_of(config, 4 * page.edge_width + 2 * page.size_width == stack.width,
            "4 x coordinate_size + 2 x shape_size is not hidden_size");
  if (config.flag("fast_qkv", true)) {
    stack.biases.query_key_value = false;
    stack.names.self.query_key_value = {"attention.self.qkv_linear"};
    stack.names.self.query_bias = "attention.self.q_bias";
    stack.names.self.value_bias = "attention.self.v_bias";
    model.lora_targets = {"qkv_linear"};
  }

  VisionSpec vision{.backbone = backbone_in(config, "layoutlmv2.visual.backbone"),
                    .projection = "layoutlmv2.visual_proj",
                    .norm = "layoutlmv2.visual_LayerNorm"};
  expect_of(config, vision.backbone.cells() <= stack.positions.longest,
            "image_feature_pool_shape has more cells than the model has positions");
  if (config.flag("has_visual_segment_embedding", false)) {
    vision.segment = "layoutlmv2.visual_segment_embedding";
  }
  if (config.flag("has_relative_attention_bias", true)) {
    vision.along_text = distances_in(config, "rel_pos_bias", config.size("rel_pos_bins", 32),
                                     config.size("max_rel_pos", 128));
  }
  if (config.flag("has_spatial_attention_bias", true)) {
    const int64_t buckets = config.size("rel_2d_pos_bins", 64);
    const int64_t farthest = config.size("max_rel_2d_pos", 256);
    vision.across_page = distances_in(config, "rel_pos_x_bias", buckets, farthest);
    vision.down_page = distances_in(config, "rel_pos_y_bias", buckets, farthest);
  }
  model.idle.append_range(idle_tensors(vision.backbone));
  page.vision = std::move(vision);
  return model;
}

}  // namespace quadriga
