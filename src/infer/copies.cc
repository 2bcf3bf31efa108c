#include "infer/copies.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <variant>

#include "core/random.h"

namespace rankstream::infer {
namespace {

using Hashes = std::vector<std::uint64_t>;

// A row's hash is the sum of these, so that a column can be taken out again. A zero adds nothing.
std::uint64_t hash_of(std::size_t column, double cell) {
  if (cell == 0) return 0;
  return scramble(std::isnan(cell) ? 1 : std::bit_cast<std::uint64_t>(cell), column);
}

Hashes hash_rows(const spec::Subset& subset, const std::vector<std::size_t>& columns,
                 ThreadPool& pool) {
  const table::Table& table = subset.table;
  Hashes hashes(subset.rows.size());
  pool.run(pool.parts(), [&](std::size_t part) {
    table::RowReader reader(table);
    std::vector<double> scratch;
    std::vector<table::SparseCells::Entry> entries;
    const Range own = share(hashes.size(), pool.parts(), part);
    in_blocks({own.first, own.count}, 64, [&](Rows block) {
      if (!table.sparse) reader.load(std::span(subset.rows).subspan(block.first, block.count));
      for (std::size_t i = 0; i < block.count; ++i) {
        std::uint64_t& hash = hashes[block[i]];
        if (!table.sparse) {
          std::visit(
              [&](const auto* cells) {
                for (const std::size_t j : columns)
                  hash += hash_of(j, static_cast<double>(cells[j]));
              },
              reader.cells(i, scratch));
          continue;
        }
        for (const auto& [j, value] : table.sparse->row(subset.rows[block[i]], entries))
          hash += std::ranges::binary_search(columns, j) ? hash_of(j, value) : 0;
      }
    });
  });
  return hashes;
}

// For each hash, the position of its first.
RowList firsts_of(const Hashes& hashes) {
  constexpr auto empty = static_cast<std::uint32_t>(absent);
  RowList slots(std::bit_ceil(hashes.size() + hashes.size() / 2), empty);
  RowList firsts(hashes.size());
  for (std::uint32_t i = 0; i < hashes.size(); ++i) {
    std::size_t slot = hashes[i] & (slots.size() - 1);
    while (slots[slot] != empty && hashes[slots[slot]] != hashes[i])
      slot = (slot + 1) & (slots.size() - 1);
    firsts[i] = slots[slot] = std::min(slots[slot], i);
  }
  return firsts;
}

std::size_t repeats_in(const RowList& firsts) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < firsts.size(); ++i) count += firsts[i] != i ? 1 : 0;
  return count;
}

// Rows repeat by chance where rows are dense, and there some also differ in just one column.
// Returns the share of the distinct rows that repeat without such a neighbour, among those that
// repeat.
double share_isolated(const spec::Subset& subset, const std::vector<std::size_t>& columns,
                      const Hashes& hashes, const RowList& firsts) {
  std::vector<bool> repeated(firsts.size());
  RowList distinct;
  for (std::uint32_t i = 0; i < firsts.size(); ++i) {
    if (firsts[i] == i) distinct.push_back(i);
    if (firsts[i] != i) repeated[firsts[i]] = true;
  }
  const auto all = static_cast<double>(std::ranges::count(repeated, true));
  const std::size_t tried =
      std::min(columns.size(), std::max<std::size_t>(2'000'000 / distinct.size(), 4));
  Hashes without(distinct.size());
  for (std::size_t k = 0; k < tried; ++k) {
    Interrupt::poll();
    const std::size_t j = columns[k * columns.size() / tried];
    for (std::size_t i = 0; i < distinct.size(); ++i)
      without[i] = hashes[distinct[i]] - hash_of(j, subset.table.at(subset.rows[distinct[i]], j));
    for (std::size_t i = 0; const std::uint32_t first : firsts_of(without)) {
      if (first != i) repeated[distinct[i]] = repeated[distinct[first]] = false;
      ++i;
    }
  }
  return static_cast<double>(std::ranges::count(repeated, true)) / all;
}

// That two rows would agree if the columns were independent.
double chance_to_agree(const spec::Subset& subset, const std::vector<std::size_t>& columns) {
  const std::size_t rows = subset.rows.size();
  constexpr std::size_t pairs = 1000;
  double chance = 1;
  for (std::size_t k = 0; k < columns.size() && chance > 1e-15; ++k) {
    double equal = 1;
    for (std::size_t i = 0; i < pairs; ++i) {
      const auto hash = [&](std::size_t draw) {
        return hash_of(0, subset.table.at(subset.rows[scramble(k, draw) % rows], columns[k]));
      };
      equal += hash(2 * i) == hash(2 * i + 1) ? 1 : 0;
    }
    chance *= equal / (pairs + 1);
  }
  return chance;
}

}  // namespace

RowList find_copies(const spec::Subset& subset, const std::vector<std::size_t>& columns,
                    ThreadPool& pool) {
  constexpr std::size_t one_in = 50;  // Fewer copies hardly move a score.
  const Hashes hashes = hash_rows(subset, columns, pool);
  const std::uint64_t step = std::bit_ceil(divide_up(hashes.size(), 50'000));
  Hashes some;
  for (const std::uint64_t hash : hashes) {
    if ((hash >> 40U & (step - 1)) == 0) some.push_back(hash);
  }
  if (some.empty() || repeats_in(firsts_of(some)) * one_in < some.size()) return {};
  RowList firsts = firsts_of(hashes);
  const auto rows = static_cast<double>(firsts.size());
  const auto repeats = static_cast<double>(repeats_in(firsts));
  const bool copied = repeats > 10 * chance_to_agree(subset, columns) * rows * rows / 2 + 2 &&
                      share_isolated(subset, columns, hashes, firsts) > 0.5;
  if (!copied) firsts.clear();
  return firsts;
}

}  // namespace rankstream::infer
