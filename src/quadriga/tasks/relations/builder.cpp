#include "quadriga/tasks/relations/builder.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"
#include "quadriga/nn/transformer.h"
#include "quadriga/tasks/relations/head.h"
#include "quadriga/tasks/relations/task.h"

namespace quadriga::relations {
namespace {

void refuse_taggers_options(const TaskInputs& inputs, const tagging::TaggingOptions& shared) {
  for (const auto& [name, is_given] :
       {std::pair{"crf", shared.crf.has_value()},
        {"tag_scheme", shared.tag_scheme != "auto"},
        {"return_entity_level_metrics", shared.return_entity_level_metrics},
        {"labels", !inputs.data.labels.empty()}}) {
    if (!is_given) continue;
    throw UserError(cat("--", name, " is not an option of ", kTaskName),
                    "Leave it out, or give the --task that it is for.");
  }
}

// The way from the user's files to a Job. All that can be refused is, before any weight is read.
class Setup {
 public:
  Setup(const TaskInputs& inputs, const tagging::TaggingOptions& shared,
        const RelationOptions& options)
      : inputs_(inputs),
        forms_(shared.forms),
        shared_(std::make_shared<Pretrained>(
            inputs, ModelWeights::SideFile{kHeadFile, kHeadName + "."}, forms_.config(inputs))),
        pretrained_(*shared_),
        spec_(pretrained_.architecture()),
        windowing_(shared.windowing(inputs.data, pretrained_, spec_.first().positions.longest)),
        types_(options.link_types.empty() ? pretrained_.remembered("link_types", kUsualLinkTypes)
                                          : options.link_types),
        geometry_(options.link_geometry.value_or(
            pretrained_.remembered("link_geometry", spec_.first().page.has_value()))) {}

  Job job() && {
    const bool new_head = needs_new_head();
    if (pretrained_.tokenizer().needs_prefix_space()) {
      pretrained_.set_tokenizer_setting("add_prefix_space", true);
    }
    const auto& [before, after] = windowing_.frame;
    pretrained_.remember(
        {{"task", kTaskName},
         {"link_types", types_.names()},
         {"link_geometry", geometry_},
         {"max_seq_length", windowing_.body + std::ssize(before) + std::ssize(after)},
         {"stride", windowing_.overlap}},
        spec_.class_stem + "Model");
    Job job{.identity = pretrained_.identity()};
    const DataInputs& files = inputs_.files;
    job.train = examples(files.train, inputs_.data.train, job.identity["training data"]);
    job.validation =
        examples(files.validation, inputs_.data.validation, job.identity["validation data"]);
    job.test = examples(files.test, inputs_.data.test, job.identity["test data"]);

    job.model = make_transformer(spec_);
    auto head = std::make_unique<Head>(spec_, std::ssize(types_.labels()), geometry_,
                                       inputs_.head.label_smoothing_factor);
    std::map<std::string, Initial> fresh = forms_.fresh(inputs_, spec_);
    if (new_head) fresh.merge(head->fresh());
    job.model.blocks.push_back(std::move(head));
    pretrained_.weights().attach(job.model, inputs_, {"FEATURE_EXTRACTION", {kHeadName}, fresh});
    job.task = std::make_unique<RelationTask>(
        shared_, RelationTask::Settings{geometry_, inputs_.head.return_logits});
    return job;
  }

 private:
  bool needs_new_head() const {
    const std::string& model = inputs_.model.model_name_or_path;
    const bool trains = inputs_.files.train.has_value();
    if (pretrained_.remembered<std::string>("task", "") != kTaskName) {
      if (trains) return true;
      throw UserError(cat(model, " has no ", kTaskName, " head"),
                      cat("Train it first, with: quadriga train --task ", kTaskName));
    }
    const LinkTypes trained(pretrained_.remembered("link_types", kUsualLinkTypes));
    const bool fits = trained.names() == types_.names() &&
                      pretrained_.remembered("link_geometry", geometry_) == geometry_;
    if (!fits && trains && inputs_.model.ignore_mismatched_sizes) return true;
    if (!fits) {
      throw UserError(cat(model, " has a head for other --link_types (", join(trained.names()),
                          ") or another --link_geometry"),
                      "Leave those out, or train a new head with --ignore_mismatched_sizes.");
    }
    if (inputs_.needs_weights && !pretrained_.weights().shape(kHeadName + ".bilinear.weight")) {
      throw UserError(cat(model, " has no ", kHeadFile), "Put the file back beside its weights.");
    }
    return false;
  }

