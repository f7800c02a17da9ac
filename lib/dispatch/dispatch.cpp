// A scheduler that hands out R tasks a second feeds R T workers whose tasks last T seconds. A
// study's folder is the likelier limit.

#include "dispatch/dispatch.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <exception>
#include <numeric>
#include <thread>

#include "core/stop.hpp"

namespace residua {
namespace {

/// An order is a task's position in decimal digits, or empty for the end.
constexpr int order_tag = 1;
constexpr int update_tag = 2;

constexpr double postponed_seconds = 1;

/// What a worker tells the scheduler.
struct WorkerMessage {
  enum class Kind : std::size_t {
    progressed,
    finished,
    failed,
    stopped,
    postponed,
    isolation_ended
  };
  struct Head {
    Kind kind;
    std::size_t task;
    double share = 0;
  };
  Head head;
  std::string text;
};

std::string encode(const WorkerMessage& update) {
  std::string bytes(sizeof update.head, '\0');
  std::memcpy(bytes.data(), &update.head, sizeof update.head);
  return bytes + update.text;
}

WorkerMessage decode(const std::string& bytes) {
  WorkerMessage update{.head = {}, .text = bytes.substr(sizeof(WorkerMessage::Head))};
  std::memcpy(&update.head, bytes.data(), sizeof update.head);
  return update;
}

/// Does a task and tells how it goes. Progress is thinned, so that the scheduler hears of it at
/// most 500 times a second from all ranks together.
void perform(std::size_t task, const Work& work, int rank_count,
             const std::function<void(const WorkerMessage&)>& tell) {
  const double interval = std::max(0.2, rank_count / 500.0);
  const Stopwatch clock;
  double next_due = 0;
  const Progress progress = [&](double share, std::string_view remark) {
    if (clock.seconds() < next_due) return;
    next_due = clock.seconds() + interval;
    tell({.head = {.kind = WorkerMessage::Kind::progressed, .task = task, .share = share},
          .text = std::string(remark)});
  };
  WorkerMessage outcome{.head = {.kind = WorkerMessage::Kind::failed, .task = task},
                        .text = "an unknown exception"};
  try {
    if (stop_requested()) throw Stopped();
    outcome.text = work(task, progress);
    outcome.head.kind = WorkerMessage::Kind::finished;
  } catch (const Stopped&) {
    outcome.head.kind = WorkerMessage::Kind::stopped;
  } catch (const IsolationEnded&) {
    outcome.head.kind = WorkerMessage::Kind::isolation_ended;
  } catch (const Postponed& cause) {
    outcome.head.kind = WorkerMessage::Kind::postponed;
    outcome.text = cause.what();
  } catch (const std::exception& failure) {
    outcome.text = failure.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the outcome says so already.
  }
  tell(outcome);
}

/// A queue, updated by the workers' messages.
class Scheduler {
 public:
  Scheduler(TaskQueue queue, DispatchObserver& observer)
      : queue_(std::move(queue)), observer_(observer) {}

  /// The task that an idle rank is to start now, if any.
  std::optional<std::size_t> start_on(int rank) {
    if (is_stopping()) return std::nullopt;
    while (!postponed_.empty() && postponed_.front().since.seconds() >= postponed_seconds) {
      queue_.offer(postponed_.front().task);
      postponed_.pop_front();
    }
    const std::optional<std::size_t> task = queue_.take();
    if (task) observer_.started(*task, rank);
    return task;
  }

  void take_in(const WorkerMessage& update) {
    const auto& [kind, task, share] = update.head;
    switch (kind) {
      case WorkerMessage::Kind::progressed:
        return observer_.progressed(task, share, update.text);
      case WorkerMessage::Kind::finished:
        queue_.finish(task);
        return observer_.finished(task, update.text);
      case WorkerMessage::Kind::failed:
        return observer_.failed(task, update.text, queue_.fail(task));
      case WorkerMessage::Kind::stopped:
        has_stopped_ = true;
        queue_.withhold();
        return observer_.put_back(task, "");
      case WorkerMessage::Kind::postponed:
        queue_.withhold();
        postponed_.push_back({.task = task});
        return observer_.put_back(task, update.text);
      case WorkerMessage::Kind::isolation_ended:
        queue_.end_isolation(task);
        return observer_.put_back(task, "");
    }
  }

  bool is_over() const {
    return is_stopping() ? queue_.running() == 0 : queue_.is_over() && postponed_.empty();
  }

 private:
  struct Waiting {
    std::size_t task;
    Stopwatch since{};
  };

  bool is_stopping() const { return has_stopped_ || stop_requested(); }

  TaskQueue queue_;
  DispatchObserver& observer_;
  std::deque<Waiting> postponed_;
  bool has_stopped_ = false;
};

void work_alone(Scheduler& scheduler, const Work& work) {
  while (!scheduler.is_over()) {
    if (const std::optional<std::size_t> task = scheduler.start_on(0)) {
      perform(*task, work, 1, [&](const WorkerMessage& update) { scheduler.take_in(update); });
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
  }
}

void hand_out(const Ranks& ranks, Scheduler& scheduler) {
  std::deque<int> idle(ranks.size());
  std::iota(idle.begin(), idle.end(), 0);
  while (!scheduler.is_over()) {
    for (; !idle.empty(); idle.pop_front()) {
      const std::optional<std::size_t> task = scheduler.start_on(idle.front());
      if (!task) break;
      ranks.send(idle.front(), order_tag, std::to_string(*task));
    }
    const std::optional<Ranks::Message> message =
        ranks.receive_within(update_tag, postponed_seconds);
    if (!message) continue;
    const WorkerMessage update = decode(message->bytes);
    scheduler.take_in(update);
    if (update.head.kind != WorkerMessage::Kind::progressed) idle.push_back(message->sender);
  }
  for (const int rank : idle) ranks.send(rank, order_tag, "");
}

void follow_orders(const Ranks& ranks, const Work& work) {
  const auto tell = [&](const WorkerMessage& update) { ranks.send(0, update_tag, encode(update)); };
  while (true) {
    const std::string order = ranks.receive(order_tag).bytes;
    if (order.empty()) return;
    perform(std::stoull(order), work, ranks.size(), tell);
  }
}

}  // namespace

void dispatch(const Ranks& ranks, TaskQueue queue, const Work& work, DispatchObserver& observer) {
  Scheduler scheduler(std::move(queue), observer);
  if (ranks.size() == 1) return work_alone(scheduler, work);
  std::jthread handing_out;
  if (ranks.rank() == 0) handing_out = std::jthread([&] { hand_out(ranks, scheduler); });
  follow_orders(ranks, work);
}

}  // namespace residua
