#include "compress/mixer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compress/bound.h"
#include "compress/neighbours.h"
#include "core/random.h"

namespace rankstream::compressing {

namespace {

// A rare class or an outlying answer has few real rows, and the original changes most around those.
// So they get more turns than the others.
RowList turns_of(const Matrix& answers, std::uint64_t seed) {
  const std::vector<double> distances = distances_from_mean(answers);
  const double usual = root_mean_square(distances) + 1e-300;
  RowList turns;
  double owed = 0;
  for (std::uint32_t row = 0; row < answers.rows; ++row) {
    owed += 1 + std::min(std::pow(distances[row] / usual, 2), 20.0) / 2;
    turns.insert(turns.end(), static_cast<std::size_t>(owed), row);
    owed -= std::floor(owed);
  }
  RowList shuffled = Random(seed, Stream::shuffles).permutation(turns.size());
  for (std::uint32_t& turn : shuffled) turn = turns[turn];
  return shuffled;
}

}  // namespace

class Mixer::Draws {
 public:
  explicit Draws(std::uint64_t key) : key_(key) {}
  [[nodiscard]] std::uint64_t bits() { return scramble(key_, position_++); }
  [[nodiscard]] float uniform() { return static_cast<float>(bits() >> 40U) * 0x1p-24F; }
  [[nodiscard]] std::uint32_t below(std::size_t count) {
    return static_cast<std::uint32_t>((bits() >> 32U) * count >> 32U);
  }

