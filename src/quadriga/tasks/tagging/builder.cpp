#include "quadriga/tasks/tagging/builder.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/json_reader.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/label_names.h"
#include "quadriga/tasks/relations/builder.h"
#include "quadriga/tasks/tagging/head.h"
#include "quadriga/tasks/tagging/options.h"
#include "quadriga/tasks/tagging/split.h"
#include "quadriga/tasks/tagging/task.h"

namespace quadriga::tagging {
namespace {

const std::string kArchitectureSuffix = "ForTokenClassification";

// The way from the user's files to a Job. All that can be refused is, before any weight is read.
class Setup {
 public:
  Setup(const TaskInputs& inputs, const TaggingOptions& options)
      : inputs_(inputs),
        options_(options),
        shared_(std::make_shared<Pretrained>(inputs, ModelWeights::SideFile{kCrfFile, "crf."},
                                             options.forms.config(inputs))),
        pretrained_(*shared_),
        spec_(pretrained_.architecture()),
        crf_(options.uses_crf(pretrained_, inputs.head)),
        windowing_(options.windowing(inputs.data, pretrained_, spec_.first().positions.longest)),
        listed_(format_of(first_input(), inputs, pretrained_).labels),
        train_(read_training()),
        // Evaluations may recur.
        validation_(read(inputs.files.validation, true,
                         {.max_samples = inputs.data.validation.max_samples, .holds_pipe = true})),
        test_(read(inputs.files.test, false, {inputs.data.test.max_samples})) {}

  Job job() && {
    const std::vector<std::string> names = choose_labels();
    const Labels labels(names, choose_scheme(names));
    log::info(cat(counted(labels.size(), "label"), " (", name_of(labels.scheme()),
                  "): ", join_some(labels.names(), 20)));
    if (pretrained_.tokenizer().needs_prefix_space()) {
      pretrained_.set_tokenizer_setting("add_prefix_space", true);
    }
    Job job{.identity = identity(labels)};
    pretrained_.change_config(config_changes(labels));
    const TaggingTask::Settings settings{crf_, inputs_.head.return_logits,
                                         options_.return_entity_level_metrics};
    auto task = std::make_unique<TaggingTask>(shared_, labels, settings);

    const auto examples = [&](std::optional<Split>& split) -> std::unique_ptr<ExampleSource> {
      if (!split) return nullptr;
      const SentenceEncoder encoder{task->tokenizer(),
                                    spec_.first(),
                                    task->labels(),
                                    windowing_,
                                    crf_,
                                    &split == &train_,
                                    std::make_shared<std::string>(split->file())};
      return std::move(*split).examples(encoder, inputs_.threads);
    };
    job.train = examples(train_);
    job.validation = examples(validation_);
    job.test = examples(test_);
    job.model = make_model(labels);
    job.task = std::move(task);
    return job;
  }

 private:
  bool training() const { return inputs_.files.train.has_value(); }

  const Input& first_input() const {
    const DataInputs& files = inputs_.files;
    return files.train ? *files.train : files.validation ? *files.validation : files.test.value();
  }

  std::optional<Split> read(const std::optional<Input>& input, bool tags_required,
                            const Split::Use& use) const {
    if (!input) return std::nullopt;
    if (const auto& page = spec_.first().page; holds_pages(*input) || page) {
      if (!input->is_folder() && !starts_like_json(*input)) {
        throw UserError(cat(input->path().string(), " has no boxes, and this model needs them"),
                        "Give pages in the format of FUNSD or XFUND, or choose a model for text.");
      }
      const PageNeeds needs{.labels = tags_required, .image = page && page->vision};
      return Split(*input, options_.forms.read(*input, inputs_, needs, use.for_training), use);
    }
    if (!options_.forms.lang.empty() || !options_.forms.additional_langs.empty()) {
      throw UserError(cat(input->path().string(), " holds no pages of forms"),
                      "Leave out --lang and --additional_langs, which are for XFUND's files.");
    }
    TaggedFormat format = format_of(*input, inputs_, pretrained_);
    if (format.text_column != inputs_.data.text_column_name ||
        format.label_column != inputs_.data.label_column_name) {
      log::info(
          cat(input->path().string(), ": taking the columns that the model was trained with"));
    }
    if (format.labels.empty()) format.labels = listed_;
    format.tags_required = tags_required;
    format.known_tags = stated_labels();
    return Split(*input, std::move(format), use, pretrained_.tokenizer());
  }

