#include "quadriga/tasks/row_file.h"

#include <array>
#include <cmath>
#include <deque>
#include <map>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/base/threads.h"
#include "quadriga/data/stream.h"
#include "quadriga/formats/fields.h"
#include "quadriga/formats/line_reader.h"

namespace quadriga {
namespace {

using Cursor = ExampleSource::Cursor;

constexpr size_t kRowsInBatch = 256;
constexpr size_t kMostNotes = 32;
// Of a stream, the examples that are known before the run.
constexpr int64_t kFewestSampled = 1000;

// All that a pass over a file needs.
struct Recipe {
  fs::path file;
  std::function<std::shared_ptr<RowReader>()> open;
  RowFile::Encode encode;
  RowFile::Regroup regroup;
  std::pair<int64_t, int64_t> rows;  // the first, and the end
  std::optional<int64_t> most_examples;
  size_t batch;
  int threads;
};

// The examples of the rows, one for each at most.
class RowPass {
 public:
  explicit RowPass(Recipe recipe) : recipe_(std::move(recipe)), reader_(recipe_.open()) {}

  std::optional<Example> next() {
    while (!ready_.empty() || encode_batch()) {
      auto [line, encoded] = std::move(ready_.front());
      ready_.pop_front();
      for (const std::string& note : encoded.notes) {
        const bool fits = notes_.size() < kMostNotes || notes_.contains(note);
        ++notes_.try_emplace(fits ? note : "with further remarks", 0, line).first->second.first;
      }
      if (encoded.example) return encoded.example;
    }
    return std::nullopt;
  }

  void report(std::optional<int64_t> stopped_at) const {
    const std::string file = recipe_.file;
    const bool read_all = !stopped_at && recipe_.rows.second == INT64_MAX;
    log::info(cat(reader_->account(), read_all ? "" : "; read no further"));
    if (stopped_at) log::info(cat(file, ": using the first ", counted(*stopped_at, "example")));
    for (const auto& [note, tally] : notes_) {
      log::warning(cat(file, ": ", counted(tally.first, "row"), " ", note, " (first at line ",
                       tally.second, ")"));
    }
  }

 private:
  bool encode_batch() {
    std::vector<Row> rows;
    while (rows.size() < recipe_.batch && read_ < recipe_.rows.second) {
      std::optional<Row> row = reader_->next();
      if (!row) read_ = recipe_.rows.second;
      if (row && read_++ >= recipe_.rows.first) rows.push_back(std::move(*row));
    }
    ready_.resize(rows.size());
    for_each_index(rows.size(), recipe_.threads, [&](size_t i) {
      Encoded encoded = recipe_.encode(rows[i], locate(recipe_.file, rows[i].line));
      if (encoded.example)
        encoded.example->hash = Hasher().add(Json(rows[i].values).dump()).number();
      ready_[i] = {rows[i].line, std::move(encoded)};
    });
    return !rows.empty();
  }

