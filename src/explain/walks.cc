#include "explain/walks.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/random.h"
#include "io/unicode.h"

namespace rankstream::explaining {

Walks::Walks(const encode::TableCoder& coder, std::size_t row, Probe& probe) {
  const Matrix& background = probe.background();
  const table::Table& table = coder.table();
  for (std::size_t input = 0; input < background.columns; ++input) {
    const std::size_t column = coder.columns()[input];
    double cell = column == absent ? 0 : table.at(row, column);
    const std::size_t before = players_.size();
    if (coder.spec().input(input).kind == table::Kind::text) {
      if (column == absent) cell = NAN;
      if (!std::isnan(cell)) {
        const std::string& text = table.columns[column].levels[static_cast<std::size_t>(cell)];
        cell = probe.add_text(input, text);
        if (std::ranges::count(coder.encoder().words, input, &encode::WordCode::input) > 0)
          add_words(input, text);
      }
    }
    cells_.push_back(cell);
    if (players_.size() == before &&
        (background.rows > 1 || !probe.is_same(input, cell, background(0, input))))
      players_.push_back({input});
  }
  const std::size_t fewest_pairs = players_.size() > 200 ? 4 : 8;
  for (std::size_t pair = 0; pair < round_up(fewest_pairs, background.rows); ++pair) {
    RowList order = Random(0, Stream::shuffles, pair).permutation(players_.size());
    walks_.push_back(plan(pair % background.rows, order, probe));
    std::ranges::reverse(order);
    walks_.push_back(plan(pair % background.rows, order, probe));
  }
}

// The distinct words of a long text go together in runs, which bounds the work.
void Walks::add_words(std::size_t input, const std::string& text) {
  constexpr std::size_t most_players = 64;
  Text own{input, io::split_words(text)};
  std::map<std::string_view, std::size_t> places;
  for (const std::string& word : own.words) places.try_emplace(word, places.size());
  const std::size_t run = divide_up(places.size(), most_players);
  const std::size_t first = players_.size();
  for (std::size_t met = 0; const std::string& word : own.words) {
    const std::size_t place = places[word];
    own.players.push_back(first + place / run);
    if (place < met) continue;
    if (met++ % run == 0) players_.push_back({input});
    players_.back().name += (players_.back().name.empty() ? "" : " ") + word;
  }
  if (!own.words.empty()) texts_.push_back(std::move(own));
}

Walks::Walk Walks::plan(std::size_t start, const std::vector<std::uint32_t>& order,
                        Probe& probe) const {
  Walk walk{start};
  std::vector<bool> joined(players_.size());
  for (const std::size_t player : order) {
    const std::size_t input = players_[player].input;
    joined[player] = true;
    double cell = cells_[input];
    if (const auto text = std::ranges::find(texts_, input, &Text::input); text != texts_.end()) {
      std::string kept;
      bool whole = true;
      for (std::size_t k = 0; k < text->words.size(); ++k) {
        if (joined[text->players[k]]) kept += text->words[k] + " ";
        whole = whole && joined[text->players[k]];
      }
      if (!whole) cell = probe.add_text(input, std::move(kept));
    }
    if (!probe.is_same(input, cell, probe.background()(start, input)))
      walk.steps.push_back({player, cell});
  }
  return walk;
}

// The two walks of a pair share their start, and all end at the row itself.
void Walks::ask(Probe& probe) const {
  probe.ask(cells_);
  for (std::size_t k = 0; k < walks_.size(); ++k) {
    const auto& [start, steps] = walks_[k];
    const double* first = &probe.background().values[start * cells_.size()];
    std::vector<double> cells(first, first + cells_.size());
    if (k % 2 == 0) probe.ask(cells);
    for (std::size_t s = 0; s + 1 < steps.size(); ++s) {
      cells[players_[steps[s].player].input] = steps[s].cell;
      probe.ask(cells);
    }
  }
}

void Walks::share_out(std::span<const double> values, std::span<double> base,
                      std::span<double> reasons, std::vector<WordReason>& words) const {
  const std::size_t outputs = base.size();
  const double part = 1 / static_cast<double>(walks_.size());
  std::vector<double> firsts(players_.size());
  for (std::size_t k = 0, next = 1, start = 0; k < walks_.size(); ++k) {
    const std::vector<Step>& steps = walks_[k].steps;
    if (k % 2 == 0) start = next++;
    for (std::size_t j = 0; j < outputs; ++j) base[j] += part * values[start * outputs + j];
    for (std::size_t s = 0, before = start; s < steps.size(); ++s) {
      const std::size_t after = s + 1 < steps.size() ? next++ : 0;
      for (std::size_t j = 0; j < outputs; ++j) {
        const double change = part * (values[after * outputs + j] - values[before * outputs + j]);
        reasons[players_[steps[s].player].input * outputs + j] += change;
        if (j == 0) firsts[steps[s].player] += change;
      }
      before = after;
    }
  }
  for (std::size_t player = 0; player < players_.size(); ++player) {
    const auto& [input, name] = players_[player];
    if (!name.empty()) words.push_back({input, name, firsts[player]});
  }
}

}  // namespace rankstream::explaining
