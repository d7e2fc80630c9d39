#include "quadriga/tasks/table_qa/questions.h"

#include <ranges>

#include "quadriga/base/error.h"
#include "quadriga/base/hash.h"
#include "quadriga/base/log.h"
#include "quadriga/base/stopwatch.h"
#include "quadriga/base/strings.h"
#include "quadriga/formats/fields.h"
#include "quadriga/tasks/table_qa/item.h"

namespace quadriga::table_qa {
namespace {

using Texts = std::vector<std::string>;
using TablePointer = std::shared_ptr<const tables::Table>;

enum QuestionField : uint8_t { kQuestionField, kTableField, kAnswerField, kCanonicalField };

// As WikiTableQuestions writes a line break, a bar and a backslash.
std::string unescaped(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t kind = text[at] == '\\' && at + 1 < text.size()
                            ? std::string_view("np\\").find(text[at + 1])
                            : text.npos;
    plain += kind == text.npos ? text[at] : "\n|\\"[kind];
    if (kind != text.npos) ++at;
  }
  return plain;
}

// From a file's rows to examples. Threads share it.
class QuestionEncoder {
 public:
  QuestionEncoder(const RowFile& file, const TaskInputs& inputs, const QuestionOptions& options,
                  std::shared_ptr<tables::ProgramCache> cache)
      : stage_(file.stage()),
        is_json_(file.format() == "jsonl"),
        is_escaped_(file.format() == "tsv" && find_name(file.columns(), "utterance").has_value()),
        folder_(inputs.data.data_dir.empty() ? file.input().path().parent_path()
                                             : fs::path(inputs.data.data_dir)),
        table_file_(options.table_file),
        cache_(std::move(cache)) {}

  Encoded encode(const Row& row, const std::string& place) {
    const TablePointer table = table_for(row.values[kTableField], place);
    const auto item = std::make_shared<Item>(tables::Question(words_in(row, place), table));
    item->origin = place;
    item->target = target_in(row, place);
    Encoded encoded;
    for (const std::string& doubt : table->doubts)
      encoded.notes.push_back("on a table with " + doubt);
    const bool trains = stage_ == Stage::kTrain;
    if (item->question.words.empty())
      encoded.notes.emplace_back(trains ? "with no question, skipped" : "with no question");
    if (!item->target && stage_ != Stage::kTest) {
      encoded.notes.emplace_back(trains ? "with no answer, skipped" : "with no answer, not scored");
    }
    if (trains && (!item->target || item->question.words.empty())) return encoded;
    if (item->target && stage_ != Stage::kTest) {
      const Json answer{row.values[kAnswerField], row.values[kCanonicalField], is_escaped_,
                        is_json_};
      item->programs = cache_->programs(item->question, *item->target, answer.dump());
      ++searched;
      if (!item->programs.paths.empty()) ++solved;
    }
    tables_hash += Hasher().add(table->hash).add(std::to_string(row.line)).number();
    if (trains && item->programs.paths.empty()) {
      encoded.notes.emplace_back("whose answer no program gives, skipped");
      return encoded;
    }
    const size_t work =
        item->question.words.size() + item->question.entities.size() + item->programs.nodes.size();
    encoded.example = {.tokens = static_cast<int64_t>(work), .data = Value::opaque<Item>(item)};
    return encoded;
  }

  std::vector<fs::path> table_paths() {
    const std::scoped_lock lock(mutex_);
    return std::views::keys(tables_) | std::ranges::to<std::vector<fs::path>>();
  }

  std::atomic<int64_t> searched = 0, solved = 0;
  std::atomic<uint64_t> tables_hash = 0;  // a sum, which the order of threads does not change

 private:
  tables::Words words_in(const Row& row, const std::string& place) const {
    constexpr size_t kLongestQuestion = 10'000;  // bytes
    const auto& text = row.values[kQuestionField].get_ref<const std::string&>();
    if (text.size() <= kLongestQuestion) {
      tables::Words words = tables::words_of(is_escaped_ ? unescaped(text) : text);
      if (words.size() < tables::kMostWords) return words;
    }
    throw UserError(
        cat(place, ": a question may have up to ", tables::kMostWords - 1, " words: ", quote(text)),
        "Shorten it, or name the column of questions with --text_column_name.");
  }