 private:
  std::uint64_t key_;
  std::uint64_t position_ = 0;
};

Mixer::Mixer(const Original& original, const RealRows& real, const encode::TableCoder& coder,
             std::uint64_t seed, ThreadPool& pool)
    : real_(real),
      origins_(original.origins),
      seed_(scramble(seed, static_cast<std::uint64_t>(Stream::samples))),
      exposure_(coder.spec().exposure == absent ? absent
                                                : coder.spec().input_of(coder.spec().exposure)),
      bases_(turns_of(real.answers, seed)),
      neighbours_(find_neighbours(coder, seed, pool)),
      orders_(real.table.sparse ? 0 : real.table.columns.size()) {
  for (const encode::WordCode& code : coder.encoder().words) {
    // Texts that recur are levels first, and mixing their words would lose those.
    const bool distinct = 2 * real.table.columns[code.input].levels.size() > real.table.rows();
    if (distinct && !code.grams && std::ranges::count(original.closed, code.input) == 0)
      worded_.push_back(code.input);
  }
  const Table& table = real.table;
  pool.run(orders_.size(), [&](std::size_t input) {
    if (table.columns[input].kind == table::Kind::text) return;
    std::vector<std::pair<double, std::uint32_t>> cells;
    for (std::uint32_t row = 0; row < table.rows(); ++row) {
      if (const double cell = table.at(row, input); !std::isnan(cell))
        cells.emplace_back(cell, row);
    }
    std::ranges::sort(cells);
    Order& order = orders_[input];
    order.places.assign(table.rows(), NAN);
    for (std::size_t first = 0, end = 0; first < cells.size(); first = end) {
      for (; end < cells.size() && cells[end].first == cells[first].first; ++end)
        order.rows.push_back(cells[end].second);
      for (std::size_t k = first; k < end; ++k)
        order.places[cells[k].second] = static_cast<float>(first + end) / 2;
    }
  });
}

Mixer::Recipe Mixer::recipe_for(std::size_t position, Draws& draws) const {
  const auto base = bases_[position % bases_.size()];
  Recipe recipe{base, neighbours_[base * neighbours_each + draws.below(neighbours_each)]};
  constexpr float unchanged = 0.2F;
  constexpr float swapped = 0.15F;
  const float kind = draws.uniform();
  if (kind > unchanged + swapped) {
    recipe.way = 0.3F * draws.uniform();
    recipe.spread = 0.7F * draws.uniform();
  } else if (kind > unchanged) {
    recipe.swaps = 0.06F + 0.3F * draws.uniform();
  }
  return recipe;
}

// The way between two cells is taken in ranks, and ends at a third row's cell.
std::uint32_t Mixer::donor_for(const Recipe& recipe, std::size_t input, Draws& draws) const {
  if (draws.uniform() < recipe.swaps) return draws.below(real_.table.rows());
  if (recipe.spread == 0) return recipe.base;
  const Order& order = orders_[input];
  const float noise = 2 * draws.uniform() - 1;
  const float from = order.rows.empty() ? NAN : order.places[recipe.base];
  const float to = order.rows.empty() ? NAN : order.places[recipe.neighbour];
  if (std::isnan(from + to))
    return noise < 2 * recipe.way + recipe.spread / 4 - 1 ? recipe.neighbour : recipe.base;
  const float place = std::abs(from + (to - from) * (recipe.way + recipe.spread * noise));
  const auto count = static_cast<float>(order.rows.size());
  return order.rows[std::min(static_cast<std::size_t>(std::abs(count - std::abs(count - place))),
                             order.rows.size() - 1)];
}

// Some words are dropped, and a run of another text's takes the place of some others.
std::string Mixer::mix_words(const Recipe& recipe, std::size_t input, Draws& draws) const {
  const auto words_of = [&](std::size_t row) {
    std::vector<std::string_view> words;
    const double cell = real_.table.at(row, input);
    std::string_view rest;
    if (!std::isnan(cell)) rest = real_.table.columns[input].levels[static_cast<std::size_t>(cell)];
    while (!rest.empty()) {
      words.push_back(rest.substr(0, rest.find(' ')));
      rest.remove_prefix(std::min(words.back().size() + 1, rest.size()));
    }
    return words;
  };
  std::vector<std::string_view> words = words_of(recipe.base);
  const std::vector<std::string_view> other =
      words_of(recipe.swaps > 0 ? draws.below(real_.table.rows()) : recipe.neighbour);
  const float share = 2 * recipe.way + recipe.swaps;
  const auto run_of = [&](const std::vector<std::string_view>& all) {
    const auto count =
        std::min(static_cast<std::size_t>(share * static_cast<float>(all.size()) + draws.uniform()),
                 all.size());
    const auto first = all.begin() + draws.below(all.size() - count + 1);
    return std::pair(first, first + static_cast<std::ptrdiff_t>(count));
  };
  const auto [first, end] = run_of(words);
  const auto [other_first, other_end] = run_of(other);
  words.insert(words.erase(first, end), other_first, other_end);
  std::string text;
  for (const std::string_view word : words) {
    if (text.empty() || draws.uniform() >= recipe.spread / 2)
      text.append(text.empty() ? "" : " ").append(word);
  }
  return text;
}

void Mixer::mix_entries(const Recipe& recipe, Draws& draws,
                        std::vector<SparseEntry>& entries) const {
  const std::uint64_t key = draws.bits();
  const auto is_taken = [&](const SparseEntry& entry) {
    return Draws(scramble(key, entry.column)).uniform() < recipe.way + recipe.swaps;
  };
  const std::uint32_t other = recipe.swaps > 0 ? draws.below(real_.table.rows()) : recipe.neighbour;
  std::vector<SparseEntry> scratch;
  entries.clear();
  std::ranges::remove_copy_if(real_.table.sparse->row(recipe.base, scratch),
                              std::back_inserter(entries), is_taken);
  std::ranges::copy_if(real_.table.sparse->row(other, scratch), std::back_inserter(entries),
                       is_taken);
  std::ranges::sort(entries, {}, &SparseEntry::column);
}

Question Mixer::make(std::size_t count, bool with_donors) const {
  const Table& table = real_.table;
  TableWriter writer(table, table.columns, count);
  Question question{.made = true, .rewritten = worded_};
  std::vector<SparseEntry> entries;
  std::vector<double> cells(orders_.size());
  for (std::size_t i = 0; i < count; ++i) {
    Interrupt::poll();
    Draws draws(scramble(seed_, i));
    const Recipe recipe = recipe_for(i, draws);
    if (table.sparse) {
      mix_entries(recipe, draws, entries);
      writer.append(entries);
      continue;
    }
    std::uint32_t donor = 0;
    for (std::size_t j = 0; j < cells.size(); ++j) {
      if (origins_.empty() || j == 0 || origins_[j] != origins_[j - 1])
        donor = donor_for(recipe, j, draws);
      cells[j] =
          j == exposure_ ? 1 : table::cell_at(table.cells.data, donor * table.cells.stride + j);
      if (with_donors) question.donors.push_back(real_.places[donor]);
    }
    for (const std::size_t j : worded_) {
      if (recipe.way + recipe.swaps == 0) break;
      if (std::string text = mix_words(recipe, j, draws); !text.empty())
        cells[j] = writer.add_text(j, std::move(text));
    }
    writer.append(cells);
  }
  question.table = std::move(writer).finish();
  return question;
}

}  // namespace rankstream::compressing
