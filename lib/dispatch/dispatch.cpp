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
constexpr int news_tag = 2;

constexpr double postponed_seconds = 1;

/// What a worker tells the scheduler.
struct News {
  enum class Kind : std::size_t { progressed, finished, failed, stopped, postponed, acquitted };
  struct Head {
    Kind kind;
    std::size_t task;
    double share = 0;
  };
  Head head;
  std::string text;
};

std::string encode(const News& news) {
  std::string bytes(sizeof news.head, '\0');
  std::memcpy(bytes.data(), &news.head, sizeof news.head);
  return bytes + news.text;
}

News decode(const std::string& bytes) {
  News news{.head = {}, .text = bytes.substr(sizeof(News::Head))};
  std::memcpy(&news.head, bytes.data(), sizeof news.head);
  return news;
}

/// Does a task and tells how it goes. Progress is thinned, so that the scheduler hears of it at
/// most 500 times a second from all ranks together.
void perform(std::size_t task, const Work& work, int rank_count,
             const std::function<void(const News&)>& tell) {
  const double interval = std::max(0.2, rank_count / 500.0);
  const Stopwatch clock;
  double next_due = 0;
  const Progress progress = [&](double share, std::string_view remark) {
    if (clock.seconds() < next_due) return;
    next_due = clock.seconds() + interval;
    tell({.head = {.kind = News::Kind::progressed, .task = task, .share = share},
          .text = std::string(remark)});
  };
  News outcome{.head = {.kind = News::Kind::failed, .task = task}, .text = "an unknown exception"};
  try {
    if (stop_requested()) throw Stopped();
    outcome.text = work(task, progress);
    outcome.head.kind = News::Kind::finished;
  } catch (const Stopped&) {
    outcome.head.kind = News::Kind::stopped;
  } catch (const Acquitted&) {
    outcome.head.kind = News::Kind::acquitted;
  } catch (const Postponed& cause) {
    outcome.head.kind = News::Kind::postponed;
    outcome.text = cause.what();
  } catch (const std::exception& failure) {
    outcome.text = failure.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the outcome says so already.
  }
  tell(outcome);
}

/// A queue, with what the news from the workers does to it.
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

  void take_in(const News& news) {
    const auto& [kind, task, share] = news.head;
    switch (kind) {
      case News::Kind::progressed:
        return observer_.progressed(task, share, news.text);
      case News::Kind::finished:
        queue_.finish(task);
        return observer_.finished(task, news.text);
      case News::Kind::failed:
        return observer_.failed(task, news.text, queue_.fail(task));
      case News::Kind::stopped:
        has_stopped_ = true;
        queue_.withhold();
        return observer_.put_back(task, "");
      case News::Kind::postponed:
        queue_.withhold();
        postponed_.push_back({.task = task});
        return observer_.put_back(task, news.text);
      case News::Kind::acquitted:
        queue_.acquit(task);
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
      perform(*task, work, 1, [&](const News& news) { scheduler.take_in(news); });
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
    const std::optional<Ranks::Message> message = ranks.receive_within(news_tag, postponed_seconds);
    if (!message) continue;
    const News news = decode(message->bytes);
    scheduler.take_in(news);
    if (news.head.kind != News::Kind::progressed) idle.push_back(message->sender);
  }
  for (const int rank : idle) ranks.send(rank, order_tag, "");
}

void follow_orders(const Ranks& ranks, const Work& work) {
  const auto tell = [&](const News& news) { ranks.send(0, news_tag, encode(news)); };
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
