#include "apps/truth_flags.hpp"

namespace residua {

std::optional<TruthFile> chosen_truth(const CommandLine& line, const LibraryFile& library) {
  const bool has_axes = line.has("truth-axes");
  if (line.has("truth")) {
    return TruthFile(locate_array(line.text("truth")),
                     has_axes ? parse_axes(line.text("truth-axes"), "--truth-axes") : AxisNames(),
                     library);
  }
  if (!has_axes) return std::nullopt;
  throw InputError({.place = "--truth-axes",
                    .cause = "has no solutions to apply to",
                    .remedy = "add --truth FILE"});
}

}  // namespace residua
