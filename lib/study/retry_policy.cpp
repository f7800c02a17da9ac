#include "study/retry_policy.hpp"

#include <array>
#include <format>

namespace residua {
namespace {

constexpr int full_blame = 50;

struct Evidence {
  int suspicion;  ///< Two make a suspect.
  int blame;      ///< If it died alone.
  const char* words;
};

/// By CrashRecord::Manner.
constexpr std::array<Evidence, 4> evidence{
    {{.suspicion = 2, .blame = full_blame / 2, .words = "crashed with "},
     {.suspicion = 2, .blame = full_blame / 2, .words = "was killed for want of memory"},
     {.suspicion = 1,
      .blame = full_blame / 5,
      .words = "vanished, as when it is killed for memory or its machine fails"},
     {.suspicion = 1, .blame = full_blame / 25, .words = "was killed"}}};

std::string times(int count) { return count == 1 ? "once" : std::format("{} times", count); }

}  // namespace

Judgement verdict_on(const std::vector<CrashRecord>& deaths, const std::string& checkpoint) {
  int suspicion = 0;
  int blame = 0;
  int count = 0;
  int count_alone = 0;
  std::string latest;
  for (const CrashRecord& death : deaths) {
    if (death.checkpoint != checkpoint) continue;
    const Evidence& against = evidence.at(static_cast<std::size_t>(death.manner));
    suspicion += against.suspicion;
    blame += death.was_alone ? against.blame : 0;
    ++count;
    count_alone += death.was_alone;
    latest = against.words + death.signal;
  }
  if (blame >= full_blame) {
    return {.standing = Judgement::Standing::set_aside,
            .cause = std::format(
                "set aside: it died {} running alone, without progress; the last time its process "
                "{}\n  fix: remove the cause, then run once with --retry, or "
                "delete the task's file in the folder deaths/",
                times(count_alone), latest)};
  }
  if (suspicion < 2) return {};
  return {.standing = Judgement::Standing::suspect,
          .cause = std::format("it died {} without progress, so it is tried last, and alone; the "
                               "last time its process {}",
                               times(count), latest)};
}

}  // namespace residua
