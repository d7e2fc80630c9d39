#include "quadriga/tasks/classification/label_choice.h"

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/tasks/label_names.h"

namespace quadriga::classification {
namespace {

using Names = std::vector<std::string>;

// Those of the checkpoint's head, if it has one for this task.
std::optional<Labels> head_labels(const TaskInputs& inputs, const Pretrained& model,
                                  const std::string& delimiter) {
  const ModelConfig& config = model.config();
  const auto shape = model.weights().shape(model.architecture().classifier.output + ".weight");
  const bool is_other = inputs.folders.adapter.empty() && !class_of(config).empty() &&
                        !class_of(config).ends_with(kClassSuffix);
  if (!shape || shape->empty() || is_other) return std::nullopt;
  Names names = config.labels();
  if (std::ssize(names) != shape->front()) names = unnamed_labels(shape->front());
  const bool several = config.text("problem_type", "") == name_of(Problem::kSeveralLabels);
  const Problem single = names.size() == 1 ? Problem::kRegression : Problem::kOneLabel;
  return Labels(several ? Problem::kSeveralLabels : single, names, delimiter,
                model.remembered("integer_labels", Names()));
}

// `kept` are those of a head that is to stay.
Labels labels_of_data(const RowFile& file, const Names& given, const LabelOptions& options,
                      const std::optional<Labels>& kept) {
  const std::string name = file.input().path();
  const std::string& delimiter = options.label_delimiter;
  LabelSurvey survey{.has_lists = !delimiter.empty()};
  if (!file.input().is_pipe()) {
    file.for_each_row([&](const Row& row, const std::string& place) {
      survey.add(LabelCell::read(row.values.back(), delimiter, place), place);
    });
  } else if (given.empty() && options.do_regression != true) {
    if (kept) return *kept;
    throw UserError(cat(name, ": a pipe's labels cannot be collected before it is read"),
                    "List them with --labels, or give --do_regression.");
  }
  const auto keeps = [&](Problem problem) { return kept && kept->problem() == problem; };
  const bool are_measures =
      given.empty() && !survey.has_lists && (survey.has_fractions || keeps(Problem::kRegression));
  if (are_measures && survey.has_fractions && !survey.first_word.empty() &&
      !options.do_regression) {
    throw UserError(cat(survey.first_word, " is a label among numbers that are not whole"),
                    "Leave such cells empty to predict a number, or give --do_regression false.");
  }
  if (options.do_regression.value_or(are_measures && survey.first_word.empty())) {
    return {Problem::kRegression, unnamed_labels(1), ""};
  }
  const Names names = given.empty() ? survey.sorted(name) : given;
  const bool several = survey.has_lists || keeps(Problem::kSeveralLabels);
  if (names.size() < (several || kept ? 1 : 2)) {
    throw UserError(cat(name, " has ", counted(std::ssize(names), "label")),
                    "Check --label_column_name, or list them all with --labels.");
  }
  return {several ? Problem::kSeveralLabels : Problem::kOneLabel, names, delimiter};
}

// The head's labels as the data numbers them, if it can serve `wanted`.
std::optional<Labels> served(const Labels& head, const Labels& wanted, const Names& given) {
  if (head.problem() != wanted.problem()) return std::nullopt;
  if (head.problem() == Problem::kRegression ||
      std::ranges::all_of(wanted.names(),
                          [&](const auto& name) { return head.id(name).has_value(); })) {
    return Labels(head.problem(), head.names(), head.delimiter(),
                  given.empty() ? head.numbered() : given);
  }
  if (head.names() == unnamed_labels(wanted.size())) return wanted;
  return std::nullopt;
}

}  // namespace

LabelChoice choose_labels(const TaskInputs& inputs, const LabelOptions& options,
                          const Pretrained& model, const RowFile& first) {
  const std::string& name = inputs.model.model_name_or_path;
  const bool training = first.stage() == Stage::kTrain;
  const bool may_replace = training && inputs.model.ignore_mismatched_sizes;
  LabelOptions settled = options;
  if (settled.label_delimiter.empty() && !may_replace) {
    settled.label_delimiter = model.remembered<std::string>("label_delimiter", "");
  }
  const std::optional<Labels> head = head_labels(inputs, model, settled.label_delimiter);
  if (!training && !head) {
    throw UserError(cat(name, " has no text-classification head"),
                    "Train it first, with: quadriga train --task text-classification");
  }
  // Outside training, a data set's classes only give names to a head that has none.
  const bool takes_classes =
      training || head->names() == unnamed_labels(std::ssize(first.classes()));
  const Names& given =
      inputs.data.labels.empty() && takes_classes ? first.classes() : inputs.data.labels;
  if (!training && given.empty()) return {*head, false};

  const Labels wanted =
      training ? labels_of_data(first, given, settled, may_replace ? std::nullopt : head)
               : Labels(head->problem(), given, settled.label_delimiter);
  if (!head) return {wanted, true};
  const std::optional<Labels> kept = served(*head, wanted, given);
  if (kept && (!may_replace || head->size() == wanted.size())) {
    if (training) log::info("Keeping the model's head");
    return {*kept, false};
  }
  if (may_replace) return {wanted, true};
  throw UserError(
      cat(name, " has a head for ", name_of(head->problem()), " of ", join_some(head->names()),
          ", and the data is for ", name_of(wanted.problem()), " of ", join_some(wanted.names())),
      "Check --labels, or give --ignore_mismatched_sizes to train a new head.");
}

}  // namespace quadriga::classification
