#include "quadriga/tasks/tagging/labels.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "quadriga/base/error.h"
#include "quadriga/base/log.h"
#include "quadriga/base/strings.h"
#include "quadriga/metrics/spans.h"

namespace quadriga::tagging {
namespace {

// Each distinct tag, with the line of the first sentence that has it.
std::map<std::string, int64_t> first_lines(const std::vector<Sentence>& sentences) {
  std::map<std::string, int64_t> lines;
  for (const Sentence& sentence : sentences) {
    for (const std::string& tag : sentence.tags) lines.try_emplace(tag, sentence.line);
  }
  return lines;
}

auto order_of(std::string_view tag) {
  return std::tuple(tag != "O", tag.size() > 2 && tag[1] == '-' ? tag.substr(2) : tag, tag);
}

bool is_well_formed(const std::vector<std::string>& tags, TagScheme scheme) {
  std::string_view previous;
  for (const std::string& tag : tags) {
    if (!may_follow(scheme, previous, tag)) return false;
    previous = tag;
  }
  return tags.empty() || may_follow(scheme, previous, {});
}

}  // namespace

Labels::Labels(std::vector<std::string> names, TagScheme scheme)
    : names_(std::move(names)), scheme_(scheme) {
  for (const std::string& name : names_) {
    if (!ids_.emplace(name, ids_.size()).second) {
      throw UserError(cat("the label ", quote(name), " is listed twice"),
                      "Give each label once, in --labels or in the model's id2label.");
    }
  }
}

std::optional<int64_t> Labels::id(const std::string& name) const {
  const auto found = ids_.find(name);
  return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

void refuse_unknown_tag(const std::string& file, int64_t line, const std::string& tag,
                        const std::vector<std::string>& labels) {
  throw UserError(cat(file, ":", line, ": this sentence has the tag ", quote(tag),
                      ", which is not among the labels ", join_some(labels)),
                  "Correct the tag, or list every label in --labels.");
}

std::vector<std::string> labels_in(const std::string& file, const std::vector<Sentence>& sentences,
                                   const std::vector<std::string>& given) {
  std::vector<std::string> found;
  for (const auto& [tag, line] : first_lines(sentences)) {
    if (!given.empty() && !std::ranges::contains(given, tag)) {
      refuse_unknown_tag(file, line, tag, given);
    }
    found.push_back(tag);
  }
  if (!given.empty()) return given;
  if (found.size() < 2 || found.size() > kMostLabels) {
    throw UserError(cat(file, ": expected from 2 to ", kMostLabels, " distinct tags, found ",
                        found.size(), " (", join_some(found, 5), ")"),
                    "If that is the wrong column, name the right one with --label_column_name.");
  }
  std::ranges::sort(found, {}, order_of);
  return found;
}

TagScheme detect_scheme(const std::string& source, const std::vector<Sentence>& sentences) {
  std::map<SpanTag::Role, std::vector<std::string>> by_role;
  for (const auto& [tag, line] : first_lines(sentences)) by_role[SpanTag(tag).role].push_back(tag);
  const std::vector<std::string>& unprefixed = by_role[SpanTag::Role::kUnprefixed];
  const bool has_spans =
      by_role.contains(SpanTag::Role::kBegin) || by_role.contains(SpanTag::Role::kInside);
  if (has_spans && unprefixed.size() == 1 && !by_role.contains(SpanTag::Role::kOutside)) {
    throw UserError(
        cat(source, ": the tags mark spans, but ", quote(unprefixed[0]), " stands where O should"),
        "Write O for a word outside any span, or give --tag_scheme plain to score by word.");
  }
  SchemeDetector detector;
  for (const Sentence& sentence : sentences) detector.add(sentence.tags);
  return detector.scheme();
}

void report_odd_tags(const std::string& file, const std::vector<Sentence>& sentences,
                     const Labels& labels) {
  std::vector<std::string> unknown;
  for (const auto& [tag, line] : first_lines(sentences)) {
    if (!labels.id(tag)) unknown.push_back(cat(quote(tag), " (line ", line, ")"));
  }
  if (!unknown.empty()) {
    log::warning(cat(file, " has tags that the model lacks: ", join_some(unknown),
                     ". They count against the score, and are left out of the loss."));
  }
  std::vector<std::string> broken;
  for (const Sentence& sentence : sentences) {
    if (!is_well_formed(sentence.tags, labels.scheme())) broken.push_back(cat(sentence.line));
  }
  if (!broken.empty()) {
    log::warning(cat(file, ": the tags of ", counted(std::ssize(broken), "sentence"), " break the ",
                     name_of(labels.scheme()), " scheme (at line ", join_some(broken, 5),
                     "). They are used as they are."));
  }
}

}  // namespace quadriga::tagging