  std::unique_ptr<ExampleSource> examples(const std::optional<Input>& input,
                                          const SplitOptions& split,
                                          std::string& fingerprint) const {
    if (!input) return nullptr;
    const std::string file = input->path().string();
    const StackSpec& encoder = spec_.first();
    const PageNeeds needs{.labels = true,
                          .links = &split != &inputs_.data.test,
                          .image = encoder.page && encoder.page->vision};
    const bool trains = &split == &inputs_.data.train;
    forms::Pages pages = forms_.read(*input, inputs_, needs, trains);
    if (split.max_samples && *split.max_samples < std::ssize(pages)) {
      log::info(cat(file, ": using the first ", counted(*split.max_samples, "page")));
      pages.resize(*split.max_samples);
    }
    std::vector<LinkedPage> all(pages.size());
    const PageEncoder pairing{pretrained_.tokenizer(), encoder, windowing_, types_};
    for_each_index(pages.size(), inputs_.threads,
                   [&](size_t i) { all[i] = pairing.encode(pages[i]); });
    report(file, all, trains);

    auto list = std::make_unique<ExampleList>();
    Hasher hasher;
    for (LinkedPage& page : all) {
      hasher.add(page.page->fingerprint);
      const int64_t tokens = std::ssize(page.windows.ids) + page.view.image_rows;
      list->add({.tokens = tokens,
                 .data = Value::opaque(std::make_shared<const LinkedPage>(std::move(page)))});
    }
    fingerprint = hasher.hex();
    return list;
  }

  void report(const std::string& file, const std::vector<LinkedPage>& pages, bool trains) const {
    int64_t pairs = 0, links = 0, turned = 0, others = 0, windowed = 0;
    for (const LinkedPage& page : pages) {
      pairs += std::ssize(page.pairs);
      links += std::ranges::count(page.pairs, true, &Pair::is_linked);
      turned += page.turned_links;
      others += page.other_links;
      windowed += page.windows.lengths.size() > 1 ? 1 : 0;
    }
    const std::string types = join(types_.names());
    if (trains && links == 0) {
      throw UserError(cat(file, " has no link of the --link_types ", types),
                      "Name the labels that its links join, such as --link_types key:value.");
    }
    std::string line =
        cat(file, ": ", counted(pairs, "pair"), " of ", types, ", with ", counted(links, "link"));
    const auto note = [&](int64_t count, const char* noun, const char* what) {
      if (count > 0) line += cat("; ", counted(count, noun), " ", what);
    };
    note(turned, "link", "that ran the other way, turned round");
    note(others, "link", "between other labels, which --link_types can add");
    note(windowed, "long page", "in overlapping windows");
    log::info(line);
  }

  const TaskInputs& inputs_;
  const forms::FormOptions& forms_;
  std::shared_ptr<Pretrained> shared_;
  Pretrained& pretrained_;
  const Architecture& spec_;
  tagging::Windowing windowing_;
  LinkTypes types_;
  bool geometry_;
};

}  // namespace

void RelationOptions::declare(OptionSet& options) {
  options.add("link_types", &link_types,
              "The labels that a link may join, each as head:tail. Default: question:answer.");
  options.add("link_geometry", &link_geometry,
              "Also score a pair by how its two boxes lie. Default: if the model reads boxes.");
}

Job build(const TaskInputs& inputs, const tagging::TaggingOptions& shared,
          const RelationOptions& options) {
  refuse_taggers_options(inputs, shared);
  return Setup(inputs, shared, options).job();
}

}  // namespace quadriga::relations
