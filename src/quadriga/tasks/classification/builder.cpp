#include "quadriga/tasks/classification/builder.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/nn/initial.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/classification/head.h"
#include "quadriga/tasks/classification/item.h"
#include "quadriga/tasks/classification/label_choice.h"
#include "quadriga/tasks/classification/task.h"
#include "quadriga/tasks/label_names.h"

namespace quadriga::classification {
namespace {

using Names = std::vector<std::string>;

const std::string kName = "text-classification";

struct Options : LabelOptions {
  Names text_column_names;

  void declare(OptionSet& options) {
    options.add("text_column_names", &text_column_names,
                "The key or column of the text, or two for a pair. Default: inferred.");
    options.add("do_regression", &do_regression,
                "Predict a number. Default: if the labels are numbers, and not all whole.");
    options.add("label_delimiter", &label_delimiter, "What separates several labels in one cell.");
  }
};

class Setup {
 public:
  Setup(const TaskInputs& inputs, const Options& options)
      : inputs_(inputs),
        options_(options),
        model_(std::make_shared<Pretrained>(inputs)),
        spec_(model_->architecture().classifier),
        files_(row_files(inputs)) {}

  Job job() && {
    for (RowFile& file : files_) choose_columns(file);
    const LabelChoice choice = choose_labels(inputs_, options_, *model_, files_.front());
    const auto labels = std::make_shared<const Labels>(choice.labels);
    new_head_ = choice.needs_new_head;
    const bool regresses = labels->problem() == Problem::kRegression;
    log::info(regresses
                  ? "Regression, on mean squared error"
                  : cat(counted(labels->size(), "label"),
                        labels->problem() == Problem::kOneLabel ? ": " : ", any number a text: ",
                        join_some(labels->names(), 20)));
    if (inputs_.head.label_smoothing_factor > 0 && labels->problem() != Problem::kOneLabel) {
      throw UserError("--label_smoothing_factor is for one label a text", "Leave it out.");
    }
    Job job;
    const int64_t longest = longest_sequence();
    for (const RowFile& file : files_)
      file.add_to(job, ItemEncoder{model_, labels, longest, file.stage()});
    job.model = make_model(*labels);

    remembered_.update(
        {{"task", kName},
         {"max_seq_length", longest},
         {"label_delimiter", labels->delimiter()},
         {"integer_labels", labels->numbered() == labels->names() ? Names() : labels->numbered()}});
    model_->remember(remembered_, model_->architecture().class_stem + kClassSuffix);
    Json entries = label_entries(labels->names());
    entries["problem_type"] = name_of(labels->problem());
    model_->change_config(entries);
    job.identity.merge(model_->identity());
    job.identity["labels"] = Hasher().add(entries.dump()).hex();
    job.task = std::make_unique<ClassificationTask>(model_, *labels, inputs_.head.return_logits);
    return job;
  }

 private:
  Names text_columns(const RowFile& file) const {
    if (options_.text_column_names.size() > 2) {
      throw UserError("--text_column_names has more than two", "Name one text, or a pair.");
    }
    if (!options_.text_column_names.empty()) return options_.text_column_names;
    if (!inputs_.data.text_column_name.empty()) return {inputs_.data.text_column_name};
    const Names columns = file.columns();
    const Names trained =
        remembered_.value("text_column_names", model_->remembered("text_column_names", Names()));
    for (const Names& names :
         {trained, Names{"sentence1", "sentence2"}, Names{"premise", "hypothesis"},
          Names{"question1", "question2"}, Names{"question", "sentence"}, Names{"text1", "text2"},
          Names{"text_a", "text_b"}, Names{"text", "text_pair"}}) {
      const auto is_there = [&](const std::string& name) {
        return find_name(columns, name).has_value();
      };
      if (!names.empty() && std::ranges::all_of(names, is_there)) return names;
    }
    if (trained.size() < 2) return {""};
    throw UserError(
        cat(file.input().path().string(), " lacks the pair of texts ", join(trained, " and ")),
        "Name its own with --text_column_names.");
  }

