#include "fit/memory_plan.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "fit/directions.h"
#include "spec/placement.h"

namespace rankstream::fitting {
namespace {

std::size_t held_out_rows(const FitData& data) {
  std::size_t rows = 0;
  for (const Fold& fold : data.folds.all) rows += fold.held_out.size();
  return rows;
}

// All that does not depend on the candidates.
std::size_t shared_bytes(const FitData& data, const FitOptions& options, std::size_t threads) {
  const encode::Encoder& encoder = data.model.encoder;
  const std::size_t rows = data.rows.size();
  const std::size_t folds = data.folds.all.size();
  const std::size_t held = held_out_rows(data);
  std::size_t bytes = idle_bytes + spec::side_bytes(data.dataset) +
                      (data.dataset.from_file ? data.dataset.table.bytes_in_memory() : 0);
  if (options.test)
    bytes += spec::side_bytes(options.test->contents()) +
             options.test->contents().table.bytes_in_memory();
  // Lists of rows, the keys that sorted them, and the targets with their statistics.
  bytes += rows * (48 + folds * sizeof(float) * (1 + encoder.statistics()));
  bytes += FloatMatrix::bytes_for(rows + held, data.targets.values.columns());
  for (const encode::CategoryCode& code : encoder.categories)
    bytes +=
        code.listed() * (code.has_statistics ? 256 + 16 * threads * encoder.statistics_width : 128);
  if (!encoder.words.empty())
    bytes += 24 * mebibyte + static_cast<std::size_t>(16 * data.sparse_entries) * rows;
  // The quantiles' sample, each thread's blocks, and the scores and confusion matrices of the
  // report.
  bytes += 8 * mebibyte + threads * 3 * FloatMatrix::bytes_for(1024, encoder.numbers.size() + 64);
  bytes += threads * FloatMatrix::bytes_for(held / data.folds.judged, data.outputs());
  return bytes + 32 * held * data.outputs() +
         128 * data.outputs() * data.model.spec.target.classes.size();
}

std::size_t direction_bytes(const FitData& data, std::size_t rank) {
  if (rank == 0) return 0;
  const std::size_t numbers = data.model.encoder.numbers.size();
  const std::size_t rows = std::min(sample_rows(numbers, rank), data.rows.size());
  return FloatMatrix::bytes_for(rows, 2 * numbers + 3 * rank) +
         12 * FloatMatrix::bytes_for(numbers, rank + 16);
}

}  // namespace

std::size_t highest_rank(const Candidates& candidates) {
  std::size_t rank = 0;
  for (const auto& candidate : candidates) rank = std::max(rank, candidate->encoding.rank);
  return rank;
}

std::optional<encode::Wanted> plan_fit_memory(const FitData& data, const FitOptions& options,
                                              Candidates& candidates, std::size_t threads,
                                              Communicator& processes, Warnings& warnings) {
  const std::size_t limit = processes.least(spec::memory_for(data.dataset.memory_limit, processes));
  const std::size_t shared = processes.most(shared_bytes(data, options, threads)) +
                             (processes.count() > 1 ? 24 * mebibyte : 0);
  const auto bytes_of = [&](const std::unique_ptr<Candidate>& candidate) {
    return candidate->bytes * data.folds.all.size() +
           2 * held_out_rows(data) * data.outputs() * sizeof(float);
  };
  const auto learners = [&] {
    return std::transform_reduce(candidates.begin(), candidates.end(), std::size_t{0}, std::plus(),
                                 bytes_of);
  };
  // The sample for the directions is gone before the learners are made.
  const auto needed = [&] {
    return shared + std::max(learners(), direction_bytes(data, highest_rank(candidates)));
  };
  const std::size_t wanted_mebibytes = divide_up(needed(), mebibyte) + 1;
  const std::size_t wanted_count = candidates.size();
  while (needed() > limit && candidates.size() > 2)
    candidates.erase(
        std::ranges::max_element(candidates.begin() + 1, candidates.end(), {}, bytes_of));
  const bool given = data.dataset.memory_limit == limit;
  if (needed() > limit) {
    // Under a higher limit the cells may be held where they are not now.
    const std::size_t cells =
        data.dataset.table.cell_bytes() -
        std::min(data.dataset.table.bytes_in_memory(), data.dataset.table.cell_bytes());
    const std::size_t least = needed() + (cells <= spec::main_room(needed() + cells) ? cells : 0);
    const std::size_t mebibytes = divide_up(least, mebibyte) + 1;
    refuse(
        "{}: this run needs at least {} MiB, but {} is {} MiB. {}, or use fewer `folds` or rows.",
        data.dataset.table.source, mebibytes,
        Message(given ? "`memory_limit`" : "the memory that it can use here"), limit / mebibyte,
        given ? message("Give `memory_limit={}M`", mebibytes) : Message("Take a larger machine"));
  }
  if (candidates.size() < wanted_count) {
    warnings.add("The memory leaves room for {} of the {} candidates. All would need about {} MiB.",
                 candidates.size(), wanted_count, wanted_mebibytes);
  }
  const std::size_t rank = highest_rank(candidates);
  const std::size_t projected = FloatMatrix::bytes_for(data.rows.size(), rank);
  const bool numbers =
      std::ranges::any_of(candidates, [](const auto& c) { return c->encoding.wanted().numbers; });
  for (const encode::Wanted wanted : {encode::Wanted{numbers, rank > 0}, {false, true}}) {
    const std::size_t coded =
        data.coder->bytes_for(data.rows.size(), {wanted.numbers, false}, data.sparse_entries);
    if ((wanted.numbers || rank > 0 || !numbers) &&
        shared + learners() + coded + projected <= limit)
      return wanted;
  }
  return std::nullopt;
}

}  // namespace rankstream::fitting
