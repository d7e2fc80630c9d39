#include "quadriga/tasks/tagging/options.h"

#include "quadriga/base/error.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/rows.h"
#include "quadriga/metrics/tag_scheme.h"

namespace quadriga::tagging {
namespace {

int64_t frame_tokens(const Tokenizer::Frame& frame) {
  return std::ssize(frame.before) + std::ssize(frame.after);
}

bool is_json(const Input& input) {
  return input.is_converted() || has_json_extension(input.path());
}

std::vector<std::string> classes_of_tags(const Input& input, const std::string& column) {
  if (!input.is_converted()) return {};
  const std::vector<std::string> keys = column_names(input, "jsonl");
  if (!column.empty()) {
    const std::optional<size_t> named = find_name(keys, column);
    return input.classes_in(named ? keys[*named] : column);
  }
  const std::vector<size_t> usual = usual_tag_fields(keys);
  return input.classes_in(usual.size() == 1 ? keys[usual.front()] : "");
}

}  // namespace

void TaggingOptions::declare(OptionSet& options) {
  std::vector<std::string> schemes = scheme_names();
  schemes.insert(schemes.begin(), "auto");
  options.add(
      "crf", &crf,
      "A CRF over the words, decoded within the tag scheme. Default: if the model has one.");
  options.add("tag_scheme", &tag_scheme, "How tags mark spans.").choices(schemes);
  options
      .add("stride", &stride,
           "Tokens that neighbouring windows share. Default: a quarter of a window.")
      .at_least(0);
  options.add(
      "return_entity_level_metrics", &return_entity_level_metrics,
      "Also name the overall scores overall_f1 and so on. Scores by type are always given.");
  forms.declare(options);
}

bool TaggingOptions::uses_crf(const Pretrained& model, const HeadOptions& head) const {
  const bool used = crf.value_or(model.remembered("crf", false));
  if (used && head.label_smoothing_factor > 0) {
    throw UserError("--label_smoothing_factor cannot be used with a CRF",
                    "Leave it out, or give --no_crf.");
  }
  return used;
}

Windowing TaggingOptions::windowing(const DataOptions& data, const Pretrained& model,
                                    int64_t positions) const {
  const Tokenizer::Frame frame = model.tokenizer().frame();
  const int64_t length =
      data.max_seq_length.value_or(model.remembered("max_seq_length", positions));
  const int64_t body = length - frame_tokens(frame);
  if (body < 1 || length > positions) {
    throw UserError(cat("--max_seq_length is ", length, ", and this model takes from ",
                        frame_tokens(frame) + 1, " to ", positions, " tokens"),
                    "Choose a length in that range. Longer sentences go through windows.");
  }
  const int64_t overlap =
      stride.value_or(data.max_seq_length ? body / 4 : model.remembered("stride", body / 4));
  if (overlap < 0 || overlap >= body) {
    throw UserError(cat("--stride is ", overlap, ", and a window holds ", body, " tokens of text"),
                    cat("Choose a stride below ", body, "."));
  }
  return {frame, body, overlap};
}

TaggedFormat format_of(const Input& input, const TaskInputs& inputs, const Pretrained& model) {
  const DataOptions& data = inputs.data;
  if (!std::ranges::contains(tagged_file_formats(), data.file_format)) {
    throw UserError(cat("--file_format ", data.file_format, " is not one that a tagger reads"),
                    cat("Choose one of: ", join(tagged_file_formats()), "."));
  }
  TaggedFormat format{data.text_column_name, data.label_column_name, data.labels, true,
                      data.file_format};
  // A JSON key says nothing of a column file, nor a column's number of JSON.
  const bool recalls = model.remembered("json_data", false) == is_json(input) &&
                       !inputs.model.ignore_mismatched_sizes;
  if (recalls && format.text_column.empty()) {
    format.text_column = model.remembered<std::string>("text_column_name", "");
  }
  if (recalls && format.label_column.empty()) {
    format.label_column = model.remembered<std::string>("label_column_name", "");
  }
  if (format.labels.empty()) format.labels = classes_of_tags(input, format.label_column);
  // New training data may number its tags in its own way.
  if (format.labels.empty() && !inputs.files.train) {
    format.labels = model.remembered("integer_tags", format.labels);
  }
  return format;
}

Json settings_to_remember(const Input& training, const TaggedFormat& format,
                          const Windowing& windowing, bool crf, const std::string& tag_scheme) {
  return {{"crf", crf},
          {"tag_scheme", tag_scheme},
          {"max_seq_length", windowing.body + frame_tokens(windowing.frame)},
          {"stride", windowing.overlap},
          {"json_data", is_json(training)},
          {"text_column_name", format.text_column},
          {"label_column_name", format.label_column},
          {"integer_tags", format.labels}};
}

}  // namespace quadriga::tagging
