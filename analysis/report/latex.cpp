#include "analysis/report/latex.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "core/error.hpp"

namespace residua {
namespace {

std::string latex_text(const std::string& text) {
  // After a line break, [ and * would be read as its arguments; two hyphens would become a dash.
  static const std::map<char, std::string_view> escapes = {{'\\', R"(\textbackslash{})"},
                                                           {'^', R"(\textasciicircum{})"},
                                                           {'~', R"(\textasciitilde{})"},
                                                           {'<', R"(\textless{})"},
                                                           {'>', R"(\textgreater{})"},
                                                           {'|', R"(\textbar{})"},
                                                           {'`', R"(\textasciigrave{})"},
                                                           {'[', "{[}"},
                                                           {']', "{]}"},
                                                           {'*', "{*}"}};
  std::string escaped;
  for (const char c : on_one_line(text)) {
    if (const auto escape = escapes.find(c); escape != escapes.end()) {
      escaped += escape->second;
      continue;
    }
    if (std::string_view("{}$&#_%").find(c) != std::string_view::npos) escaped += '\\';
    if (c == '-' && escaped.ends_with('-')) escaped += "{}";
    escaped += c;
  }
  return escaped;
}

}  // namespace

std::string to_latex(const Table& table) {
  std::string rows;
  for (std::vector<std::string>& line : shown_lines(table)) {
    std::ranges::transform(line, line.begin(), latex_text);
    rows += join(line, " & ") + (rows.empty() ? " \\\\\n\\midrule\n" : " \\\\\n");
  }
  std::string notes;
  for (const std::string& note : table.notes) notes += latex_text(note) + "\\par\n";
  return std::format(R"(% Needs \usepackage{{booktabs,graphicx}}.
\begin{{table}}
\centering
\caption{{{}}}
\resizebox{{\ifdim\width>\linewidth\linewidth\else\width\fi}}{{!}}{{%
\begin{{tabular}}{{{}}}
\toprule
{}\bottomrule
\end{{tabular}}}}
\par\smallskip\footnotesize\raggedright
{}\end{{table}}
)",
                     latex_text(table.title), std::string(table.header.size(), 'l'), rows, notes);
}

}  // namespace residua