  Texts items_in(const Json& value, const std::string& place) const {
    Texts items;
    const auto add = [&](std::string_view item) {
      if (!trim(item).empty()) items.push_back(is_escaped_ ? unescaped(item) : std::string(item));
    };
    if (value.is_string() && !is_json_) {
      for (const auto item : std::views::split(value.get_ref<const std::string&>(), '|'))
        add(std::string_view(item));
      return items;
    }
    for (const Json& item : value) {
      if (!item.is_string() && !item.is_number()) {
        throw UserError(cat(place, ": expected an answer, found ", quote(value.dump())),
                        "Give a text or a number, or a list of them.");
      }
      add(item.is_string() ? item.get<std::string>() : item.dump());
    }
    return items;
  }

  std::optional<tables::Target> target_in(const Row& row, const std::string& place) const {
    const Texts items = items_in(row.values[kAnswerField], place);
    const Texts canonical = items_in(row.values[kCanonicalField], place);
    if (items.empty()) return std::nullopt;
    if (canonical.empty() || canonical.size() == items.size())
      return tables::Target(items, canonical);
    throw UserError(cat(place, ": the answer has ", counted(std::ssize(items), "item"),
                        ", and targetCanon has ", canonical.size()),
                    "Give one for each item, or leave targetCanon empty.");
  }

  TablePointer table_for(const Json& named, const std::string& place) {
    const std::string name(named.is_string() ? trim(named.get_ref<const std::string&>()) : "");
    if (name.empty() && table_file_.empty()) {
      throw UserError(cat(place, ": the question has no table"),
                      "Give its path in a column \"table\", or one for all with --table_file.");
    }
    const fs::path path = name.empty() ? table_file_ : folder_ / name;
    const std::scoped_lock lock(mutex_);
    if (const auto known = tables_.find(path); known != tables_.end()) return known->second;
    std::error_code ignored;
    if (!name.empty() && !fs::exists(path, ignored)) {
      throw UserError(cat(place, ": there is no table ", quote(name), " in ",
                          folder_.empty() ? "." : folder_.string()),
                      "Name the folder that such paths start from with --data_dir.");
    }
    const auto table = std::make_shared<tables::Table>(read_grid(path));
    return tables_[path] = table;
  }

  Stage stage_;
  bool is_json_, is_escaped_;
  fs::path folder_, table_file_;
  std::shared_ptr<tables::ProgramCache> cache_;
  std::mutex mutex_;
  std::map<fs::path, TablePointer> tables_;
};

void choose_fields(RowFile& file, const DataOptions& data, const QuestionOptions& options) {
  Field table = column_field("table_column_name", options.table_column_name, "",
                             {"table", "table_file", "table_path", "context"});
  table.required = options.table_file.empty() && file.format() != "text";
  Field answer = column_field("label_column_name", data.label_column_name, "",
                              {"answer", "answers", "targetValue", "label"});
  answer.required = file.stage() != Stage::kTest;
  answer.is_text = false;
  file.read_fields(
      {column_field("text_column_name", data.text_column_name, "",
                    {"question", "utterance", "text", "query"}),
       table,
       answer,
       {.flag = "targetCanon", .usual = {"targetCanon"}, .required = false, .is_text = false}});
}

}  // namespace

void add_questions(Job& job, const TaskInputs& inputs, const QuestionOptions& options,
                   const std::shared_ptr<tables::ProgramCache>& cache) {
  for (RowFile& file : row_files(inputs)) {
    const auto stage = static_cast<size_t>(file.stage());
    choose_fields(file, inputs.data, options);
    const Stopwatch stopwatch;
    const int64_t earlier = cache->searches();
    const auto encoder = std::make_shared<QuestionEncoder>(file, inputs, options, cache);
    file.add_to(job, [encoder](const Row& row, const std::string& place) {
      return encoder->encode(row, place);
    });
    job.identity[std::array{"training data", "validation data", "test data"}[stage]] +=
        cat(" ", encoder->tables_hash.load());
    job.inputs.append_range(encoder->table_paths());
    const int64_t searched = encoder->searched;
    if (searched == 0) continue;
    cache->save();
    const double share = static_cast<double>(encoder->solved) / static_cast<double>(searched);
    job.facts[stage == 0 ? "train_search_coverage" : "eval_search_coverage"] = share;
    log::info(cat(file.input().path().string(), ": programs for ", fixed(100 * share, 1), "% of ",
                  counted(searched, "question"), " in ", fixed(stopwatch.seconds(), 1), " s; ",
                  counted(searched - (cache->searches() - earlier), "question"),
                  " from the cache"));
  }
}

}  // namespace quadriga::table_qa
