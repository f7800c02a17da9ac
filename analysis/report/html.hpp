#pragma once

#include <string>
#include <vector>

#include "analysis/report/report.hpp"

namespace residua {

/// One page that needs no other file, no network and no script. It embeds the pictures, which lie
/// in `folder`. Nothing in a text acts as markup.
std::string to_html(const std::vector<Chapter>& report, const std::vector<Picture>& pictures,
                    const Path& folder);

}  // namespace residua
