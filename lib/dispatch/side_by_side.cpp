#include "dispatch/side_by_side.hpp"

#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace residua {
namespace {

class OneThreadInside {
 public:
  OneThreadInside() { at::set_num_threads(1); }
  OneThreadInside(const OneThreadInside&) = delete;
  OneThreadInside& operator=(const OneThreadInside&) = delete;
  ~OneThreadInside() { at::set_num_threads(threads_before_); }

  int threads_before() const { return threads_before_; }

 private:
  int threads_before_ = at::get_num_threads();
};

}  // namespace

void side_by_side(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  const OneThreadInside serial;
  std::atomic<std::int64_t> next = 0;
  const auto take_turns = [&] {
    at::init_num_threads();
    for (std::int64_t i = next++; i < count; i = next++) work(i);
  };
  std::vector<std::future<void>> others;  // Each waits for its thread when it is destroyed.
  for (std::int64_t t = 1; t < std::min<std::int64_t>(serial.threads_before(), count); ++t) {
    others.push_back(std::async(std::launch::async, take_turns));
  }
  take_turns();
  for (std::future<void>& other : others) other.get();
}

}  // namespace residua
