#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace residua {

/// A private channel among the ranks of a communicator, on which waiting sleeps: MPI's own blocking
/// calls spin on a core. Threads may use it at once. MPI's errors end the program.
class Ranks {
 public:
  struct Message {
    int sender;
    std::string bytes;
  };

  /// Collective, as is destruction, which must precede MPI_Finalize.
  explicit Ranks(MPI_Comm comm);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  int rank() const { return rank_; }
  int size() const { return size_; }

  /// Messages from one sender under one tag arrive in order.
  void send(int receiver, int tag, std::string_view bytes) const;
  Message receive(int tag) const { return receive_from(MPI_ANY_SOURCE, tag); }
  Message receive_from(int sender, int tag) const;
  /// Nothing, if no message comes in that time.
  std::optional<Message> receive_within(int tag, double seconds) const;

  /// The least of every rank's number. Collective.
  std::int64_t least(std::int64_t number) const;
  /// Whether every rank makes this call in that time. If not, the program must end.
  bool all_arrive_within(double seconds) const;
  /// Rank zero's bytes. Collective.
  std::string broadcast(std::string bytes) const;

 private:
  std::optional<Message> wait_for(int sender, int tag, double seconds) const;

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace residua
