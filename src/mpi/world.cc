#include "mpi/world.h"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <vector>

#include "rankstream/error.h"

namespace rankstream::mpi {

World::World() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const auto ask = [](int (*question)(MPI_Comm, int*), MPI_Comm group) {
    int answer = 0;
    question(group, &answer);
    return static_cast<std::size_t>(answer);
  };
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  count_ = ask(MPI_Comm_size, MPI_COMM_WORLD);
  number_ = ask(MPI_Comm_rank, MPI_COMM_WORLD);
  neighbours_ = ask(MPI_Comm_size, machine);
  MPI_Comm_free(&machine);
}

World::~World() {
  MPI_Barrier(MPI_COMM_WORLD);  // The first exit makes mpirun kill whoever is still writing.
  MPI_Finalize();
}

double World::call_roll(std::size_t size, double value) {
  const auto mark = static_cast<double>(size % 4093);
  std::array<double, 4> answers{leaving_ ? 1.0 : 0.0, mark, mark * mark, value};
  MPI_Allreduce(MPI_IN_PLACE, answers.data(), answers.size(), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (count_ > 1) bytes_sent_ += sizeof answers;
  const auto [leavers, marks, squares, total] = answers;
  broken_ = leavers > 0 || marks * marks != static_cast<double>(count_) * squares;
  if (!broken_ || leaving_) return total;
  if (leavers > 0) throw Abandoned();
  throw InputError(
      "The processes are not doing the same work. Give each the same command, program and files.");
}

// MPI counts in ints.
template <class T, class Exchange>
void World::in_pieces(std::span<T> values, const Exchange& exchange) {
  call_roll(values.size_bytes());
  constexpr std::size_t most = std::size_t{1} << 28U;
  for (std::size_t done = 0; done < values.size(); done += most)
    exchange(&values[done], static_cast<int>(std::min(most, values.size() - done)));
  if (count_ > 1 && (is_root() || !std::is_same_v<T, std::byte>))
    bytes_sent_ += values.size_bytes();
}

void World::sum(std::span<float> values) {
  in_pieces(values, [](float* first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  });
}

void World::sum(std::span<double> values) {
  if (values.size() == 1) {
    values[0] = call_roll(1, values[0]);
    return;
  }
  in_pieces(values, [](double* first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  });
}

void World::maximum(std::span<double> values) {
  in_pieces(values, [](double* first, int count) {
    MPI_Allreduce(MPI_IN_PLACE, first, count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  });
}

void World::broadcast(std::span<std::byte> bytes) {
  in_pieces(bytes, [](std::byte* first, int count) {
    MPI_Bcast(first, count, MPI_BYTE, 0, MPI_COMM_WORLD);
  });
}

World::Ending World::end(std::optional<int> status, bool failed) {
  leaving_ = true;
  if (!broken_) call_roll(0);
  using Word = std::array<int, 2>;
  const Word own{status.value_or(-1), failed ? 1 : 0};
  std::vector<Word> all(count_);
  MPI_Allgather(own.data(), 2, MPI_INT, all.data(), 2, MPI_INT, MPI_COMM_WORLD);
  Ending ending;
  for (std::size_t i = all.size(); i-- > 0;) {
    const auto [their_status, their_failure] = all[i];
    if (their_failure != 0) ending = {their_status, ending.failures + 1, i};
    if (ending.failures == 0)
      ending.status = std::max(ending.status, their_status < 0 ? 1 : their_status);
  }
  return ending;
}

}  // namespace rankstream::mpi
