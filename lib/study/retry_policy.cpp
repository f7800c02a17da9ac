#include "study/retry_policy.hpp"

#include <array>
#include <format>

namespace residua {
namespace {

constexpr int set_aside_at = 50;

struct CrashWeight {
  int to_isolate;    ///< At a sum of two the task runs alone.
  int to_set_aside;  ///< Counts only if it ran alone.
  const char* words;
};

/// By CrashRecord::Kind.
constexpr std::array<CrashWeight, 4> crash_weights{
    {{.to_isolate = 2, .to_set_aside = set_aside_at / 2, .words = "crashed with "},
     {.to_isolate = 2, .to_set_aside = set_aside_at / 2, .words = "was killed for want of memory"},
     {.to_isolate = 1,
      .to_set_aside = set_aside_at / 5,
      .words = "vanished, as when it is killed for memory or its machine fails"},
     {.to_isolate = 1, .to_set_aside = set_aside_at / 25, .words = "was killed"}}};

std::string times(int count) { return count == 1 ? "once" : std::format("{} times", count); }

}  // namespace

RetryPolicy retry_policy(const std::vector<CrashRecord>& crashes, const std::string& checkpoint) {
  int to_isolate = 0;
  int to_set_aside = 0;
  int count = 0;
  int count_alone = 0;
  std::string latest;
  for (const CrashRecord& crash : crashes) {
    if (crash.checkpoint != checkpoint) continue;
    const CrashWeight& weight = crash_weights.at(static_cast<std::size_t>(crash.kind));
    to_isolate += weight.to_isolate;
    to_set_aside += crash.was_alone ? weight.to_set_aside : 0;
    ++count;
    count_alone += crash.was_alone;
    latest = weight.words + crash.signal;
  }
  if (to_set_aside >= set_aside_at) {
    return {.action = RetryPolicy::Action::set_aside,
            .cause = std::format(
                "set aside: it died {} running alone, without progress; the last time its process "
                "{}\n  fix: remove the cause, then run once with --retry, or "
                "delete the task's file in the folder deaths/",
                times(count_alone), latest)};
  }
  if (to_isolate < 2) return {};
  return {.action = RetryPolicy::Action::run_alone,
          .cause = std::format("it died {} without progress, so it is tried last, and alone; the "
                               "last time its process {}",
                               times(count), latest)};
}

}  // namespace residua