  std::optional<Split> read_training() const {
    if (!training()) return std::nullopt;
    const Input& input = *inputs_.files.train;
    const bool has_labels = !stated_labels().empty();
    if (input.is_pipe() && !has_labels && !spec_.first().page) {
      throw UserError(cat(input.path().string(),
                          ": a pipe's labels cannot be collected before it is read, and the model "
                          "names none"),
                      "List them, such as --labels O,B-PER,I-PER.");
    }
    return read(input, true,
                {.max_samples = inputs_.data.train.max_samples,
                 .for_training = true,
                 .repeatedly = !inputs_.by_epochs,
                 .needs_all = inputs_.by_epochs || !has_labels,
                 .buffer_size = inputs_.data.shuffle_buffer_size});
  }

  // Those that are listed, or else those of a tagger that is to keep its own.
  std::vector<std::string> stated_labels() const {
    if (!listed_.empty() || inputs_.model.ignore_mismatched_sizes) return listed_;
    const std::vector<std::string> named = pretrained_.config().labels();
    const bool is_tagger =
        !head_labels().empty() || !pretrained_.weights().shape("classifier.weight");
    return is_tagger && named != unnamed_labels(std::ssize(named)) ? named
                                                                   : std::vector<std::string>();
  }

  // Those of the checkpoint's head, if it has one for this task.
  std::vector<std::string> head_labels() const {
    const std::string architecture = class_of(pretrained_.config());
    const auto shape = pretrained_.weights().shape("classifier.weight");
    if (!shape || shape->empty()) return {};
    if (!architecture.empty() && !architecture.ends_with(kArchitectureSuffix)) return {};
    const std::vector<std::string> named = pretrained_.config().labels();
    return named.empty() ? unnamed_labels(shape->front()) : named;
  }

  std::vector<std::string> choose_labels() {
    const std::string& model = inputs_.model.model_name_or_path;
    std::vector<std::string> of_head = head_labels();
    if (!training()) {
      if (!of_head.empty()) return labels_for_head(of_head, listed_).value_or(of_head);
      throw UserError(cat(model, " has no token-classification head"),
                      "Train it first, with: quadriga train --task token-classification");
    }
    std::vector<std::string> wanted = labels_in(
        train_->file(), train_->known(), train_->knows_all_tags() ? listed_ : stated_labels());
    const bool may_replace = inputs_.model.ignore_mismatched_sizes;
    const auto kept = labels_for_head(of_head, wanted);
    if (kept && (!may_replace || std::ranges::is_permutation(of_head, wanted))) {
      log::info(cat("Keeping the model's head, with its labels",
                    *kept == of_head ? "" : " named in the order below; --labels sets that order"));
      return *kept;
    }
    if (!of_head.empty() && !may_replace) {
      throw UserError(cat(model, " has a head for the labels ", join_some(of_head),
                          ", and the data has ", join_some(wanted)),
                      "Give --ignore_mismatched_sizes to train a new head.");
    }
    new_head_ = true;
    return wanted;
  }

  TagScheme choose_scheme(const std::vector<std::string>& labels) const {
    if (options_.tag_scheme != "auto") return scheme_named(options_.tag_scheme);
    if (training() && train_->knows_all_tags())
      return detect_scheme(train_->file(), train_->known());
    const auto remembered = pretrained_.remembered<std::string>("tag_scheme", "");
    if (!training() && !remembered.empty()) return scheme_named(remembered);
    // The labels vote too, for a file, or the start of a stream, that has few tags or none.
    const Split& split = train_ ? *train_ : validation_ ? *validation_ : *test_;
    std::vector<Sentence> voters = split.known();
    voters.push_back({.tags = labels});
    return detect_scheme(training() ? split.file() : inputs_.model.model_name_or_path, voters);
  }

