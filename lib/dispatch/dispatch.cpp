#include "dispatch/dispatch.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <exception>
#include <numeric>
#include <thread>

namespace residua {
namespace {

/// An order is a task's position in decimal digits, or empty for the end.
constexpr int order_tag = 1;
constexpr int news_tag = 2;

/// What a worker tells the scheduler.
struct News {
  enum class Kind : std::size_t { progressed, finished, failed };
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
    outcome.text = work(task, progress);
    outcome.head.kind = News::Kind::finished;
  } catch (const std::exception& failure) {
    outcome.text = failure.what();
  } catch (...) {  // NOLINT(bugprone-empty-catch): the outcome says so already.
  }
  tell(outcome);
}

void take_in(const News& news, TaskQueue& queue, DispatchObserver& observer) {
  const auto& [kind, task, share] = news.head;
  switch (kind) {
    case News::Kind::progressed:
      observer.progressed(task, share, news.text);
      break;
    case News::Kind::finished:
      queue.finish(task);
      observer.finished(task, news.text);
      break;
    case News::Kind::failed:
      observer.failed(task, news.text, queue.fail(task));
      break;
  }
}

void hand_out(const Ranks& ranks, TaskQueue& queue, DispatchObserver& observer) {
  std::deque<int> idle(ranks.size());
  std::iota(idle.begin(), idle.end(), 0);
  while (!queue.is_over()) {
    for (; !idle.empty(); idle.pop_front()) {
      const std::optional<std::size_t> task = queue.take();
      if (!task) break;
      observer.started(*task, idle.front());
      ranks.send(idle.front(), order_tag, std::to_string(*task));
    }
    const Ranks::Message message = ranks.receive(news_tag);
    const News news = decode(message.bytes);
    take_in(news, queue, observer);
    if (news.head.kind != News::Kind::progressed) idle.push_back(message.sender);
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
  if (ranks.size() == 1) {
    while (const std::optional<std::size_t> task = queue.take()) {
      observer.started(*task, 0);
      perform(*task, work, 1, [&](const News& news) { take_in(news, queue, observer); });
    }
    return;
  }
  std::jthread scheduler;
  if (ranks.rank() == 0) scheduler = std::jthread([&] { hand_out(ranks, queue, observer); });
  follow_orders(ranks, work);
}

}  // namespace residua
