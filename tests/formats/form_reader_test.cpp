#include "quadriga/formats/form_reader.h"

#include "quadriga/formats/form_json.h"
#include "tests/formats/sample_file.h"

namespace quadriga {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

FormPages read(const std::string& text, const PageNeeds& needs = {}) {
  return read_pages(SampleFile(text, "page.json").path(), needs);
}

// An XFUND file of one page, 200 by 100.
std::string sheet(const std::string& entities) {
  return R"({"documents": [{"id": "a", "img": {"fname": "a.jpg", "width": 200, "height": 100},
             "document": [)" +
         entities + "]}]}";
}

TEST(FormReader, ReadsWordsLabelsAndEachLinkOnce) {
  const FormPages found = read(sheet(R"(
    {"id": 7, "label": "Question", "text": "Fax no.", "box": [1, 2, 30, 9], "linking": [[7, "9"]],
     "words": [{"text": "Fax", "box": [1, 2, 9, 9]}, {"text": " ", "box": [9, 2, 9, 9]},
               {"text": "no.", "box": [12, 2, 30, 9]}]},
    {"id": 9, "label": "answer", "linking": [[7, 9]],
     "words": [{"text": 12, "box": [40, 2, 50, 9]}, {"text": "b", "box": [55, 1, 60.5, 8]}]},
    {"label": "other", "text": "a whole line", "box": [0, 50, 90, 60]})"));
  const FormPage& page = *found.pages.at(0);
  EXPECT_EQ(page.words.size(), 7);
  EXPECT_EQ(page.entities[0].label, "question");
  EXPECT_EQ(page.entities[1].text, "12 b");
  EXPECT_EQ(page.entities[1].box, (Box{40, 1, 60.5, 9}));
  EXPECT_EQ(page.words_of(page.entities[2]).back().text, "line");
  EXPECT_THAT(page.links, ElementsAre(FormLink{0, 1}));
  EXPECT_THAT(found.account, HasSubstr(cat("1 ", quote("answer"))));
  EXPECT_THAT(found.account, HasSubstr("1 blank word skipped"));
}

TEST(FormReader, RepairsBoxesAndCountsThem) {
  const FormPages found = read(sheet(R"({"box": [0, 0, 9, 9], "words": [
    {"text": "a", "box": [-2, 10, 40, 30]}, {"text": "b", "box": [50, 130, 45, 20]}]})"));
  EXPECT_EQ(found.pages[0]->words[0].box, (Box{0, 10, 40, 30}));
  EXPECT_EQ(found.pages[0]->words[1].box, (Box{45, 20, 50, 100}));
  EXPECT_THAT(found.account, HasSubstr("2 bad rectangles"));
}

TEST(FormReader, EstimatesTheSizeOfAPageWithoutAnImage) {
  const std::string bare = R"({"form": [{"text": "a", "box": [10, 20, 50, 140]}]})";
  const FormPages alone = read(bare);
  EXPECT_EQ(alone.pages[0]->width, 60);
  EXPECT_EQ(alone.pages[0]->height, 160);
  const FormPages among = read(sheet("") + "\n" + bare);
  EXPECT_EQ(among.pages.at(1)->width, 200);
  EXPECT_EQ(among.pages.at(1)->height, 140);
  EXPECT_THAT(among.account, HasSubstr("1 page without an image"));
}

TEST(FormReader, NamesWhatIsWrongAndWhere) {
  const std::string good = R"({"id": 1, "text": "a", "box": [1, 2, 3, 4])";
  const auto reading = [](const std::string& entities, PageNeeds needs = {}) {
    return [=] { read(sheet(entities), needs); };
  };
  EXPECT_THAT(reading(R"({"id": 4, "box": [1, 2, 3]})"), is_refused("page 1, entity 4", "[1,2,3]"));
  EXPECT_THAT(reading(R"({"box": [1, 2, 3, 4], "words": ["a"]})"), is_refused("a word with"));
  EXPECT_THAT(reading(good + R"(, "linking": [[1, 2]]})"), is_refused("2, which no entity has"));
  EXPECT_THAT(reading(good + R"(, "linking": [1, 2]})"), is_refused("pairs of ids"));
  EXPECT_THAT(reading(good + "}," + good + R"(, "linking": [[1, 1]]})"), is_refused("several"));
  EXPECT_THAT(reading(good + "}," + good + R"(, "label": "x"})"), is_refused("has no label"));
  EXPECT_THAT(reading(good + "}", {.labels = true}), is_refused("no \"label\""));
  EXPECT_THAT(reading(good + "}", {.links = true}), is_refused("\"linking\""));
  EXPECT_THAT(reading(good + "}", {.image = true}), is_refused("a.jpg", "is missing"));
  EXPECT_THAT(reading(R"({"box": [0.1, 0.1, 0.5, 0.2]})"), is_refused("in pixels"));
  EXPECT_THAT([] { read(R"({"pages": 1})"); }, is_refused("expected a page"));
  EXPECT_THAT([] { read(R"({"documents": []})"); }, is_refused("has no page"));
  const std::string many = join(std::vector<std::string>(kMostPageWords + 1, "a"), " ");
  EXPECT_THAT(reading(R"({"box": [1, 2, 3, 4], "text": ")" + many + "\"}"), is_refused("limit"));
}

TEST(FormReader, TellsPagesFromTaggedSentences) {
  EXPECT_TRUE(holds_pages(SampleFile(sheet("")).path()));
  EXPECT_TRUE(holds_pages(SampleFile(R"({"form" : [{"box": [1, 2, 3, 4]}]})").path()));
  EXPECT_FALSE(holds_pages(SampleFile(R"({"tokens": ["form", "box"], "entities": []})").path()));
  EXPECT_FALSE(holds_pages(SampleFile("form O\nbox O\n").path()));
}

}  // namespace
}  // namespace quadriga
