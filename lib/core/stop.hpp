#pragma once

#include <atomic>
#include <exception>

namespace residua {

/// Thrown by work that ends early because it was asked to, after saving what it can.
class Stopped : public std::exception {
 public:
  const char* what() const noexcept override { return "stopped on request"; }
};

namespace stopping {
inline std::atomic<bool> is_requested{false};
static_assert(std::atomic<bool>::is_always_lock_free);
}  // namespace stopping

/// Asks all work in this process to stop. A signal handler may call it.
inline void request_stop() { stopping::is_requested = true; }
inline bool stop_requested() { return stopping::is_requested; }

}  // namespace residua
