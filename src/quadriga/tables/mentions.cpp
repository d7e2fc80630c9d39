#include "quadriga/tables/mentions.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace quadriga::tables {
namespace {

constexpr size_t kMostMentions = 32;

bool is_year(const Word& word) { return !dates_in({word}).empty() && word.month == 0; }

std::string phrase_of(const Words& words, size_t first, size_t end) {
  std::string text;
  for (size_t i = first; i < end; ++i) {
    if (i > first) text += words[i].joint != 0 ? words[i].joint : ' ';
    text += words[i].text;
  }
  return text;
}

class MentionFinder {
 public:
  MentionFinder(const Words& words, const Table& table, const Span& ordinary)
      : words_(words), table_(table), ordinary_(ordinary), places_(table.keys.size()) {
    for (size_t i = 0; i < words.size(); ++i) {
      const auto same = std::ranges::find(table.keys, words[i].key);
      if (same != table.keys.end()) places_[same - table.keys.begin()].set(i);
      if (same != table.keys.end() || ordinary[i] || is_filler(words[i])) continue;
      loose_.set(i);
      for (size_t key = 0; key < table.keys.size(); ++key) {
        if (resemble(words[i].key, table.keys[key])) places_[key].set(i);
      }
    }
  }

  std::vector<Entity> find() {
    for (int column = 0; column < std::ssize(table_.columns); ++column) {
      for (int32_t row = 0; row < table_.size; ++row) match(column, row);
    }
    std::vector<Entity> all;
    for (const auto& [place, found] : found_) {
      if (std::optional<Entity> entity = entity_of(place, found)) all.push_back(std::move(*entity));
    }
    std::ranges::stable_sort(all, std::greater(), [](const Entity& one) {
      return std::tuple(one.marks.has(Mark::kClear), one.words.count(),
                        one.marks.has(Mark::kWhole));
    });
    if (all.size() > kMostMentions) all.erase(all.begin() + kMostMentions, all.end());
    std::ranges::stable_sort(all, {}, [](const Entity& one) { return first_of(one.words); });
    return all;
  }

 private:
  struct Place {
    int column;
    size_t first, end;
    bool is_whole;
    auto operator<=>(const Place&) const = default;
    bool is_inside(const Place& other) const {
      return other.first <= first && end <= other.end && other.end - other.first > end - first;
    }
  };
  struct Found {
    Rows rows;
    size_t shortest = SIZE_MAX;  // cell, in words
  };

  // Each longest run of words that the cell and the question share.
  void match(int column, int32_t row) {
    const std::vector<int32_t>& cell = table_.columns[column].cells[row];
    for (size_t start = 0; start < cell.size(); ++start) {
      Span starts = places_[cell[start]];
      if (start > 0) starts &= ~(places_[cell[start - 1]] << 1);
      for (; starts.any(); starts.reset(first_of(starts))) {
        size_t first = first_of(starts);
        size_t end = first + 1;
        while (start + end - first < cell.size() && places_[cell[start + end - first]][end]) ++end;
        const bool is_whole = end - first == cell.size();
        while (!is_whole && first < end && is_filler(words_[first])) ++first;
        while (!is_whole && first < end && is_filler(words_[end - 1])) --end;
        if (first == end) continue;
        Found& found = found_[{column, first, end, is_whole}];
        if (found.rows.empty() || found.rows.back() != row) found.rows.push_back(row);
        found.shortest = std::min(found.shortest, cell.size());
      }
    }
  }

  std::optional<Entity> entity_of(const Place& place, const Found& found) const {
    Entity entity{Type::kCells, place.column, span_of(place.first, place.end), found.rows};
    const size_t length = place.end - place.first;
    const Word& word = words_[place.first];
    for (const auto& [other, cells] : found_) {
      const bool is_beside = other.column == place.column;
      if (place.is_inside(other)) {
        if (!place.is_whole && (is_beside || other.is_whole)) return std::nullopt;
        entity.marks.set(Mark::kInside);
      } else if (!place.is_whole && other == Place{place.column, place.first, place.end, true}) {
        if (word.number && length == 1 && !is_year(word)) return std::nullopt;
        entity.rows.append_range(cells.rows);
        std::ranges::sort(entity.rows);
      }
    }
    const bool is_loose = (entity.words & loose_).any();
    const bool is_ordinary = (entity.words & ~ordinary_).none() || (length == 1 && is_filler(word));
    if (is_ordinary && !place.is_whole && length == 1 && found.shortest > 3) return std::nullopt;
    const bool is_small = length == 1 && word.number && !is_year(word);
    const bool is_telling = place.is_whole || length > 1 || (!is_small && found.shortest <= 4);
    entity.marks.set(Mark::kClear, is_telling && !is_ordinary && !entity.marks.has(Mark::kInside) &&
                                       (!is_small || word.is_digits()));
    entity.marks.set(Mark::kWhole, place.is_whole);
    entity.marks.set(Mark::kLoose, is_loose);
    entity.marks.set(Mark::kPhrase, length > 1);
    entity.marks.set(Mark::kOneRow, entity.rows.size() == 1);
    entity.marks.set(Mark::kDigits, length == 1 && word.is_digits());
    entity.marks.set(Mark::kYear, is_year(word));
    entity.text = literal(table_.columns[place.column].name) + (place.is_whole ? " is " : " has ") +
                  literal(phrase_of(words_, place.first, place.end));
    return entity;
  }

  const Words& words_;
  const Table& table_;
  Span ordinary_, loose_;
  std::vector<Span> places_;  // for each of the table's keys, the words that match it
  std::map<Place, Found> found_;
};

Entity value_of(Type type, const Words& words, size_t first, size_t end) {
  Entity entity{.type = type, .words = span_of(first, end)};
  entity.marks.set(Mark::kDigits, words[first].is_digits());
  entity.marks.set(Mark::kYear, is_year(words[first]));
  entity.marks.set(Mark::kPhrase, end > first + 1);
  return entity;
}

// 1990s
int further_years(const Words& words, size_t i) {
  const bool is_plural = i + 1 < words.size() && words[i + 1].text == "s";
  return is_plural && is_year(words[i]) && std::fmod(*words[i].number, 10) == 0 ? 9 : 0;
}

}  // namespace

std::vector<Entity> cells_named(const Words& words, const Table& table, const Span& ordinary) {
  return MentionFinder(words, table, ordinary).find();
}

std::vector<Entity> values_named(const Words& words, const Table& table) {
  std::vector<Entity> values;
  Span in_dates;
  const auto dated = std::ranges::find(table.views, View::Kind::kDate, &View::kind);
  if (dated != table.views.end()) {
    for (const auto& [date, first, end, order] :
         dates_in(words, table.columns[dated->column].order)) {
      Entity& entity = values.emplace_back(value_of(Type::kDate, words, first, end));
      const int years = further_years(words, first);
      entity.low = date.key();
      entity.high =
          Date{date.year + years, date.month > 0 ? date.month : 12, date.day > 0 ? date.day : 31}
              .key();
      entity.text = years > 0 ? words[first].text + "s" : date.text();
      if (date.month > 0) in_dates |= entity.words;
    }
  }
  for (size_t i = 0; i < words.size(); ++i) {
    if (!words[i].number || (in_dates[i] && !is_year(words[i]))) continue;
    Entity& entity = values.emplace_back(value_of(Type::kNumber, words, i, i + 1));
    entity.low = *words[i].number;
    entity.high = entity.low + further_years(words, i);
    entity.text = number_text(entity.low) + (entity.high > entity.low ? "s" : "");
  }
  return values;
}

}  // namespace quadriga::tables
