#include "analysis/report/table.hpp"
#include "apps/check.hpp"

namespace residua {

void Findings::add_line(const std::string& heading, const std::string& words) {
  constexpr std::size_t margin = 15;
  text += std::format("  {:<{}}", heading, margin - 2) +
          wrapped(words, std::string(margin, ' ')).substr(margin);
}

}  // namespace residua
