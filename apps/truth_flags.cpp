#include "apps/truth_flags.hpp"

namespace residua {

std::optional<TrueSolutions> chosen_truth(const CommandLine& line, const Library& library) {
  const bool has_axes = line.has("truth-axes");
  if (line.has("truth")) {
    const ArrayAddress address = locate_array(line.text("truth"));
    return TrueSolutions(
        open_arrays(address.file), address.array,
        has_axes ? parse_axes(line.text("truth-axes"), "--truth-axes") : AxisNames(), library);
  }
  if (!has_axes) return std::nullopt;
  throw InputError({.place = "--truth-axes",
                    .cause = "has no solutions to apply to",
                    .remedy = "add --truth FILE"});
}

}  // namespace residua
