#include "io/toml.hpp"

#include "io/json.hpp"
#include "tests/support/testing.hpp"

namespace residua {
namespace {

TEST(SettingsFile, KeepsTheWrittenOrderAndAppliesOneScale) {
  const ScratchFolder folder;
  const Path file =
      folder.write("p.toml", "z = 1\na = 2\n[scale.smoke]\na = 3\n[scale.paper]\na = 4");
  EXPECT_EQ(to_json(read_settings_file(file, "smoke")), R"({"z":1,"a":3})");
  EXPECT_EQ(to_json(read_settings_file(file, "desk")), R"({"z":1,"a":2})");
}

TEST(SettingsFile, ReadsAsEditorsSaveIt) {
  const ScratchFolder folder;
  const Path path = folder.write("p.toml", "\uFEFFa=1\r\nb=2\r\n");
  EXPECT_EQ(to_json(read_settings_file(path, "desk")), R"({"a":1,"b":2})");
}

TEST(SettingsFile, FaultsNameTheirPlaceAndRemedy) {
  const ScratchFolder folder;
  const auto refusal = [&](const std::string& text) {
    return input_error([&] { read_settings_file(folder.write("p.toml", text), "desk"); });
  };
  EXPECT_THAT(refusal("a = 1\nb = \u201Cx\u201D"),
              AllOf(HasSubstr("line 2"), HasSubstr("straight")));
  const std::pair<std::string, const char*> slips[] = {
      {"a = \u22121", "plain minus"},
      {"a\u00A0= 1", "no-break"},
      {"a = 1\u200B", "invisible"},
      {"a = 0,5", "decimal point"},
      {"a = [1,2", "write TOML"},
      {"a = [0.5; 1]", "by commas"},
      {"```toml\na = 1\n```", "backticks"},
      {"a = 1 # caf\xE9", "UTF-8"},
      {std::string("a\0=\0", 4), "not plain text"},
      {"{\\rtf1 a = 1}", "is rich text"},
      {std::string("\xFF\xFE=\0", 4), "is UTF-16 text"},
      {"a=1\rb=2\r", "line ends"},
  };
  for (const auto& [text, remedy] : slips) EXPECT_THAT(refusal(text), HasSubstr(remedy)) << text;
  EXPECT_THAT(refusal("[scale.papr]"), HasSubstr("did you mean `paper`?"));
  EXPECT_THAT(refusal("format_version = 2"), HasSubstr("newer"));
}

TEST(Assignment, IsTomlOrElseText) {
  EXPECT_EQ(to_json(parse_assignment("a.b=1e-3")), R"({"a":{"b":0.001}})");
  EXPECT_EQ(to_json(parse_assignment("a=[1,2]")), R"({"a":[1,2]})");
  EXPECT_EQ(to_json(parse_assignment("a=0.01/pi")), R"({"a":"0.01/pi"})");
  EXPECT_THAT(input_error([] { parse_assignment("a"); }), HasSubstr("key=value"));
}

TEST(Paths, AreRelativeToTheFileThatHoldsThem) {
  EXPECT_EQ(path_in(parse_toml("f = 'b.csv'", "dir/p.toml").at("f")), "dir/b.csv");
  EXPECT_EQ(path_in(parse_assignment("f=x/b.csv").at("f")), "x/b.csv");
}

}  // namespace
}  // namespace residua