  Model make_model(const Labels& labels) {
    Model model = make_transformer(spec_);
    auto head =
        std::make_unique<Head>(spec_, labels.size(), crf_, inputs_.head.label_smoothing_factor);
    const Head& added = *head;
    model.blocks.push_back(std::move(head));

    const bool new_crf = new_head_ || !pretrained_.weights().shape("crf.transitions");
    if (crf_ && new_crf && !new_head_ && (!training() || !options_.crf)) {
      throw UserError(cat(inputs_.model.model_name_or_path, " has no ", kCrfFile),
                      "Put the file back beside its weights, or do without a CRF: --no_crf.");
    }
    std::map<std::string, Initial> fresh = added.fresh(new_head_, new_crf);
    fresh.merge(options_.forms.fresh(inputs_, spec_));
    pretrained_.weights().attach(model, inputs_, {"TOKEN_CLS", {"classifier", "crf"}, fresh});
    return model;
  }

  Json remembered_settings(const Labels& labels) const {
    const Input& input = first_input();
    return settings_to_remember(input, format_of(input, inputs_, pretrained_), windowing_, crf_,
                                name_of(labels.scheme()));
  }

  Identity identity(const Labels& labels) const {
    Identity parts = pretrained_.identity();
    parts["training data"] = train_ ? train_->fingerprint() : "";
    parts["validation data"] = validation_ ? validation_->fingerprint() : "";
    parts["test data"] = test_ ? test_->fingerprint() : "";
    parts["labels"] = Hasher().add(join(labels.names(), "\n")).hex();
    const Json settings = remembered_settings(labels);
    for (const char* name : {"crf", "tag_scheme", "max_seq_length", "stride"}) {
      parts[cat("--", name)] = settings.at(name).dump();
    }
    return parts;
  }

  Json config_changes(const Labels& labels) const {
    Json changes = label_entries(labels.names());
    changes["architectures"] = {spec_.class_stem + kArchitectureSuffix};
    changes["quadriga"] = remembered_settings(labels);
    return changes;
  }

  const TaskInputs& inputs_;
  const TaggingOptions& options_;
  std::shared_ptr<Pretrained> shared_;
  Pretrained& pretrained_;
  const Architecture& spec_;
  bool crf_;
  Windowing windowing_;
  std::vector<std::string> listed_;  // by --labels, or by the data
  std::optional<Split> train_, validation_, test_;
  bool new_head_ = false;
};

// Relations are found between tagged spans, and share the tagger's windows and pages.
class Builder final : public TaskBuilder {
 public:
  void declare(OptionSet& options) override {
    options_.declare(options);
    relations_.declare(options);
  }
  std::vector<std::string> names() const override {
    return {"token-classification", relations::kTaskName};
  }
  std::vector<std::string> options_not_taken() const override {
    return {"validation_split_percentage"};
  }
  bool takes(const Architecture& model) const override { return !model.decoder; }
  std::string models_taken() const override { return "an encoder, such as BERT"; }
  std::string model_class(const Architecture& model) const override {
    return model.class_stem + kArchitectureSuffix;
  }
  std::vector<std::string> extra_files() const override { return {kCrfFile, relations::kHeadFile}; }

  std::optional<fs::path> file_in(const fs::path& data_dir, const std::string& stage, bool required,
                                  const std::string& name) const override {
    const bool must = name == relations::kTaskName || (!name.empty() && !data_dir.empty());
    if (!must && !options_.forms.names_forms(data_dir)) return std::nullopt;
    return options_.forms.file_in(data_dir, stage, required);
  }

  Job build(const TaskInputs& inputs, const std::string& name) const override {
    if (const std::string& folder = inputs.data.data_dir;
        !folder.empty() && !options_.forms.names_forms(folder)) {
      throw UserError(
          cat("--data_dir is for FUNSD's or XFUND's folder here, and nothing is read from ",
              folder),
          "Leave it out, and give each file's whole path.");
    }
    const std::string trained = config_in(inputs.folders).section("quadriga").text("task", "");
    if ((name.empty() ? trained : name) == relations::kTaskName) {
      return relations::build(inputs, options_, relations_);
    }
    if (!relations_.link_types.empty() || relations_.link_geometry) {
      throw UserError("--link_types and --link_geometry are not options of token-classification",
                      "Leave them out, or give --task relation-extraction.");
    }
    return Setup(inputs, options_).job();
  }

 private:
  TaggingOptions options_;
  relations::RelationOptions relations_;
};

}  // namespace

std::unique_ptr<TaskBuilder> make_builder() { return std::make_unique<Builder>(); }

}  // namespace quadriga::tagging
