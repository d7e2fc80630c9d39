#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <iterator>
#include <set>
#include <sstream>

#include "quadriga/base/error.h"
#include "quadriga/metrics/spans.h"
#include "quadriga/metrics/tag_scheme.h"
#include "quadriga/metrics/tag_scores.h"

namespace quadriga {
namespace {

using Tags = std::vector<std::string>;

Tags split(const std::string& text) {
  std::istringstream in(text);
  return {std::istream_iterator<std::string>(in), {}};
}

// Of ten sentences like `usual`, and one `stray`.
std::string detect(const std::string& usual, const std::string& stray = "") {
  SchemeDetector detector;
  for (int i = 0; i < 10; ++i) detector.add(split(usual));
  detector.add(split(stray));
  return name_of(detector.scheme());
}

bool is_legal(TagScheme scheme, const Tags& tags) {
  std::string_view previous;
  for (const std::string& tag : tags) {
    if (!may_follow(scheme, previous, tag)) return false;
    previous = tag;
  }
  return may_follow(scheme, previous, "");
}

TEST(TagScheme, NamesRoundTrip) {
  for (const std::string& name : scheme_names()) EXPECT_EQ(name_of(scheme_named(name)), name);
  EXPECT_THROW(scheme_named("bio3"), UserError);
}

TEST(SchemeDetector, IsNotMovedByStrayTags) {
  EXPECT_EQ(detect("B-X I-X O B-Y", "I-X S-Y E-X PER"), "iob2");
  EXPECT_EQ(detect("I-X B-X O I-Y", "B-Y"), "iob1");
  EXPECT_EQ(detect("I-X I-X O I-Y", "B-Y"), "io");
  EXPECT_EQ(detect("B-X E-X O S-Y", "B-X O I-Y"), "bioes");
  EXPECT_EQ(detect("NOUN -LRB- PRP$ S E", "B-X I-X"), "plain");
}

TEST(SchemeDetector, KnowsOtherSpellings) {
  EXPECT_EQ(detect("PER PER O LOC"), "plain");
  EXPECT_EQ(detect("O O"), "plain");
  EXPECT_EQ(detect("U L L"), "plain");
  EXPECT_EQ(detect("b-per i-per o"), "iob2");
  EXPECT_EQ(detect("B_PER I_PER O"), "iob2");
  EXPECT_EQ(detect("B I O"), "iob2");
  EXPECT_EQ(detect("B M E S"), "bioes");
}

// Over every sequence of four tags. Spans of two types have 153 layouts on four words.
TEST(MayFollow, AdmitsEachLayoutOfSpansExactlyOnce) {
  const std::vector<std::pair<TagScheme, Tags>> schemes = {
      {TagScheme::kIob1, split("O B-X I-X B-Y I-Y")},
      {TagScheme::kIob2, split("O B-X I-X B-Y I-Y")},
      {TagScheme::kBioes, split("O B-X I-X E-X S-X B-Y I-Y E-Y S-Y")},
      {TagScheme::kBioes, split("O B-X M-X L-X U-X B-Y M-Y L-Y U-Y")}};
  for (const auto& [scheme, all] : schemes) {
    std::multiset<std::string> layouts;
    const size_t n = all.size();
    for (size_t i = 0; i < n * n * n * n; ++i) {
      const Tags tags = {all[i % n], all[i / n % n], all[i / n / n % n], all[i / n / n / n]};
      if (!is_legal(scheme, tags)) continue;
      std::ostringstream layout;
      for (const Span& span : find_spans(tags)) layout << span.begin << span.end << span.type;
      layouts.insert(layout.str());
    }
    EXPECT_EQ(layouts.size(), 153) << name_of(scheme);
    EXPECT_EQ(std::set(layouts.begin(), layouts.end()).size(), 153) << name_of(scheme);
  }
}

TEST(MayFollow, LeavesForeignTagsReachable) {
  for (const std::string& name : scheme_names()) {
    EXPECT_TRUE(is_legal(scheme_named(name), split("PER O S-X X-Y -"))) << name;
  }
  EXPECT_TRUE(is_legal(TagScheme::kIob2, split("E-X B-X E-X")));
  EXPECT_TRUE(is_legal(TagScheme::kIo, split("B-X I-Y E-X")));
}

TEST(TagScores, PlainTagsAreScoredByWord) {
  TagScores scores(TagScheme::kPlain);
  scores.add(split("PER PER O ORG"), split("PER O O ORG"));
  EXPECT_DOUBLE_EQ(scores.overall().precision, 1);
  EXPECT_DOUBLE_EQ(scores.overall().recall, 2.0 / 3);
  EXPECT_EQ(scores.by_type().at("PER").support, 2);
  EXPECT_DOUBLE_EQ(scores.accuracy(), 0.75);
}

TEST(TagScores, AStrayUnprefixedTagCountsAgainstTheScore) {
  TagScores scores(TagScheme::kIob2);
  scores.add(split("B-X ORG ORG"), split("B-X O O"));
  EXPECT_EQ(scores.by_type().at("ORG").support, 1);
  EXPECT_DOUBLE_EQ(scores.overall().recall, 0.5);
}

TEST(TagScores, NothingScoresZeroAndMisuseThrows) {
  TagScores scores(TagScheme::kIob2);
  EXPECT_EQ(scores.overall().f1, 0);
  EXPECT_EQ(scores.accuracy(), 0);
  EXPECT_THROW(scores.add({"O"}, {}), std::invalid_argument);
  EXPECT_THROW(scores.merge(TagScores(TagScheme::kPlain)), std::invalid_argument);
}

TEST(TagScores, AnySplitMergesToTheWhole) {
  EXPECT_TRUE(rc::check([](const std::vector<bool>& sides) {
    const auto sentence = rc::gen::container<Tags>(5, rc::gen::elementOf(split("O B-X I-X I-Y")));
    TagScores whole(TagScheme::kIob2);
    TagScores left = whole;
    TagScores right = whole;
    for (const bool side : sides) {
      const Tags gold = *sentence;
      const Tags predicted = *sentence;
      whole.add(gold, predicted);
      (side ? left : right).add(gold, predicted);
    }
    left.merge(right);
    RC_ASSERT(left.overall().f1 == whole.overall().f1);
    RC_ASSERT(left.accuracy() == whole.accuracy());
    for (const auto& [type, score] : whole.by_type()) {
      RC_ASSERT(left.by_type().at(type).precision == score.precision);
      RC_ASSERT(left.by_type().at(type).support == score.support);
    }
  }));
}

}  // namespace
}  // namespace quadriga
