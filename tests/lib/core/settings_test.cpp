#include "core/settings.hpp"

#include "tests/support/testing.hpp"

namespace residua {
namespace {

Value with(const std::string& path, Value value) {
  Value root;
  root.set(path, value.written_at({.file = "a.toml", .line = 3, .column = 7}));
  return root;
}

TEST(Settings, ResolvedHoldsDefaultsAndReadsBackUnchanged) {
  const auto resolve = [](const Value& given) {
    const Settings root(given);
    root.table("train").integer("steps", 10);
    root.table("train").number("lr", 0.5);
    root.table("train").choice("optimizer", "adam", {"adam", "soap"});
    root.refuse_unread();
    return root.resolved();
  };
  Value given = with("train.steps", 1e3);
  given.set("train.optimizer", "SOAP");
  const Value resolved = resolve(given);
  EXPECT_EQ(describe(resolved), "{train = {steps = 1000, lr = 0.5, optimizer = soap}}");
  EXPECT_EQ(resolve(resolved), resolved);
}

TEST(Settings, AnUnreadKeyIsRefusedWithItsPlaceAndNearestMatch) {
  const Settings root(with("train.stpes", 5));
  root.table("train").integer("steps", 10);
  EXPECT_EQ(input_error([&] { root.refuse_unread(); }),
            "a.toml: line 3, column 7, `train.stpes`: unknown key\n  fix: did you mean `steps`?");
}

TEST(Settings, WrongTypesAndRangesAreRefused) {
  const auto number = [](const Value& value) {
    return input_error([&] { Settings(with("lr", value)).number("lr", 1, positive); });
  };
  EXPECT_THAT(number(0), HasSubstr("write a number above 0"));
  EXPECT_THAT(number("fast"), HasSubstr("found the text \"fast\""));
  EXPECT_THAT(number(std::nan("")), HasSubstr("found nan"));
  EXPECT_THAT(input_error([] { Settings(with("n", 2.5)).integer("n", 1); }), HasSubstr("whole"));
}

TEST(Settings, ALeftOutTableIsCheckedButNotResolved) {
  const Settings root(with("soap.refresh", 5));
  root.table("soap").integer("refresh", 2);
  root.leave_out("soap");
  root.refuse_unread();
  EXPECT_EQ(describe(root.resolved()), "{}");
}

TEST(Value, LaterTablesMergeKeyByKeyAndListsAreReplaced) {
  Value base = with("model.width", 64);
  base.set("model.list", Value::Array{1, 2});
  base.merge(with("model.list", Value::Array{3}));
  EXPECT_EQ(describe(base), "{model = {width = 64, list = [3]}}");
}

}  // namespace
}  // namespace residua
