#include "jobs/shipped.hpp"

#include <algorithm>

#include "core/settings.hpp"
#include "io/toml.hpp"

namespace residua {
namespace {

namespace fs = std::filesystem;

Path& shipped_root() {
  static Path root;
  return root;
}

Path find_file(const Value& name, const std::string& noun, const std::string& folder_name) {
  const auto refuse = [&](std::string cause, std::string remedy) {
    return InputError({.file = name.origin().file,
                       .place = describe_place(name.origin(), ""),
                       .cause = std::move(cause),
                       .remedy = std::move(remedy)});
  };
  if (!name.is<std::string>()) {
    throw refuse(describe(name) + " cannot name a " + noun, "write a name or a path in quotes");
  }
  Path own = path_in(name);
  if (std::error_code absent; fs::is_regular_file(own, absent)) return own;

  const Path folder = shipped_folder(folder_name);
  std::vector<std::string> shipped;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(folder, absent)) {
    if (entry.path().extension() == ".toml") shipped.push_back(entry.path().stem());
  }
  const auto& text = name.as<std::string>();
  if (std::ranges::find(shipped, text) != shipped.end()) return folder / (text + ".toml");

  std::ranges::sort(shipped);
  if (own.has_extension() || Path(text).has_parent_path() || shipped.empty()) {
    throw refuse("there is no " + noun + " file " + own.string(), "check the path");
  }
  throw refuse("`" + text + "` is neither a file nor a shipped " + noun, suggest(text, shipped));
}

}  // namespace

Path program_path() { return fs::canonical("/proc/self/exe"); }

Path shipped_folder(const std::string& name) {
  if (!shipped_root().empty()) return shipped_root() / name;
  return program_path().parent_path().parent_path() / "share" / "residua" / name;
}

void keep_shipped_files_in(const Path& folder) { shipped_root() = folder; }

Path find_problem(const Value& name) { return find_file(name, "problem", "problems"); }

Path find_study(const Value& name) { return find_file(name, "study", "studies"); }

}  // namespace residua
