#pragma once

#include <chrono>
#include <functional>
#include <string_view>

namespace residua {

/// How long work tells its caller where it stands: the share done, from 0 to 1, and a short
/// remark such as the latest loss. It is cheap, so call it often.
using Progress = std::function<void(double share, std::string_view remark)>;

inline void ignore_progress(double /*share*/, std::string_view /*remark*/) {}

/// Wall-clock time since construction.
class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace residua
