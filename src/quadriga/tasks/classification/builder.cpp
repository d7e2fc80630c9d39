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
#include "quadriga/tasks/classification/task.h"
#include "quadriga/tasks/label_names.h"

namespace quadriga::classification {
namespace {

using Names = std::vector<std::string>;

const std::string kName = "text-classification";
const std::string kClassSuffix = "ForSequenceClassification";

struct Options {
  Names text_column_names;
  std::optional<bool> do_regression;
  std::string label_delimiter;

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
        delimiter_(options.label_delimiter.empty()
                       ? model_->remembered<std::string>("label_delimiter", "")
                       : options.label_delimiter),
        files_(row_files(inputs)) {}

  Job job() && {
    for (RowFile& file : files_) choose_columns(file);
    const auto labels = std::make_shared<const Labels>(choose_labels());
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
    job.model = load_model(*labels);

    remembered_.update(
        {{"task", kName}, {"max_seq_length", longest}, {"label_delimiter", delimiter_}});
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
  bool training() const { return inputs_.files.train.has_value(); }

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
      fields.push_back(
          column_field("text_column_names", name, "", {"text", "sentence", "content", "review"}));
    }
    Field label =
        column_field("label_column_name", inputs_.data.label_column_name,
                     remembered_.value("label_column_name",
                                       model_->remembered<std::string>("label_column_name", "")),
                     {"label", "labels", "category", "class", "intent", "target", "score"});
    label.is_text = false;
    label.required = file.stage() != Stage::kTest;
    label.takes_leftover = label.required;
    // The order of a JSON record's keys means nothing.
    fields[0].takes_leftover = file.format() != "jsonl";
    fields.push_back(label);
    Names chosen = file.read_fields(std::move(fields));
    if (file.stage() != Stage::kTrain) return;
    remembered_["label_column_name"] = chosen.back();
    chosen.pop_back();
    remembered_["text_column_names"] = chosen;
  }

  // Those of the checkpoint's head, if it has one for this task.
  std::optional<Labels> head_labels() const {
    const ModelConfig& config = model_->config();
    const auto shape = model_->weights().shape(spec_.output + ".weight");
    const bool is_other = inputs_.folders.adapter.empty() && !class_of(config).empty() &&
                          !class_of(config).ends_with(kClassSuffix);
    if (!shape || shape->empty() || is_other) return std::nullopt;
    const Names names = std::ssize(config.labels()) == shape->front()
                            ? config.labels()
                            : unnamed_labels(shape->front());
    const bool several = config.text("problem_type", "") == name_of(Problem::kSeveralLabels);
    const Problem single = names.size() == 1 ? Problem::kRegression : Problem::kOneLabel;
    return Labels(several ? Problem::kSeveralLabels : single, names, delimiter_);
  }

  Labels labels_of_data(const std::optional<Labels>& of_head) const {
    const Names& given = inputs_.data.labels;
    const RowFile& file = files_.front();
    LabelSurvey survey{.has_lists = !delimiter_.empty()};
    if (!file.input().is_pipe()) {
      file.for_each_row([&](const Row& row, const std::string& place) {
        survey.add(LabelCell::read(row.values.back(), delimiter_, place));
      });
    } else if (given.empty() && options_.do_regression != true) {
      if (of_head) return *of_head;
      throw UserError(cat(file.input().path().string(),
                          ": a pipe's labels cannot be collected before it is read"),
                      "List them with --labels, or give --do_regression.");
    }
    const bool are_measures =
        given.empty() && !survey.has_words && !survey.has_lists &&
        (survey.has_fractions || (of_head && of_head->problem() == Problem::kRegression));
    if (options_.do_regression.value_or(are_measures))
      return {Problem::kRegression, unnamed_labels(1), ""};
    const Names names = given.empty() ? survey.sorted(file.input().path()) : given;
    const bool several =
        survey.has_lists || (of_head && of_head->problem() == Problem::kSeveralLabels &&
                             !inputs_.model.ignore_mismatched_sizes);
    if (names.size() < (several ? 1 : 2) && (!of_head || names.empty())) {
      throw UserError(
          cat(file.input().path().string(), " has ", counted(std::ssize(names), "label")),
          "Check --label_column_name, or list them all with --labels.");
    }
    return {several ? Problem::kSeveralLabels : Problem::kOneLabel, names, delimiter_};
  }

  Labels choose_labels() {
    const std::string& model = inputs_.model.model_name_or_path;
    const std::optional<Labels> of_head = head_labels();
    if (!training()) {
      if (!of_head) {
        throw UserError(cat(model, " has no text-classification head"),
                        "Train it first, with: quadriga train --task text-classification");
      }
      const Names& own = of_head->names();
      return {of_head->problem(), labels_for_head(own, inputs_.data.labels).value_or(own),
              delimiter_};
    }
    Labels wanted = labels_of_data(of_head);
    const bool may_replace = inputs_.model.ignore_mismatched_sizes;
    if (of_head && of_head->problem() == wanted.problem() &&
        (!may_replace || of_head->size() == wanted.size())) {
      const bool has_all = wanted.problem() == Problem::kRegression ||
                           std::ranges::all_of(wanted.names(), [&](const auto& name) {
                             return of_head->id(name).has_value();
                           });
      if (has_all || of_head->names() == unnamed_labels(wanted.size())) {
        log::info("Keeping the model's head");
        return has_all ? *of_head : wanted;
      }
    }
    if (of_head && !may_replace) {
      throw UserError(cat(model, " has a head for ", name_of(of_head->problem()), " of ",
                          join_some(of_head->names()), ", and the data is for ",
                          name_of(wanted.problem()), " of ", join_some(wanted.names())),
                      "Give --ignore_mismatched_sizes to train a new head.");
    }
    new_head_ = true;
    return wanted;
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

  Model load_model(const Labels& labels) const {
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
    std::vector<const Parameter*> fresh;
    for (const auto& parameter : model.blocks.back()->parameters()) {
      if (is_new(parameter->parts().front().name)) fresh.push_back(parameter.get());
    }
    model_->weights().load(model, inputs_, {"SEQ_CLS", modules, is_new});
    for (const Parameter* parameter : fresh) {
      fill_normal(*parameter, inputs_.seed,
                  parameter->shape().size() == 1 ? 0 : architecture.initial_deviation);
    }
    return model;
  }

  const TaskInputs& inputs_;
  const Options& options_;
  std::shared_ptr<Pretrained> model_;
  const ClassifierSpec& spec_;
  std::string delimiter_;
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
