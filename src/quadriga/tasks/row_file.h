#pragma once

#include <functional>

#include "quadriga/formats/rows.h"
#include "quadriga/tasks/inputs.h"
#include "quadriga/tasks/task.h"

namespace quadriga {

enum class Stage : uint8_t { kTrain, kValidation, kTest };

// What a task makes of a row.
struct Encoded {
  std::optional<Example> example;  // none: the row is skipped, and a note says why
  std::vector<std::string> notes;  // counted for the user: "cut to 512 tokens"
};

// One of a run's files of rows, on its way to examples. Training data is held, unless it is a
// stream. Other files are checked once and then read as they are needed, so memory does not grow
// with them.
class RowFile {
 public:
  // Called on several threads. `place` is "train.csv:12".
  using Encode = std::function<Encoded(const Row& row, const std::string& place)>;
  // From the rows' examples to those that the run sees.
  using Regroup = std::function<ExampleSource::Cursor(ExampleSource::Cursor)>;

  RowFile(const TaskInputs& inputs, Stage stage, Input input);

  Stage stage() const { return stage_; }
  const Input& input() const { return input_; }
  const std::string& format() const { return format_; }
  std::vector<std::string> columns() const { return column_names(input_, format_); }

  // The classes that the data names for the last of the fields. Most files name none.
  const std::vector<std::string>& classes() const { return classes_; }

  // One of these two comes before those below. This gives the columns that were taken. If all but
  // one of the required fields are found by name, that one may take the only column left.
  std::vector<std::string> read_fields(std::vector<Field> fields);
  void read_parallel(const std::optional<fs::path>& target);

  // Not for a pipe.
  void for_each_row(const std::function<void(const Row&, const std::string& place)>& visit) const;

  // Gives `job` the examples, and their part of its identity.
  void add_to(Job& job, Encode encode, Regroup regroup = {}) const;

 private:
  std::pair<int64_t, int64_t> rows_taken() const;

  const TaskInputs& inputs_;
  Stage stage_;
  Input input_;
  std::string format_;
  std::optional<fs::path> target_;  // of parallel text
  std::vector<std::string> classes_;
  std::function<std::shared_ptr<RowReader>()> open_;
};

// A column that the user names, or else one that a trained model remembers, if the file has it, or
// else one of the `usual`.
Field column_field(const std::string& option, const std::string& given,
                   const std::string& remembered, std::vector<std::string> usual);

// Those that the run has, in the order of the stages.
std::vector<RowFile> row_files(const TaskInputs& inputs);

}  // namespace quadriga
