#include "dispatch/stop_relay.hpp"

#include <chrono>
#include <condition_variable>
#include <mutex>

#include "core/stop.hpp"

namespace residua {
namespace {

/// Apart from those of `dispatch` and `together`.
constexpr int stop_tag = 21;

/// Rank zero and each other rank send one another exactly one message: "stop" as soon as they know
/// of a request, or else an empty one when the relay ends.
void relay(const std::stop_token& end, const Ranks& ranks) {
  const int first_peer = ranks.rank() == 0 ? 1 : 0;
  const int peers = ranks.rank() == 0 ? ranks.size() - 1 : 1;
  int heard = 0;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any pause;
  while (!end.stop_requested() && !stop_requested()) {
    if (const auto message = ranks.receive_within(stop_tag, 0)) {
      ++heard;
      if (!message->bytes.empty()) request_stop();
    } else {
      pause.wait_for(lock, end, std::chrono::milliseconds(100), [] { return false; });
    }
  }
  const std::string word = stop_requested() ? "stop" : "";
  for (int i = 0; i < peers; ++i) ranks.send(first_peer + i, stop_tag, word);
  for (; heard < peers; ++heard) ranks.receive(stop_tag);
}

}  // namespace

StopRelay::StopRelay(const Ranks& ranks) {
  if (ranks.size() > 1) relay_ = std::jthread(relay, std::cref(ranks));
}

}  // namespace residua
