#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/progress.hpp"

namespace residua {

/// Shows progress on stderr: on a terminal one line, redrawn, with a bar and the time left;
/// elsewhere a plain line every ten seconds.
class ProgressDisplay {
 public:
  /// Whether the work ends when all of it is done, or may end before.
  enum class End { known, at_the_latest };

  /// Where it goes in place of stderr. `redraws` says whether a carriage return starts a line anew.
  struct Stream {
    std::function<void(const std::string&)> write{};
    bool redraws = false;
  };

  explicit ProgressDisplay(std::string label, End end = End::known);
  ProgressDisplay(std::string label, End end, Stream stream);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void update(double share, std::string_view remark);
  /// Prints a line that stays.
  void note(std::string_view text);
  /// `update`, for work that takes a Progress.
  Progress sink();

 private:
  void erase_bar();

  std::string label_;
  End end_;
  Stream stream_;
  std::size_t drawn_ = 0;  // The length of the bar's line.
  Stopwatch clock_;
  double last_shown_ = 0;
};

/// "42 s", "3 min 05 s" or "2 h 10 min".
std::string describe_duration(double seconds);

/// Each on a line of standard error, after "note: ".
void print_notes(const std::vector<std::string>& notes);

}  // namespace residua