  Recipe recipe_;
  std::shared_ptr<RowReader> reader_;
  int64_t read_ = 0;
  std::deque<std::pair<int64_t, Encoded>> ready_;
  std::map<std::string, std::pair<int64_t, int64_t>> notes_;  // how many, and the first's line
};

// A pass that `reports` does so at its end.
Cursor open_pass(const Recipe& recipe, bool reports) {
  const auto pass = std::make_shared<RowPass>(recipe);
  Cursor cursor = [pass] { return pass->next(); };
  if (recipe.regroup) cursor = recipe.regroup(std::move(cursor));
  return [=, most = recipe.most_examples, count = int64_t{0}]() mutable {
    std::optional<Example> example = count == most ? std::nullopt : cursor();
    if (example) ++count;
    if (!example && std::exchange(reports, false))
      pass->report(count == most ? most : std::nullopt);
    return example;
  };
}

// Goes on with `rest`, if there is any, after the examples that were taken from it.
Cursor after(std::vector<Example> taken, Cursor rest) {
  return [taken = std::move(taken), rest = std::move(rest),
          next = size_t{0}]() mutable -> std::optional<Example> {
    if (next < taken.size()) return taken[next++];
    return rest ? rest() : std::nullopt;
  };
}

}  // namespace

RowFile::RowFile(const TaskInputs& inputs, Stage stage, Input input)
    : inputs_(inputs), stage_(stage), input_(std::move(input)) {
  if (inputs.data.file_format == "columns") {
    throw UserError("--file_format columns is for taggers", "Choose jsonl, csv, tsv or text.");
  }
  format_ = row_format_of(input_, inputs.data.file_format);
}

std::vector<std::string> RowFile::read_fields(std::vector<Field> fields) {
  const std::vector<std::string> names = columns();
  std::vector<Field*> unnamed;
  for (Field& field : fields) {
    const auto is_there = [&](const std::string& name) {
      return find_name(names, name).has_value();
    };
    if (field.required && field.given.empty() && std::ranges::none_of(field.usual, is_there)) {
      unnamed.push_back(&field);
    }
  }
  if (unnamed.size() == 1) unnamed.front()->takes_leftover = true;

  // The first reader is kept for the first pass, since a pipe has no second.
  const auto first = std::make_shared<std::shared_ptr<RowReader>>(
      std::make_shared<RowReader>(input_, fields, format_));
  open_ = [first, input = input_, fields = std::move(fields), format = format_] {
    return *first ? std::exchange(*first, nullptr)
                  : std::make_shared<RowReader>(input, fields, format);
  };
  classes_ = input_.classes_in((*first)->chosen().back());
  return (*first)->chosen();
}

void RowFile::read_parallel(const std::optional<fs::path>& target) {
  std::optional<Input> targets;
  target_ = target;
  if (target) targets = input_.is_stream() ? Input::streamed(*target) : Input(*target);
  open_ = [input = input_, targets] {
    return std::make_shared<RowReader>(RowReader::parallel(input, targets));
  };
}

void RowFile::for_each_row(const std::function<void(const Row&, const std::string&)>& visit) const {
  const std::shared_ptr<RowReader> reader = open_();
  while (const std::optional<Row> row = reader->next())
    visit(*row, locate(input_.path(), row->line));
}

std::pair<int64_t, int64_t> RowFile::rows_taken() const {
  const std::optional<double> percent = inputs_.files.percent_held_out;
  if (!percent || stage_ == Stage::kTest) return {0, INT64_MAX};
  double rows = 0;
  for_each_row([&](const Row&, const std::string&) { ++rows; });
  const int64_t held_out = std::max<int64_t>(std::llround(rows * *percent / 100), 1);
  if (stage_ == Stage::kTrain) return {held_out, INT64_MAX};
  log::info(cat(input_.path().string(), ": holding out the first ", counted(held_out, "row")));
  return {0, held_out};
}

void RowFile::add_to(Job& job, Encode encode, Regroup regroup) const {
  const DataOptions& data = inputs_.data;
  const auto stage = static_cast<size_t>(stage_);
  const std::optional<int64_t> most =
      std::array{&data.train, &data.validation, &data.test}[stage]->max_samples;
  const bool training = stage_ == Stage::kTrain;
  const bool is_pipe = input_.is_pipe();
  const Recipe recipe{input_.path(), open_, std::move(encode),          std::move(regroup),
                      rows_taken(),  most,  is_pipe ? 1 : kRowsInBatch, inputs_.threads};

  // Evaluations may recur, so their pipe is held too.
  const bool held = training ? !input_.is_stream() : is_pipe && stage_ == Stage::kValidation;
  const bool counts = held || (!is_pipe && (!training || inputs_.by_epochs));
  const int64_t sampled = training && !held ? std::max(data.shuffle_buffer_size, kFewestSampled)
                          : counts          ? INT64_MAX
                                            : 1;
  Hasher hasher;
  std::vector<Example> taken;
  ExampleList sample;
  int64_t longest = 0;
  int64_t size = 0;
  bool ended = false;
  const Cursor first_pass = open_pass(recipe, counts || is_pipe);
  while (!ended && (counts || size < sampled)) {
    std::optional<Example> example = first_pass();
    ended = !example;
    if (!example) break;
    if (size++ < sampled) hasher.add(cat(example->hash, " ", training ? example->tokens : 0));
    if (!held && (size <= kFewestSampled || example->tokens > longest)) sample.add(*example);
    longest = std::max(longest, example->tokens);
    if (held || is_pipe) taken.push_back(std::move(*example));
  }
  if (size == 0) {
    throw UserError(cat(input_.path().string(), ": none of its rows makes an example"),
                    "See the warnings above, and check the file's columns.");
  }

  auto& source = *std::array{&job.train, &job.validation, &job.test}[stage];
  if (held) {
    auto list = std::make_unique<ExampleList>();
    for (Example& example : taken) list->add(std::move(example));
    source = std::move(list);
  } else if (is_pipe) {
    const bool repeats = ended && !inputs_.by_epochs;
    source = std::make_unique<ExampleStream>(
        [taken = std::move(taken), rest = ended ? nullptr : first_pass] {
          return after(taken, rest);
        },
        ExampleStream::Shape{std::nullopt, repeats, data.shuffle_buffer_size}, std::move(sample));
  } else {
    source = std::make_unique<ExampleStream>(
        [recipe, reports = !counts]() mutable {
          return open_pass(recipe, std::exchange(reports, false));
        },
        ExampleStream::Shape{counts ? std::optional(size) : std::nullopt, true,
                             data.shuffle_buffer_size},
        std::move(sample));
  }
  if (training && !held) {
    hasher.add(cat(data.shuffle_buffer_size, " ", most.value_or(0)));
    if (!is_pipe) hasher.add(hash_file(input_.file()));
    if (target_) hasher.add(hash_file(*target_));
  }
  job.identity[std::array{"training data", "validation data", "test data"}[stage]] = hasher.hex();
  if (target_) job.inputs.push_back(*target_);
}

Field column_field(const std::string& option, const std::string& given,
                   const std::string& remembered, std::vector<std::string> usual) {
  if (!remembered.empty()) usual.insert(usual.begin(), remembered);
  return {"--" + option, given, std::move(usual)};
}

std::vector<RowFile> row_files(const TaskInputs& inputs) {
  std::vector<RowFile> files;
  const DataInputs& given = inputs.files;
  if (given.train) files.emplace_back(inputs, Stage::kTrain, *given.train);
  if (given.validation) files.emplace_back(inputs, Stage::kValidation, *given.validation);
  if (given.test) files.emplace_back(inputs, Stage::kTest, *given.test);
  return files;
}

}  // namespace quadriga
