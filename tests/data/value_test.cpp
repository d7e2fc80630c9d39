#include "quadriga/data/value.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <gtest/gtest.h>

#include "quadriga/data/wire.h"

namespace quadriga {
namespace {

Value nested() {
  const Value rule =
      Value::Map{{"name", std::string("a\0b", 3)}, {"weights", at::arange(6).view({2, 3}).t()}};
  return Value::Map{{"rules", Value::List{rule, Value(), Value::List{}, true, 7, 0.5}},
                    {"empty", at::empty({0, 4})}};
}

TEST(Value, MovesEveryTensorAtAnyDepthAndKeepsTheRest) {
  Value value = nested();
  const auto object = std::make_shared<const std::string>("grammar");
  value["object"] = Value::opaque(object);
  Value moved = value.to(c10::kMeta);
  int tensors = 0;
  moved.for_each_tensor([&](at::Tensor& tensor) { tensors += tensor.is_meta() ? 1 : 100; });
  EXPECT_EQ(tensors, 2);
  EXPECT_EQ(&moved.at("object").object<std::string>(), object.get());
  EXPECT_TRUE(value.tensor("empty").is_cpu());
}

TEST(Value, CrossesTheWireWhole) {
  const Value back = from_wire(to_wire(nested()));
  const auto& rules = back.at("rules").as<Value::List>();
  ASSERT_EQ(rules.size(), 6);
  EXPECT_EQ(rules[0].at("name").as<std::string>(), std::string("a\0b", 3));
  EXPECT_TRUE(rules[0].tensor("weights").equal(at::arange(6).view({2, 3}).t()));
  EXPECT_TRUE(rules[1].is<std::monostate>());
  EXPECT_TRUE(rules[2].as<Value::List>().empty());
  EXPECT_TRUE(rules[3].as<bool>());
  EXPECT_EQ(rules[4].as<int64_t>(), 7);
  EXPECT_EQ(rules[5].as<double>(), 0.5);
  EXPECT_EQ(back.tensor("empty").sizes(), (at::IntArrayRef{0, 4}));
}

TEST(Value, AnOpaqueObjectCannotLeaveItsProcess) {
  EXPECT_THROW(to_wire(Value::opaque(std::make_shared<const int>(1))), std::invalid_argument);
}

}  // namespace
}  // namespace quadriga
