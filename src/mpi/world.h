#pragma once

#include <cstddef>
#include <exception>
#include <optional>
#include <span>

#include "core/communicator.h"

namespace rankstream::mpi {

/// Thrown where a process would have met another, which has failed instead.
class Abandoned : public std::exception {};

/// The processes of one `mpirun`. Making it starts MPI, and only its own thread may use it.
///
/// Each exchange opens with a roll call of fixed size. A process that has failed answers the next
/// roll call, whichever exchange that belongs to, so nobody waits for it in vain.
class World final : public Communicator {
 public:
  /// How a run ended, the same on every process.
  struct Ending {
    int status = 0;
    std::size_t failures = 0;
    std::size_t first_failure = 0;  ///< The number of the process that should explain it.
  };

  World();
  ~World() override;

  [[nodiscard]] std::size_t count() const override { return count_; }
  [[nodiscard]] std::size_t number() const override { return number_; }
  [[nodiscard]] std::size_t local_count() const override { return neighbours_; }
  void sum(std::span<float> values) override;
  void sum(std::span<double> values) override;
  void maximum(std::span<double> values) override;
  void broadcast(std::span<std::byte> bytes) override;

  /// What this process has handed to MPI for the others.
  [[nodiscard]] std::size_t bytes_sent() const { return bytes_sent_; }

  /// The last call on every process. One that was abandoned gives no status.
  [[nodiscard]] Ending end(std::optional<int> status, bool failed);

 private:
  /// Returns the sum of `value`, which spares a single number a second message.
  double call_roll(std::size_t size, double value = 0);
  template <class T, class Exchange>
  void in_pieces(std::span<T> values, const Exchange& exchange);

  std::size_t count_ = 1;
  std::size_t number_ = 0;
  std::size_t neighbours_ = 1;
  std::size_t bytes_sent_ = 0;
  bool leaving_ = false;
  bool broken_ = false;  ///< A roll call has shown that someone is leaving.
};

}  // namespace rankstream::mpi