  void choose_columns(RowFile& file) {
    std::vector<Field> fields;
    for (const std::string& name : text_columns(file)) {
      fields.push_back(column_field("text_column_names", name, "",
                                    {"text", "sentence", "content", "review", "tweet"}));
    }
    Field label = column_field(
        "label_column_name", inputs_.data.label_column_name,
        remembered_.value("label_column_name",
                          model_->remembered<std::string>("label_column_name", "")),
        {"label", "labels", "category", "class", "intent", "sentiment", "target", "score"});
    label.is_text = false;
    label.required = file.stage() != Stage::kTest;
    fields.push_back(label);
    Names chosen = file.read_fields(std::move(fields));
    if (file.stage() != Stage::kTrain) return;
    remembered_["label_column_name"] = chosen.back();
    chosen.pop_back();
    remembered_["text_column_names"] = chosen;
  }

  int64_t longest_sequence() const {
    const int64_t most = model_->architecture().first().positions.longest;
    const int64_t length =
        inputs_.data.max_seq_length.value_or(model_->remembered("max_seq_length", most));
    if (length <= most) return length;
    throw UserError(
        cat("--max_seq_length is ", length, ", and this model takes up to ", most, " tokens"),
        "Choose a length in that range.");
  }

  Model make_model(const Labels& labels) const {
    const Architecture& architecture = model_->architecture();
    Model model = make_transformer(architecture);
    model.blocks.push_back(
        std::make_unique<Head>(architecture, labels, inputs_.head.label_smoothing_factor));

    // BERT's hidden layer is its pooler, which most checkpoints have and the head does not own.
    const bool new_hidden =
        new_head_ && !spec_.hidden.empty() && !model_->weights().shape(spec_.hidden + ".weight");
    const bool is_pooler = spec_.hidden.starts_with(architecture.prefix + ".");
    Names modules{spec_.output.substr(0, spec_.output.find('.'))};
    if (!spec_.hidden.empty() && (new_hidden || !is_pooler)) {
      modules.push_back(is_pooler ? "pooler" : spec_.hidden.substr(0, spec_.hidden.find('.')));
    }
    const auto is_new = [&](const std::string& name) {
      return (new_head_ && name.starts_with(spec_.output + ".")) ||
             (new_hidden && name.starts_with(spec_.hidden + "."));
    };
    std::map<std::string, Initial> fresh;
    for (const auto& parameter : model.blocks.back()->parameters()) {
      const std::string& name = parameter->parts().front().name;
      if (!is_new(name)) continue;
      fresh[name] =
          Initial::normal(parameter->shape().size() == 1 ? 0 : architecture.initial_deviation);
    }
    model_->weights().attach(model, inputs_, {"SEQ_CLS", modules, fresh});
    return model;
  }

  const TaskInputs& inputs_;
  const Options& options_;
  std::shared_ptr<Pretrained> model_;
  const ClassifierSpec& spec_;
  std::vector<RowFile> files_;
  Json remembered_ = Json::object();
  bool new_head_ = false;
};

class Builder final : public TaskBuilder {
 public:
  Names names() const override { return {kName}; }
  void declare(OptionSet& options) override { options_.declare(options); }
  Names options_not_taken() const override { return {"validation_split_percentage", "data_dir"}; }
  bool takes(const Architecture& model) const override { return !model.classifier.output.empty(); }
  std::string models_taken() const override { return "an encoder, a decoder alone, or BART"; }
  std::string model_class(const Architecture& model) const override {
    return model.class_stem + kClassSuffix;
  }
  Job build(const TaskInputs& inputs, const std::string& /*name*/) const override {
    return Setup(inputs, options_).job();
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<TaskBuilder> make_builder() { return std::make_unique<Builder>(); }

}  // namespace quadriga::classification
