#include "analysis/report/html.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include <format>

#include "io/bytes.hpp"
#include "io/result_file.hpp"

namespace residua {
namespace {

constexpr std::string_view page_start = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>residua report</title>
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1e21; background: #fff;
       max-width: 72rem; margin: 0 auto; padding: 1rem 1.5rem 4rem; overflow-wrap: anywhere }
h2 { margin-top: 3rem; padding-top: 1rem; border-top: 2px solid #1c1e21 }
h3 { font-size: 1rem; margin: 1.8rem 0 .4rem }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { text-align: left; padding: .2rem 1.2rem .2rem .3rem }
thead th { border-bottom: 1px solid #1c1e21 }
tbody th { font-weight: 500 }
tbody tr:nth-child(even) { background: #f3f5f7 }
.note, figcaption, summary { color: #50565e; font-size: .88rem; margin: .3rem 0; max-width: 55rem }
.short { color: #a32810; font-weight: 600 }
figure { margin: 1.8rem 0 }
img { max-width: 100% }
</style>
<h1>residua report</h1>
)";

std::string html_text(const std::string& text) {
  std::string escaped;
  for (const char c : on_one_line(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    escaped += is_markup ? std::format("&#{};", int{c}) : std::string(1, c);
  }
  return escaped;
}

std::string base64(std::string_view bytes) {
  namespace iterators = boost::archive::iterators;
  using Digit = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string text(Digit(bytes.begin()), Digit(bytes.end()));
  return text.append((3 - bytes.size() % 3) % 3, '=');
}

std::string table_of(const Table& table) {
  const auto lines = shown_lines(table);
  std::string html = "<h3>" + html_text(table.title) + "</h3>\n<div class=\"wide\"><table>\n";
  for (std::size_t i = 0; i < lines.size(); ++i) {
    html += i == 0 ? "<thead><tr>" : "<tr>";
    for (std::size_t j = 0; j < lines[i].size(); ++j) {
      const char* tag = i == 0 || j < table.label_columns ? "th" : "td";
      html += std::format("<{0}>{1}</{0}>", tag, html_text(lines[i][j]));
    }
    html += i == 0 ? "</tr></thead><tbody>\n" : "</tr>\n";
  }
  html += "</tbody></table></div>\n";
  for (const std::string& note : table.notes) {
    html += "<p class=\"note\">" + html_text(note) + "</p>\n";
  }
  return html;
}

std::string figure_of(const Picture& picture, const Path& folder) {
  return std::format(
      "<figure><img alt=\"{0}\" src=\"data:image/png;base64,{1}\">\n"
      "<figcaption>{0}</figcaption></figure>\n",
      html_text(picture.caption), base64(map_file(folder / picture.file).view));
}

std::string contents_of(const std::vector<Chapter>& report) {
  std::string html = "<ul>\n";
  for (const Chapter& chapter : report) {
    const Tally tally = tally_of(chapter.study);
    html += std::format("<li><a href=\"#{}\">{}</a>: <span{}>{}</span></li>\n",
                        html_text(chapter.stem), html_text(chapter.title()),
                        tally.done < tally.total() ? " class=\"short\"" : "", tally.sentence());
  }
  return html + "</ul>\n";
}

}  // namespace

std::string to_html(const std::vector<Chapter>& report, const std::vector<Picture>& pictures,
                    const Path& folder) {
  std::string html = std::string(page_start) + contents_of(report);
  for (const Chapter& chapter : report) {
    html += std::format("<h2 id=\"{}\">{}</h2>\n<ul class=\"note\">\n", html_text(chapter.stem),
                        html_text(chapter.title()));
    for (const std::string& line : chapter.preamble()) html += "<li>" + html_text(line) + "</li>\n";
    html += "</ul>\n";
    // The first table is the headline, and the pictures come before the detail.
    for (bool is_first = true; const Table* table : chapter.shown_tables()) {
      html += table_of(*table);
      if (!std::exchange(is_first, false)) continue;
      for (const Picture& picture : pictures) {
        if (picture.stem == chapter.stem) html += figure_of(picture, folder);
      }
    }
  }
  return html + "<p class=\"note\">Analysed by residua " + html_text(code_version()) +
         ".</p>\n</html>\n";
}

}  // namespace residua
