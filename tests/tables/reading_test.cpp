#include "quadriga/tables/table.h"
#include "tests/formats/sample_file.h"

namespace quadriga::tables {
namespace {

using testing::ElementsAre;
using Texts = std::vector<std::string>;

Grid grid_in(std::string_view bytes) { return read_grid(SampleFile(bytes, "table.csv").path()); }

Table column_of(const Texts& cells) {
  Grid grid{{"x"}};
  for (const std::string& cell : cells) grid.rows.push_back({cell});
  return Table(grid);
}

std::vector<double> numbers_in_column(const Texts& cells) {
  return column_of(cells).views.at(1).numbers;
}

TEST(Grid, ReadsBothWaysToEscapeQuotes) {
  const Texts row{R"(The "Owl")", "a\\b\nc"};
  EXPECT_THAT(grid_in("\"x\",\"y\"\n\"The \\\"Owl\\\"\",\"a\\\\b\nc\"\n").rows, ElementsAre(row));
  EXPECT_THAT(grid_in("\"x\",\"y\"\n\"The \"\"Owl\"\"\",\"a\\b\nc\"\n").rows, ElementsAre(row));
  EXPECT_THAT(grid_in("\"x\",\"y\"\n\"C:\\\",\"D:\\\"\n").rows, ElementsAre(Texts{"C:\\", "D:\\"}));
}

TEST(Grid, TakesATableAsASpreadsheetSavesIt) {
  const Grid grid =
      grid_in("\xEF\xBB\xBFSales;;;\r\n;;;\r\nShop;2020;2020;\r\nAlder;1;2;\r\nFarrow;3\r\n");
  EXPECT_THAT(grid.names, ElementsAre("Shop", "2020", "2020 (2)"));
  EXPECT_THAT(grid.rows, ElementsAre(Texts{"Alder", "1", "2"}, Texts{"Farrow", "3", ""}));
  EXPECT_THAT(grid.skipped, ElementsAre("a title row"));
}

TEST(Grid, RefusesWhatIsNoTableOrTooLarge) {
  EXPECT_THAT([] { grid_in("a,b\n"); }, is_refused("expected rows, found none"));
  EXPECT_THAT([] { grid_in("a,b\n1,2\n1,2,3\n"); },
              is_refused("table.csv:3", "expected 2 columns"));
  EXPECT_THAT([] { grid_in("a\n" + join(Texts(10'001, "1"), "\n")); },
              is_refused("up to 10,000 rows"));
  EXPECT_THAT([] { grid_in(join(Texts(101, "a"), ",") + "\n1\n"); },
              is_refused("up to 100 columns"));
}

TEST(Cells, GiveTheirNumbers) {
  EXPECT_THAT(numbers_in_column({"1,200.5", "$3", "−4", "2nd", "1:02.5", "1 234", "2 million", ".5",
                                 "W 27–24", "-$7", "1.5E+03"}),
              ElementsAre(1200.5, 3, -4, 2, 62.5, 1234, 2e6, 0.5, 27, -7, 1500));
  EXPECT_THAT(numbers_in_column({"1.200,5", "0,25", "1.300"}), ElementsAre(1200.5, 0.25, 1300));
  EXPECT_THAT(column_of({"1984–85", "1999–00"}).views.at(2).numbers, ElementsAre(1985, 2000));
}

TEST(Cells, FollowTheTablesDecimalCommasOrAreDoubted) {
  const Table table(grid_in("```\nx;y\n1.200;0,5\n950;2\n```\n"));
  EXPECT_THAT(table.views.at(2).numbers, ElementsAre(1200, 950));
  EXPECT_THAT(table.doubts, ElementsAre("a Markdown fence (skipped)"));
  EXPECT_THAT(column_of({"1.200", "950"}).doubts,
              ElementsAre(testing::HasSubstr("read as decimals")));
  EXPECT_THAT(Table(grid_in("Goals,\nfor,against\n1,2\n3,4\n")).doubts,
              ElementsAre("a title row (skipped)"));
  EXPECT_THAT(Table(grid_in("Goals,Goals\nfor,against\n1,2\n3,4\n")).doubts,
              ElementsAre(testing::HasSubstr("second header")));
}

TEST(Cells, GiveTheirDates) {
  EXPECT_THAT(
      numbers_in_column({"Sept. 3, 2001", "4th of May 1999", "2008-12-31", "12-Mar-08", "June 7"}),
      ElementsAre(20010903, 19990504, 20081231, 20080312, 607));
  EXPECT_THAT(numbers_in_column({"03/04/2008", "25/04/2008"}), ElementsAre(20080403, 20080425));
  EXPECT_THAT(numbers_in_column({"03.04.2008", "04.25.2008"}), ElementsAre(20080304, 20080425));
  EXPECT_THAT(column_of({"03/04/2008", "25/04/2008"}).doubts, testing::IsEmpty());
  EXPECT_THAT(column_of({"03/04/2008"}).doubts,
              ElementsAre(testing::HasSubstr("day or the month")));
}

TEST(Answers, AreNormalised) {
  EXPECT_EQ(normalised("  “Café  Noir” (live) (1999)[3]†"), "cafe noir");
  EXPECT_EQ(normalised("3–1."), "3-1");
  EXPECT_EQ(normalised("(none)"), "(none)");
  EXPECT_EQ(normalised("[a]"), "[a]");
  EXPECT_EQ(normalised(R"("a" or "b")"), R"("a" or "b")");
}

TEST(Answers, MatchAsSetsOfTextsNumbersAndDates) {
  const auto accepts = [](const Texts& right, const Texts& given) {
    return Target(right).accepts(given);
  };
  EXPECT_TRUE(accepts({"Owls", "Hares"}, {"hares", "Owls (A)", "OWLS"}));
  EXPECT_FALSE(accepts({"Owls", "Hares"}, {"Owls"}));
  EXPECT_FALSE(accepts({"Owls"}, {"Owls", "Hares"}));
  EXPECT_TRUE(accepts({"1,200"}, {"1200.0"}));
  EXPECT_TRUE(accepts({"17 years"}, {"17"}));
  EXPECT_FALSE(accepts({"17"}, {"17 years"}));
  EXPECT_FALSE(accepts({"3.66"}, {"3.666667"}));
  EXPECT_TRUE(accepts({"November 5"}, {"xx-11-05"}));
  EXPECT_FALSE(accepts({"November 5"}, {"2001-11-05"}));
  EXPECT_TRUE(accepts({"2001"}, {"2001-xx-xx"}));
  EXPECT_TRUE(Target({"Season 7"}, {"7.0"}).accepts(7));
  EXPECT_FALSE(Target({"Season 7"}).accepts(7));
}

}  // namespace
}  // namespace quadriga::tables
