#include "fit/memory_plan.h"

#include <algorithm>

#include "fit/derived.h"
#include "fit/directions.h"
#include "fit/tree_recipes.h"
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
  bytes += rows * (56 + folds * sizeof(float) * (1 + encoder.statistics()));
  bytes += data.targets.values.storage().size_bytes() +
           FloatMatrix::bytes_for(held, data.targets.values.columns());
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

// The shared bins, each fold's statistics with their tables, and what making them takes.
std::size_t binned_bytes(const FitData& data, const FitOptions& options, std::size_t threads) {
  const encode::Encoder& encoder = data.model.encoder;
  const std::size_t rows = data.rows.size() + Binned::window_for(data) / 8 + 256;
  const std::size_t folds = data.folds.all.size();
  const auto [arithmetic, crosses] = most_derived(data, options.effort);
  const std::size_t statistics = (encoder.categories.size() + crosses) * encoder.statistics_width;
  const std::size_t shared =
      std::min(encoder.numbers.size() + encoder.categories.size() + 2 * arithmetic +
                   std::min(encoder.sparse_features(), sparse_bins_for(options).most),
               encode::most_binned);
  return rows * (shared + folds * (statistics + 1) + 4 * (Binned::outputs_for(data) + 1) +
                 (crosses > 0 ? 16 * crosses + 80 * threads : 0)) +
         4 * mebibyte + threads * 1536 * (shared + statistics);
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
  const std::size_t for_bins = processes.most(binned_bytes(data, options, threads));
  threads = processes.most(threads);
  const auto bytes_of = [&](const std::unique_ptr<Candidate>& candidate) {
    return candidate->bytes * data.folds.all.size() +
           2 * held_out_rows(data) * data.outputs() * sizeof(float);
  };
  const auto learners = [&] {
    std::size_t bytes = 0;
    std::size_t working = 0;
    for (const auto& candidate : candidates) {
      bytes += bytes_of(candidate);
      working = std::max(working, candidate->working_bytes);
    }
    return bytes + (working > 0 ? for_bins + threads * working : 0);
  };
  // The sample for the directions is gone before the learners are made.
  const auto needed = [&] {
    return shared + std::max(learners(), direction_bytes(data, highest_rank(candidates)));
  };
  const std::size_t wanted_mebibytes = divide_up(needed(), mebibyte) + 1;
  const std::size_t wanted_count = candidates.size();
  // The last trees take their bins with them.
  const auto freed = [&](const std::unique_ptr<Candidate>& candidate) {
    return bytes_of(candidate) + (candidate->encoding.binned ? for_bins / 2 : 0);
  };
  const std::ptrdiff_t kept = candidates[0]->family == ModelFamily::linear ? 1 : 0;
  while (needed() > limit && std::ssize(candidates) > kept + 1)
    candidates.erase(
        std::ranges::max_element(candidates.begin() + kept, candidates.end(), {}, freed));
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
  // Rows that are read only a few times are not worth a second copy of the data.
  constexpr std::size_t most_coded = 256 * mebibyte;
  for (const encode::Wanted wanted : {encode::Wanted{numbers, rank > 0}, {false, true}}) {
    const std::size_t coded =
        data.coder->bytes_for(data.rows.size(), {wanted.numbers, false}, data.sparse_entries);
    if ((wanted.numbers || rank > 0 || !numbers) &&
        shared + learners() + coded + projected <= limit &&
        (coded <= most_coded || data.rows.size() <= 1'000'000))
      return wanted;
  }
  return std::nullopt;
}

}  // namespace rankstream::fitting
