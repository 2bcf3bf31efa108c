#include "fit/binned.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/random.h"

#include "fit/level_sums.h"
#include "kernels/leaves.h"

namespace rankstream::fitting {
namespace {

using encode::BinCode;
using encode::Formula;
using kernels::leaf_block;

constexpr std::uint8_t statistic_bins = 127;
// Fewer levels are as well split one at a time.
constexpr std::size_t fewest_for_statistics = 4;
constexpr double smoothing_rows = 3;

// The scale is the same in every fold, and finest near 0, where most levels lie.
std::uint8_t bin_of_shift(float shift) {
  return static_cast<std::uint8_t>(64.5F + 63 * shift / (std::abs(shift) + 0.5F));
}

std::uint8_t bin_of_frequency(float frequency) {
  return static_cast<std::uint8_t>(1.5F + 126 * frequency);
}

}  // namespace

std::size_t Binned::outputs_for(const FitData& data) {
  return data.model.spec.target.classes.size() == 2 ? 1 : data.outputs();
}

std::size_t Binned::window_for(const FitData& data) {
  const std::size_t most =
      std::clamp<std::size_t>(2'000'000 / outputs_for(data), 16384, 131072) / leaf_block;
  const std::size_t blocks = divide_up(data.rows.size(), leaf_block);
  return divide_up(blocks, divide_up(blocks, most)) * leaf_block;
}

// Blocks of rows are dealt to the windows in turn, so that each is a fair sample of sorted rows
// too.
std::size_t Binned::slot(std::size_t row) const {
  if (windows_ == 1) return row;
  const std::size_t block = row / leaf_block;
  return block % windows_ * window_ + block / windows_ * leaf_block + row % leaf_block;
}

std::uint8_t* Binned::new_column() {
  return reinterpret_cast<std::uint8_t*>(
      storage_.emplace_back(1, windows_ * window_ / sizeof(float)).view().data);
}

Binned::Binned(FitData& data, encode::Encoder& encoder, encode::SparseBins sparse, ThreadPool& pool)
    : data_(data),
      encoder_(encoder),
      binning_(encoder.binning),
      pool_(pool),
      window_(window_for(data)),
      windows_(divide_up(data.rows.size(), window_)),
      folds_(data.folds.all.size()),
      levels_(encoder.categories.size()) {
  lay_out_targets();
  const Offer to_all(folds_.size(), true);
  std::vector<BinCode> codes = encode::plain_bin_codes(*data.coder, data.rows, sparse);
  const std::vector<Offer> offers(codes.size(), to_all);
  add_codes(std::move(codes), offers);
  std::vector<Counted> counted;
  for (std::size_t c = 0; c < encoder.categories.size() && encoder.statistics_width > 0; ++c) {
    const encode::CategoryCode& code = encoder.categories[c];
    if (code.listed() >= fewest_for_statistics)
      counted.push_back({Formula::category, c, to_all, {}, code.listed() + 2, code.has_statistics});
  }
  add_statistics(std::move(counted));
}

void Binned::lay_out_targets() {
  const std::size_t outputs = outputs_for(data_);
  const std::size_t skipped = data_.outputs() - outputs;
  targets_ = FloatMatrix(outputs, windows_ * window_);
  const objective::Targets& given = data_.targets;
  weights_.resize(given.weights.empty() ? 0 : targets_.columns());
  for (std::size_t row = 0; row < data_.rows.size(); ++row) {
    if (!weights_.empty()) weights_[slot(row)] = given.weights[row];
    for (std::size_t k = 0; k < outputs; ++k)
      targets_(k, slot(row)) = given.labels.empty()
                                   ? given.values(row, k)
                                   : static_cast<float>(given.labels[row] == k + skipped);
  }
  for (std::size_t k = 0; k < folds_.size(); ++k) {
    OfFold& fold = folds_[k];
    fold.training.resize(targets_.columns());
    for (const std::uint32_t row : data_.folds.all[k].training) fold.training[slot(row)] = 1;
    for (const std::uint32_t row : data_.folds.all[k].held_out)
      fold.watched.push_back(static_cast<std::uint32_t>(slot(row)));
    const FoldTargets& own = data_.fold_targets[k];
    fold.lesson = {
        &data_.objective(),   {},      targets_,  weights_.empty() ? nullptr : weights_.data(),
        fold.training.data(), window_, own.means, own.prior,
        data_.masked};
    if (skipped == 0) continue;
    fold.lesson.objective = &objective::objective_for(Activation::sigmoid);
    fold.lesson.means = {own.means.at(1)};
    fold.lesson.start = {own.prior[1] - own.prior[0]};
  }
}

void Binned::fit_edges(std::size_t first) {
  const std::size_t count = binning_.codes.size() - first;
  const std::size_t all = data_.rows.size();
  const bool derived = first > 0;
  const std::size_t wanted =
      std::clamp<std::size_t>((derived ? 200'000 : 500'000) / count, 1000, 30000);
  RowList sample = Random(0, Stream::samples).sample(all, std::min(all, wanted));
  std::ranges::sort(sample);
  encode::CodedRows coded;
  data_.coder->code(data_.table_rows(sample), {false, false, true}, coded);
  const std::size_t bins = std::clamp<std::size_t>(all / 8, 16, derived ? 63 : 127);
  pool_.run(count, [&](std::size_t k) {
    BinCode& code = binning_.codes[first + k];
    if (code.is_looked_up()) return;
    std::vector<float> values(sample.size());
    encode::compute_values(binning_, first + k, coded, values.size(), values.data());
    const bool gaps =
        code.gap == 0 && (code.formula == Formula::number ||
                          std::ranges::any_of(values, [](float x) { return std::isnan(x); }));
    encode::fit_edges(std::move(values), bins, gaps, code);
  });
}

void Binned::add_codes(std::vector<BinCode> codes, const std::vector<Offer>& offers) {
  if (codes.empty()) return;
  const std::size_t first = binning_.codes.size();
  std::ranges::move(codes, std::back_inserter(binning_.codes));
  fit_edges(first);
  std::vector<std::uint8_t*> columns;
  for (std::size_t j = first; j < binning_.codes.size(); ++j) {
    const BinCode& code = binning_.codes[j];
    trees::Column column{
        columns.emplace_back(new_column()),
        static_cast<std::uint8_t>(code.edges.empty() && code.gap > 0 ? 0 : code.edges.size() + 1),
        true, code.gap == 0, first > 0};
    if (code.is_looked_up()) column = {column.bins, std::ranges::max(code.table), false};
    // The one output of two classes is the second's score.
    const spec::DataSpec& spec = data_.model.spec;
    if (code.formula == Formula::number)
      column.direction =
          spec.direction(spec.inputs[code.first]) * (spec.target.positive == 0 ? -1 : 1);
    for (std::size_t k = 0; k < folds_.size(); ++k) {
      folds_[k].columns.push_back(offers[j - first][k] ? column : trees::Column{column.bins});
      folds_[k].lesson.columns = folds_[k].columns;
    }
  }
  const std::size_t blocks = divide_up(data_.rows.size(), leaf_block);
  pool_.run(pool_.parts(), [&](std::size_t part) {
    encode::CodedRows coded;
    const Range own = share(blocks, pool_.parts(), part);
    for (std::size_t row = own.first * leaf_block; row < own.end() * leaf_block;
         row += leaf_block) {
      Interrupt::poll();
      const std::size_t count = std::min(leaf_block, data_.rows.size() - row);
      data_.coder->code(std::span(data_.rows).subspan(row, count), {false, false, true}, coded);
      for (std::size_t j = 0; j < columns.size(); ++j)
        std::copy_n(coded.bins_of(first + j), count, columns[j] + slot(row));
    }
  });
}

void Binned::add_arithmetic(const std::vector<std::pair<BinCode, Offer>>& codes) {
  std::vector<BinCode> all;
  std::vector<Offer> offers;
  for (const auto& [code, offer] : codes) {
    all.push_back(code);
    offers.push_back(offer);
  }
  add_codes(std::move(all), offers);
}

// Sets the keys that recur, and returns each row's position among them.
RowList Binned::find_keys(encode::CrossCode& cross) const {
  struct Entry {
    std::int64_t key = -1;
    std::uint32_t rows = 0;
    std::uint32_t position = 0;
  };
  std::vector<std::int64_t> keys(data_.rows.size());
  for (const std::size_t parent : cross.parents) {
    const BinCode& code = binning_.codes[parent];
    const std::uint8_t* bins = folds_[0].columns[parent].bins;
    for (std::size_t i = 0; i < keys.size(); ++i)
      keys[i] = encode::CrossCode::extend(
          keys[i], code.is_looked_up() ? levels_[code.first][i] : bins[slot(i)]);
  }
  std::vector<Entry> entries(std::bit_ceil(2 * keys.size()));
  RowList places(keys.size());
  std::vector<std::pair<std::int64_t, std::size_t>> recurring;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    std::size_t place = scramble(0, static_cast<std::uint64_t>(keys[i])) & (entries.size() - 1);
    while (entries[place].rows > 0 && entries[place].key != keys[i])
      place = (place + 1) & (entries.size() - 1);
    entries[place].key = keys[i];
    if (++entries[place].rows == 2) recurring.emplace_back(keys[i], place);
    places[i] = static_cast<std::uint32_t>(place);
  }
  std::ranges::sort(recurring);
  for (const auto& [key, place] : recurring) {
    entries[place].position = static_cast<std::uint32_t>(cross.keys.size());
    cross.keys.push_back(static_cast<double>(key));
  }
  for (std::uint32_t& place : places)
    place = entries[place].rows > 1 ? entries[place].position
                                    : static_cast<std::uint32_t>(recurring.size());
  return places;
}

