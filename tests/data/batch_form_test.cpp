#include "quadriga/data/batch_form.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "quadriga/data/wire.h"

namespace quadriga {
namespace {

using List = Value::List;
using Map = Value::Map;

int64_t below(int64_t end) { return *rc::gen::inRange<int64_t>(0, end); }

// Many of its lengths are `likely`, so that parts look as if they were by example.
Value any_value(int depth, int64_t likely) {
  const auto length = [&] { return below(2) == 0 ? likely : below(4); };
  switch (below(depth > 0 ? 9 : 6)) {
    case 0:
      return {};
    case 1:
      return below(2) == 0;
    case 2:
      return below(1000) - 500;
    case 3:
      return static_cast<double>(below(1000)) / 7;
    case 4:
      return *rc::gen::arbitrary<std::string>();
    case 5: {
      std::vector<int64_t> shape(below(4));
      std::ranges::generate(shape, length);
      const std::array types{at::kFloat, at::kLong, at::kBool, at::kBFloat16, at::kByte};
      return at::arange(c10::multiply_integers(shape))
          .add(below(9))
          .view(shape)
          .to(types[below(5)]);
    }
    case 6: {
      Map map;
      for (int64_t left = length(); left > 0; --left)
        map[std::to_string(below(9))] = any_value(depth - 1, likely);
      return map;
    }
    default:
      List list(length());
      std::ranges::generate(list, [&] { return any_value(depth - 1, likely); });
      return list;
  }
}

// The wire shows every type, shape and bit.
RC_GTEST_PROP(BatchForm, SplittingAndJoiningGivesAnyValueBack, ()) {
  const int64_t examples = 1 + below(4);
  const Value batch = any_value(4, examples);
  const BatchForm form(batch, examples);
  const List rows = form.split(batch, examples);
  RC_ASSERT(std::ssize(rows) == examples);
  RC_ASSERT(to_wire(form.join(rows)) == to_wire(batch));
}

RC_GTEST_PROP(BatchForm, PiecesOfAnySizesJoinToTheWhole, ()) {
  List each(1 + below(9));
  std::ranges::generate(each, [] { return any_value(2, 2); });
  const auto batch_of = [&](int64_t first, int64_t count) -> Value {
    List own;
    for (int64_t i = first; i < first + count; ++i) own.push_back(each[i % each.size()]);
    return Map{{"own", own},
               {"layers", List{at::arange(first, first + count),
                               at::arange(2 * first, 2 * (first + count)).view({-1, 2})}},
               {"table", at::arange(3)}};
  };
  const BatchForm form(batch_of(0, 2), 2, batch_of(0, 3), 3);
  List rows;
  while (rows.size() < each.size()) {
    const int64_t count = 1 + below(std::ssize(each) - std::ssize(rows));
    rows.append_range(form.split(batch_of(std::ssize(rows), count), count));
  }
  RC_ASSERT(to_wire(form.join(rows)) == to_wire(batch_of(0, std::ssize(each))));
}

TEST(BatchForm, PadsRaggedTensorsAndKeepsWhatDiffersBetweenPieces) {
  const auto object = std::make_shared<const int>(7);
  const auto piece = [&](int64_t width, double figure) -> Value {
    return Map{{"ids", at::arange(2 * width).view({2, width})},
               {"figure", figure},
               {"object", Value::opaque(object)}};
  };
  const BatchForm form(piece(1, 0), 2);
  List rows = form.split(piece(1, 0.5), 2);
  rows.append_range(form.split(piece(2, 1.5), 2));
  const Value all = form.join(rows);
  EXPECT_TRUE(
      all.tensor("ids").equal(at::tensor({0L, -100L, 1L, -100L, 0L, 1L, 2L, 3L}).view({4, 2})));
  EXPECT_TRUE(are_alike(all.at("figure"), List{0.5, 0.5, 1.5, 1.5}));
  EXPECT_EQ(&all.at("object").object<int>(), object.get());
}

}  // namespace
}  // namespace quadriga
