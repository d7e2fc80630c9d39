#include "quadriga/tasks/table_qa/builder.h"

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/options.h"
#include "quadriga/base/strings.h"
#include "quadriga/tasks/table_qa/item.h"
#include "quadriga/tasks/table_qa/questions.h"
#include "quadriga/tasks/table_qa/task.h"

namespace quadriga::table_qa {
namespace {

using Names = std::vector<std::string>;

struct Options : QuestionOptions {
  std::optional<int64_t> parser_width, max_program_calls;
  std::optional<double> parser_dropout;
  tables::Search search;
  std::string search_cache_dir;
  int64_t beam_size = 10;
  int64_t return_programs = 0;

  void declare(OptionSet& options) {
    options.add("table_column_name", &table_column_name,
                "The key or column of the table's path. Default: inferred.");
    options.add("table_file", &table_file, "A CSV or TSV table, for questions that name none.")
        .per_machine();
    options
        .add("parser_width", &parser_width,
             cat("The size of a new parser's vectors; even. Default: ", ParserSpec().width, "."))
        .at_least(2)
        .at_most(4096);
    options
        .add("parser_dropout", &parser_dropout,
             cat("Default: the trained parser's, or ", ParserSpec().dropout, "."))
        .at_least(0)
        .below(1);
    options
        .add("max_program_calls", &max_program_calls,
             cat("The most calls in a program. Default: the trained parser's, or ",
                 tables::Grammar().most_calls, "."))
        .at_least(1)
        .at_most(8);
    options.add("max_programs", &search.most_programs, "The most programs to train a question on.")
        .at_least(1)
        .at_most(10'000);
    options
        .add("search_margin", &search.margin,
             "A program is kept if it costs at most this much more than the cheapest.")
        .at_least(0);
    options
        .add("search_max_cost", &search.most_cost,
             "And at most this much in all. More covers more questions, with more programs that "
             "are right by chance.")
        .at_least(0);
    options
        .add("search_cache_dir", &search_cache_dir,
             "Where the programs that were found are kept, or none. Default: quadriga/programs in "
             "$XDG_CACHE_HOME or ~/.cache.")
        .per_machine();
    options.add("beam_size", &beam_size, "How many programs are decoded side by side.")
        .at_least(1)
        .at_most(10'000);
    options
        .add("return_programs", &return_programs,
             "Add this many of the beam's programs to predictions.jsonl.")
        .at_least(0);
  }

  fs::path cache_folder() const {
    if (search_cache_dir == "none") return {};
    return search_cache_dir.empty() ? tables::ProgramCache::usual_folder()
                                    : fs::path(search_cache_dir);
  }
};

StoredParser parser_for(const TaskInputs& inputs, const Options& options) {
  const bool is_new = inputs.folders.model.empty();
  StoredParser parser =
      is_new ? StoredParser() : StoredParser::load(inputs.folders.model, inputs.needs_weights);
  const int64_t width = options.parser_width.value_or(parser.spec.width);
  if (!is_new && width != parser.spec.width) {
    throw UserError(
        cat("--parser_width is ", width, ", and the trained parser's is ", parser.spec.width),
        "Leave it out.");
  }
  if (width % 2 != 0) {
    throw UserError(cat("the parser's width is ", width, ", which is odd"),
                    "Give an even --parser_width: each direction of the encoder has half.");
  }
  parser.spec.width = width;
  parser.spec.dropout = options.parser_dropout.value_or(parser.spec.dropout);
  parser.grammar.most_calls =
      static_cast<int>(options.max_program_calls.value_or(parser.grammar.most_calls));
  parser.seed = inputs.seed;
  return parser;
}

tables::Vocabulary vocabulary_of(const ExampleSource& source) {
  tables::WordCounter counter;
  const ExampleSource::Cursor cursor = source.open(std::nullopt);
  while (const std::optional<Example> example = cursor()) counter.add(item_of(*example).question);
  return counter.vocabulary();
}

class Builder final : public TaskBuilder {
 public:
  Names names() const override { return {kTaskName}; }
  void declare(OptionSet& options) override { options_.declare(options); }
  Names options_not_taken() const override {
    return {"tokenizer_name",
            "ignore_mismatched_sizes",
            "labels",
            "max_seq_length",
            "streaming",
            "validation_split_percentage",
            "label_smoothing_factor",
            "return_logits",
            "freeze_encoder",
            "freeze_embeds",
            "use_peft",
            "lora_r",
            "lora_alpha",
            "lora_dropout",
            "lora_target_modules",
            "merge_lora"};
  }
  std::map<std::string, std::string> defaults() const override {
    return {{"learning_rate", "0.003"},
            {"num_train_epochs", "5"},
            {"per_device_train_batch_size", "16"}};
  }

  std::string own_model_type() const override { return kModelType; }
  bool takes(const Architecture& /*model*/) const override { return false; }
  std::string models_taken() const override {
    return "a parser that it has trained, or no --model_name_or_path for a new one";
  }
  std::string model_class(const Architecture& /*model*/) const override { return {}; }

  Job build(const TaskInputs& inputs, const std::string& /*name*/) const override {
    StoredParser parser = parser_for(inputs, options_);
    tables::Search search = options_.search;
    search.grammar = parser.grammar;
    Job job;
    add_questions(job, inputs, options_,
                  std::make_shared<tables::ProgramCache>(search, options_.cache_folder()));
    if (inputs.folders.model.empty()) {
      parser.vocabulary = vocabulary_of(job.train->sample());
      parser.spec.words = parser.vocabulary.size();
    }
    job.model = make_parser(parser.spec);
    parser.claim(job.model);
    job.identity.insert({{"--task", kTaskName},
                         {"--parser_width", cat(parser.spec.width)},
                         {"--parser_dropout", cat(parser.spec.dropout)},
                         {"--max_program_calls", cat(parser.grammar.most_calls)},
                         {"--max_programs", cat(search.most_programs)},
                         {"--search_margin", cat(search.margin)},
                         {"--search_max_cost", cat(search.most_cost)},
                         {"generation settings", cat(options_.beam_size)},
                         {"tokenizer", Hasher().add(parser.vocabulary.text()).hex()}});
    job.task = std::make_unique<TableTask>(std::move(parser), options_.beam_size,
                                           options_.return_programs);
    return job;
  }

 private:
  Options options_;
};

}  // namespace

std::unique_ptr<TaskBuilder> make_builder() { return std::make_unique<Builder>(); }

}  // namespace quadriga::table_qa