void Binned::add_crosses(const std::vector<std::pair<encode::CrossCode, Offer>>& crosses) {
  std::vector<Counted> all;
  for (const auto& [cross, offer] : crosses) {
    for (const std::size_t parent : cross.parents) {
      const BinCode& code = binning_.codes[parent];
      if (code.is_looked_up() && levels_[code.first].empty())
        levels_[code.first] = data_.levels_of(code.first);
    }
    all.push_back({Formula::cross, binning_.crosses.size(), offer});
    binning_.crosses.push_back(cross);
  }
  pool_.run(all.size(), [&](std::size_t k) {
    encode::CrossCode& cross = binning_.crosses[all[k].index];
    all[k].levels = find_keys(cross);
    all[k].count = cross.keys.size() + 1;
    all[k].with_frequency = cross.keys.size() >= 100;
  });
  levels_ = {};
  std::erase_if(all, [&](const Counted& counted) {
    constexpr double most_alone = 0.8;
    return static_cast<double>(std::ranges::count(counted.levels, counted.count - 1)) >
           most_alone * static_cast<double>(data_.rows.size());
  });
  add_statistics(std::move(all));
}

void Binned::fill_statistics(const Counted& counted, std::size_t fold, std::size_t first,
                             std::span<std::uint8_t* const> columns) {
  const std::size_t means = encoder_.statistics_width - 1;
  LevelSums sums(data_, fold, counted.levels, counted.count, smoothing_rows);
  const auto bin = [&](std::size_t level, std::size_t j) {
    return j < means ? bin_of_shift(sums.shift(level, j)) : bin_of_frequency(sums.frequency(level));
  };
  // Where levels are few and large, a row's own target hardly moves its level's mean, and leaving
  // it out would only add noise.
  const bool large =
      data_.folds.all[fold].training.size() >= 100 * counted.count && counted.count <= 20;
  const bool apart = !large && columns[0] != nullptr;
  if (apart) {
    sums.for_training_rows([&](std::size_t row) {
      for (std::size_t j = 0; j < columns.size(); ++j)
        columns[j][slot(row)] = bin(counted.levels[row], j);
    });
  } else {
    sums.add_all();
  }
  const OfFold& own = folds_[fold];
  for (std::size_t j = 0; j < columns.size(); ++j) {
    std::vector<std::uint8_t>& table = data_.fold_targets[fold].tables[first + j];
    for (std::size_t level = 0; level < counted.count; ++level) table.push_back(bin(level, j));
    for (std::size_t row = 0; row < data_.rows.size() && columns[j] != nullptr; ++row) {
      if (!apart || own.training[slot(row)] == 0)
        columns[j][slot(row)] = table[counted.levels[row]];
    }
  }
}

