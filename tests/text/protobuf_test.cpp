#include "quadriga/text/protobuf.h"

#include <gtest/gtest.h>

namespace quadriga::protobuf {
namespace {

using namespace std::string_view_literals;

TEST(Protobuf, ReadsEachKindOfField) {
  Message message(
      "\x08\x96\x01"                                      // 1: 150
      "\xc0\x02\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"  // 40: -1
      "\x15\x00\x00\xc0\xbf"                              // 2: -1.5
      "\x21zzzzzzzz"                                      // 4: eight bytes
      "\x1a\x02hi"sv);                                    // 3: "hi"
  ASSERT_TRUE(message.next());
  EXPECT_EQ(message.key(), number(1));
  EXPECT_EQ(message.number(), 150);
  ASSERT_TRUE(message.next());
  EXPECT_EQ(message.key(), number(40));
  EXPECT_EQ(message.number(), -1);
  ASSERT_TRUE(message.next());
  EXPECT_EQ(message.key(), real(2));
  EXPECT_EQ(message.real(), -1.5F);
  ASSERT_TRUE(message.next());
  ASSERT_TRUE(message.next());
  EXPECT_EQ(message.key(), bytes(3));
  EXPECT_EQ(message.text(), "hi");
  EXPECT_FALSE(message.next());
}

TEST(Protobuf, RefusesWhatIsCutShortOrOfAnotherFormat) {
  for (const std::string_view encoded :
       {"\x08"sv, "\x08\x96"sv, "\x15\x00\x00"sv, "\x1a\x03hi"sv, "\x00\x01"sv, "\x0b"sv,
        "\x1a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv,
        "\x08\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"sv}) {
    EXPECT_THROW(Message(encoded).next(), Malformed) << testing::PrintToString(encoded);
  }
}

}  // namespace
}  // namespace quadriga::protobuf
