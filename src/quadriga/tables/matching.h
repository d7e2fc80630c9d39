#pragma once

#include <span>

#include "quadriga/tables/dates.h"

// When an answer is right, by the rules of WikiTableQuestions (Pasupat and Liang, 2015).
namespace quadriga::tables {

// Folded, and without footnote marks, a remark in brackets at its end, enclosing quotes or a full
// stop.
std::string normalised(std::string_view text);

// One item of an answer.
class Denotation {
 public:
  // It is also a number or a date if `canonical` is exactly one: 1200.5, or 2008-03-xx.
  Denotation(std::string_view text, std::string_view canonical);
  explicit Denotation(std::string_view text) : Denotation(text, text) {}

  bool matches(const Denotation& other) const;
  // Whether a set holds the two as one.
  bool repeats(const Denotation& other) const;
  bool is_number(double number) const;

 private:
  std::string text_;
  std::optional<double> number_;
  std::optional<Date> date_;
};

// For a right answer that comes without one: "1200" for "$1,200" or "1,200 metres", and
// "xxxx-11-05" for "November 5". Any other text is its own.
std::string canonical_form(std::string_view text);

// The right answer to a question.
class Target {
 public:
  // `canonical` is empty, or has an entry for each of `items`.
  explicit Target(const std::vector<std::string>& items,
                  const std::vector<std::string>& canonical = {});

  // Order and repeats do not count.
  bool accepts(std::span<const Denotation> answer) const;
  bool accepts(const std::vector<std::string>& answer) const;
  bool accepts(double number) const { return items_.size() == 1 && items_[0].is_number(number); }
  bool has(const Denotation& item) const;

 private:
  std::vector<Denotation> items_;
};

}  // namespace quadriga::tables