// The saved tables are those of the last fold, which has all the rows.
void Binned::add_statistics(std::vector<Counted> all) {
  std::vector<std::size_t> firsts;
  std::vector<std::vector<std::uint8_t*>> columns;
  for (const Counted& counted : all) {
    const std::size_t width = encoder_.statistics_width - (counted.with_frequency ? 0 : 1);
    if (binning_.codes.size() + width > encode::most_binned) break;
    firsts.push_back(binning_.codes.size());
    binning_.codes.insert(binning_.codes.end(), width, {counted.formula, counted.index});
    for (std::size_t k = 0; k < folds_.size(); ++k) {
      std::vector<std::uint8_t*>& own = columns.emplace_back(width);
      for (std::uint8_t*& column : own) {
        if (counted.offer[k]) column = new_column();
        folds_[k].columns.push_back({column, counted.offer[k] ? statistic_bins : std::uint8_t{0},
                                     true, false, counted.formula == Formula::cross});
      }
    }
  }
  for (OfFold& fold : folds_) fold.lesson.columns = fold.columns;
  for (FoldTargets& fold : data_.fold_targets) fold.tables.resize(binning_.codes.size());
  pool_.run(firsts.size(), [&](std::size_t i) {
    Counted counted = std::move(all[i]);
    if (counted.levels.empty()) counted.levels = data_.levels_of(counted.index);
    for (std::size_t k = 0; k < folds_.size(); ++k) {
      Interrupt::poll();
      if (counted.offer[k] || k + 1 == folds_.size())
        fill_statistics(counted, k, firsts[i], columns[i * folds_.size() + k]);
    }
  });
  if (firsts.empty()) return;
  for (std::size_t j = firsts[0]; j < binning_.codes.size(); ++j)
    binning_.codes[j].table = std::exchange(data_.fold_targets.back().tables[j], {});
}

}  // namespace rankstream::fitting
