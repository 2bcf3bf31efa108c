#include "fit/derived.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <tuple>

#include "core/random.h"
#include "trees/planter.h"

namespace rankstream::fitting {
namespace {

using encode::BinCode;
using encode::Formula;
using Parents = std::vector<std::size_t>;

struct Allowance {
  std::size_t numbers = 0;  // Each pair of so many gives three columns.
  std::size_t pairs = 0;
  std::size_t triples = 0;
};

// Every column costs a byte for each row, and a cross costs that in each fold.
Allowance allowance_for(const FitData& data, Effort effort) {
  if (data.one_unit() || data.rows.size() < 100 || data.rows.size() > 1'000'000) return {};
  const bool few = effort == Effort::quick || data.rows.size() > 200'000;
  Allowance allowed = few ? Allowance{6, 10, 4} : Allowance{10, 30, 15};
  const std::size_t width = data.model.encoder.statistics_width;
  allowed.pairs = width > 0 ? 2 * allowed.pairs / width : 0;
  allowed.triples = width > 0 ? 2 * allowed.triples / width : 0;
  return allowed;
}

// For each fold and code. A category's statistics count toward the code of its levels. The last
// fold, which has all the rows, goes by the others.
std::vector<double> measure_merits(const FitData& data, const Binned& binned, std::uint64_t seed,
                                   ThreadPool& pool) {
  const std::vector<BinCode>& codes = binned.binning().codes;
  const trees::Settings settings{
      .leaves = 12,
      .leaf_rows = 10,
      .rate = 0.15,
      .l2 = 5,
      .row_share = std::min(0.7, 5000.0 / static_cast<double>(Binned::window_for(data))),
      .column_share = 0.6};
  std::vector<double> merits(data.folds.all.size() * codes.size());
  pool.run(data.folds.judged, [&](std::size_t fold) {
    const RowList none;
    trees::Planter planter(binned.fold(fold).lesson, settings, none,
                           Random(seed, Stream::samples, fold + 1).bits());
    planter.grow_to(std::max<std::size_t>(24, codes.size() / 16), [] { return true; });
    std::map<std::size_t, std::size_t> leading;
    for (std::size_t j = 0; const double gain : planter.screen().gains()) {
      const std::size_t own =
          codes[j].is_looked_up() ? leading.try_emplace(codes[j].first, j).first->second : j;
      merits[fold * codes.size() + own] += gain;
      ++j;
    }
  });
  for (std::size_t k = 0; k < data.folds.judged * codes.size(); ++k)
    merits[data.folds.judged * codes.size() + k % codes.size()] += merits[k];
  return merits;
}

template <class Test>
Parents best_of(std::span<const double> merits, std::size_t most, const Test& suits) {
  Parents best;
  for (std::size_t j = 0; j < merits.size(); ++j) {
    if (merits[j] > 0 && suits(j)) best.push_back(j);
  }
  std::ranges::sort(best, {}, [&](std::size_t j) { return std::pair(-merits[j], j); });
  best.resize(std::min(best.size(), most));
  return best;
}

// All choices of `size` among the first few columns come before any that has a later one.
std::vector<Parents> choices(const Parents& best, std::size_t size, std::size_t most) {
  std::vector<Parents> found;
  for (unsigned bits = 0; bits < 1U << best.size() && found.size() < most; ++bits) {
    if (static_cast<std::size_t>(std::popcount(bits)) != size) continue;
    Parents& chosen = found.emplace_back();
    for (std::size_t k = 0; k < best.size(); ++k) {
      if ((bits >> k & 1U) != 0) chosen.push_back(best[k]);
    }
    std::ranges::sort(chosen);
  }
  return found;
}

}  // namespace

std::pair<std::size_t, std::size_t> most_derived(const FitData& data, Effort effort) {
  const auto [numbers, pairs, triples] = allowance_for(data, effort);
  const std::size_t used = std::min(numbers, data.model.encoder.numbers.size());
  const std::size_t columns =
      data.model.encoder.numbers.size() + data.model.encoder.categories.size();
  return {3 * (used * used - used) / 2,
          std::min(pairs + triples + (pairs > 0 ? 1 : 0), columns * columns * columns / 6)};
}

void add_derived(const FitData& data, Effort effort, std::uint64_t seed, Binned& binned,
                 ThreadPool& pool, Communicator& processes) {
  const Allowance allowed = allowance_for(data, effort);
  const std::vector<BinCode>& codes = binned.binning().codes;
  if (allowed.numbers == 0 || data.model.spec.inputs.size() < 2) return;
  std::vector<double> merits = measure_merits(data, binned, seed, pool);
  processes.broadcast(std::as_writable_bytes(std::span(merits)));
  // What is derived from a monotone column would not keep its direction.
  for (std::size_t k = 0; k < merits.size(); ++k) {
    if (binned.fold(0).columns[k % codes.size()].direction != 0) merits[k] = 0;
  }
  const auto is_measure = [&](std::size_t j) {
    return codes[j].formula == Formula::number && codes[j].part == encode::Part::value &&
           codes[j].edges.size() > 1;
  };
  const auto has_few_values = [&](std::size_t j) {
    return codes[j].is_looked_up() ||
           (codes[j].formula == Formula::number && codes[j].edges.size() < 15);
  };
  const std::size_t folds = data.folds.all.size();
  std::map<Parents, Binned::Offer> joined;
  std::map<Parents, Binned::Offer> crossed;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const auto offer = [&](auto& to, const std::vector<Parents>& chosen) {
      for (const Parents& parents : chosen)
        to.try_emplace(parents, folds).first->second[fold] = true;
    };
    const auto own = std::span(merits).subspan(fold * codes.size(), codes.size());
    offer(joined, choices(best_of(own, allowed.numbers, is_measure), 2, absent));
    const Parents few = best_of(own, 12, has_few_values);
    offer(crossed, choices(few, 2, allowed.pairs));
    offer(crossed, choices(few, 3, allowed.triples));
    // Rows that agree in all that matters.
    Parents many = best_of(own, 100, has_few_values);
    std::ranges::sort(many);
    if (many.size() > 3 && allowed.pairs > 0) offer(crossed, {many});
  }
  std::vector<std::pair<BinCode, Binned::Offer>> arithmetic;
  for (const auto& [parents, offer] : joined) {
    // A date, or a number that was shifted, has no zero.
    const bool scaled = std::ranges::all_of(parents, [&](std::size_t j) {
      return codes[j].offset == 0 &&
             data.model.spec.input(codes[j].first).kind != table::Kind::date;
    });
    for (const Formula formula : {Formula::difference, Formula::ratio, Formula::product}) {
      if ((scaled || formula == Formula::difference) &&
          codes.size() + arithmetic.size() < encode::most_binned)
        arithmetic.push_back({{formula, parents[0], parents[1]}, offer});
    }
  }
  std::vector<std::pair<encode::CrossCode, Binned::Offer>> crosses;
  crosses.reserve(crossed.size());
  for (const auto& [parents, offer] : crossed) crosses.push_back({{parents}, offer});
  binned.add_arithmetic(arithmetic);
  binned.add_crosses(crosses);
}

}  // namespace rankstream::fitting
