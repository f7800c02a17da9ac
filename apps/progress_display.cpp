#include "apps/progress_display.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <iostream>

namespace residua {
namespace {

constexpr int bar_width = 20;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay(std::string label, End end)
    : ProgressDisplay(std::move(label), end,
                      {.write = [](const std::string& text) { std::cerr << text; },
                       .redraws = isatty(STDERR_FILENO) != 0}) {}

ProgressDisplay::ProgressDisplay(std::string label, End end, Stream stream)
    : label_(std::move(label)), end_(end), stream_(std::move(stream)) {}

ProgressDisplay::~ProgressDisplay() { erase_bar(); }

void ProgressDisplay::update(double share, std::string_view remark) {
  const double now = clock_.seconds();
  if (now - last_shown_ < (stream_.redraws ? 0.2 : 10)) return;
  last_shown_ = now;

  share = std::clamp(share, 0.0, 1.0);
  std::string line = label_;
  if (stream_.redraws) {
    const std::string done(static_cast<std::size_t>(share * bar_width), '#');
    line += std::format(" [{:.<{}}]", done, bar_width);
  }
  line += std::format(" {:3.0f}%", 100 * share);
  if (share > 0) {
    line += std::format(", {}{} left", end_ == End::known ? "" : "up to ",
                        describe_duration(now * (1 - share) / share));
  }
  if (!remark.empty()) line += std::format(", {}", remark);

  if (stream_.redraws) {
    // Blanks cover the last line, since a notebook knows no escape that clears it.
    line.resize(std::min(std::max(line.size(), drawn_), terminal_width() - 1), ' ');
    drawn_ = line.size();
    stream_.write("\r" + line);
  } else {
    stream_.write(line + "\n");
  }
}

void ProgressDisplay::note(std::string_view text) {
  erase_bar();
  stream_.write(std::string(text) + "\n");
}

Progress ProgressDisplay::sink() {
  return [this](double share, std::string_view remark) { update(share, remark); };
}

void ProgressDisplay::erase_bar() {
  if (drawn_ > 0) stream_.write("\r" + std::string(drawn_, ' ') + "\r");
  drawn_ = 0;
}

std::string describe_duration(double seconds) {
  if (seconds < 9.95) return std::format("{:.1f} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 60) return std::format("{} s", whole);
  if (whole < 3600) return std::format("{} min {:02} s", whole / 60, whole % 60);
  return std::format("{} h {:02} min", whole / 3600, whole % 3600 / 60);
}

void print_notes(const std::vector<std::string>& notes) {
  for (const std::string& note : notes) std::cerr << "note: " << note << '\n';
}

}  // namespace residua
