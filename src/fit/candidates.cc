#include "fit/candidates.h"

#include <algorithm>
#include <cmath>

#include "stream/costs.h"

namespace rankstream::fitting {
namespace {

// A candidate in units that suit any number of rows. The settings of the lists below were found on
// 26 public tables, and on images, spectra, texts and molecules.
struct Recipe {
  Effort effort;  // The least at which it is tried.
  encodings::Encoding encoding;
  std::vector<std::size_t> hidden;
  Activation activation = Activation::relu;
  double epochs;  // For 4,000 rows.
  double rate;
  double prior = 0;  // The L2 penalty times the rows: the precision of a prior on the weights.
  double weight_decay = 0;
  double lasso = 0;  // Over the pull of a useless column, which is sqrt(batch / rows) under Adam.
  double dropout = 0;
  double jitter = 0;  // For 4,000 rows.
  double start = 1;
};

using enum Effort;
using enum Activation;

// Past this many numbers, full rows are too dear for more than one small network.
constexpr std::size_t most_narrow = 256;

// Noisy targets want a strong prior, smooth ones want no ramps, sharp ones want many, and targets
// that follow a few columns want the others gone. tanh saturates, and so is calm about outlying
// rows.
std::vector<Recipe> table_recipes() {
  const auto ramps = [](std::size_t bins, bool clipped) {
    return encodings::Encoding{.bins = bins, .clipped = clipped, .statistics = true};
  };
  return {
      {quick, ramps(16, false), {64, 64}, relu, 50, 0.012, 6, 0, 0.12},
      {normal, ramps(0, false), {64, 64}, gelu, 70, 0.008, 6, 0, 0.3, 0, 0, 2},
      {quick, ramps(32, true), {96, 64, 64}, relu, 90, 0.005, 0, 0.1, 0.12},
      {normal, ramps(8, true), {64, 64}, relu, 50, 0.008, 0, 0.5, 0.5, 0, 0, 3},
      {normal, ramps(12, true), {64, 32}, tanh, 40, 0.004, 20},
      {thorough, ramps(16, true), {128, 128}, relu, 60, 0.015, 0, 1, 0.2, 0, 0, 3},
      {thorough, ramps(4, false), {128, 64, 64}, gelu, 100, 0.006, 1, 0.1, 0.2, 0, 0, 2},
      {thorough, ramps(64, false), {64, 64}, relu, 60, 0.004, 2, 0, 0.25, 0.05},
      {thorough, ramps(0, true), {128, 128}, relu, 80, 0.006, 3, 0, 0, 0.1, 0.2, 3},
      {thorough, ramps(24, true), {}, relu, 20, 0.02, 5, 0, 0.2},
  };
}

// Noise on the leading directions keeps a network from memorising rows by the faint ones. Spectra
// hold their signal in a few faint directions, which whitening brings out.
std::vector<Recipe> direction_recipes(const FitData& data) {
  const auto directions = [](std::size_t rank, double whitening) {
    return encodings::Encoding{.rank = rank, .whitening = whitening, .statistics = true};
  };
  const bool many_rows = data.rows.size() >= 20000;
  const double noise = data.task() == Task::regress ? 0.3 : 0.75;
  const Effort for_spectra =
      data.task() == Task::regress || data.rows.size() < 2000 ? normal : thorough;
  std::vector<Recipe> recipes{
      {quick,
       directions(192, 0.3),
       {many_rows ? 384U : 256U},
       relu,
       40,
       0.004,
       0,
       0.1,
       0,
       0.1,
       noise},
      {normal, directions(48, 0.3), {192}, relu, 35, 0.004, 0, 0.1, 0, 0.1, noise / 2},
      {many_rows ? normal : thorough,
       directions(160, 0.5),
       {256, 128},
       relu,
       45,
       0.004,
       0,
       0.1,
       0,
       0.1,
       noise},
      {thorough, directions(320, 0.3), {512}, relu, 45, 0.004, 0, 0.1, 0, 0.2, noise * 1.3},
      {for_spectra, directions(16, 0.7), {64, 64}, gelu, 60, 0.008, 5, 0, 0.2},
      {for_spectra, directions(32, 0.7), {64, 64}, gelu, 100, 0.008, 5, 0, 0.2},
      {for_spectra, directions(10, 1), {48, 48}, gelu, 60, 0.008, 5, 0, 0.3},
  };
  for (const std::size_t rank : {4, 8, 16, 32}) {
    if (data.task() == Task::regress)
      recipes.push_back({normal, directions(rank, 1), {}, relu, 15, 0.03, 2});
  }
  return recipes;
}

// What directions cannot see: a few of many columns that matter on their own.
std::vector<Recipe> selection_recipes(const FitData& data) {
  const encodings::Encoding all{.clipped = !data.one_unit, .statistics = true};
  return {{data.one_unit ? normal : quick, all, {48, 48}, relu, 30, 0.004, 0, 0.1, 0.4},
          {data.one_unit ? thorough : normal, all, {}, relu, 20, 0.01, 2, 0, 0.6}};
}

// A first layer has a row for each feature, which sets the size of the model.
std::vector<Recipe> sparse_recipes(const FitData& data) {
  constexpr std::size_t most_weights = 4'000'000;
  const std::size_t affordable =
      most_weights / data.ensemble.encoder.sparse_features() / vector_floats * vector_floats;
  const std::size_t units = std::clamp<std::size_t>(affordable, 32, data.outputs() > 10 ? 128 : 64);
  const encodings::Encoding all{.bins = 16, .clipped = true, .statistics = true, .sparse = true};
  const bool few_outputs = data.outputs() <= 10;
  return {{few_outputs ? normal : quick, all, {units}, relu, 17, 0.01, 1, 0, 0, 0.3},
          {few_outputs ? quick : normal,
           all,
           {units},
           relu,
           20,
           0.008,
           few_outputs ? 12.0 : 4.0,
           0,
           0,
           0.1},
          {thorough, all, {units, 64}, relu, 20, 0.005, 6, 0, 0, 0.4},
          {thorough, all, {units}, relu, 20, 0.005, 30},
          {thorough, all, {}, relu, 15, 0.05, 0.1}};
}

Recipe linear_recipe(const FitData& data) {
  const encodings::Encoder& encoder = data.ensemble.encoder;
  const std::size_t rank = encoder.numbers.size() > most_narrow ? 192 : 0;
  if (encoder.sparse_features() == 0)
    return {quick,
            {.rank = rank, .statistics = true},
            {},
            relu,
            15,
            encoder.numbers.size() > 64 ? 0.01 : 0.05,
            encoder.numbers.size() > 64 ? 5.0 : 1.0};
  // Rows of length 1 need far larger weights than rows of many ones.
  const bool texts = encoder.sparse.empty() || data.outputs() > 10;
  return {quick,
          {.rank = rank, .statistics = true, .sparse = true},
          {},
          relu,
          10,
          texts ? 0.05 : 0.02,
          texts ? 0.1 : 5};
}

std::vector<Recipe> recipes_for(const FitData& data) {
  const encodings::Encoder& encoder = data.ensemble.encoder;
  const std::size_t numbers = encoder.numbers.size();
  std::vector<Recipe> recipes{linear_recipe(data)};
  // Those of a kind that suits the data less are tried only at the next effort.
  const auto add = [&](std::vector<Recipe> more, bool suits) {
    for (Recipe& recipe : more) {
      if (!suits && recipe.effort == thorough) continue;
      if (!suits) recipe.effort = recipe.effort == quick ? normal : thorough;
      recipes.push_back(std::move(recipe));
    }
  };
  if (encoder.sparse_features() > 0) add(sparse_recipes(data), true);
  const bool wide = data.one_unit || numbers > most_narrow;
  if (wide || numbers >= 32) add(direction_recipes(data), wide);
  if (numbers > most_narrow) {
    add(selection_recipes(data), true);
  } else if (numbers + encoder.categories.size() > 0) {
    add(table_recipes(), (!wide || numbers <= most_narrow / 2) && encoder.sparse.empty());
  }
  return recipes;
}

std::string name_for(const Candidate& candidate) {
  const encodings::Encoding& encoding = candidate.encoding;
  std::string name =
      candidate.hidden.empty()
          ? "linear"
          : fmt::format("{} {}", fmt::join(candidate.hidden, "-"), name_of(candidate.activation));
  if (encoding.bins > 0) name += fmt::format(", {} ramps", encoding.bins);
  if (encoding.rank > 0)
    name += fmt::format(", rank {}{}", encoding.rank, encoding.whitening > 0.6 ? " whitened" : "");
  if (encoding.sparse) name += fmt::format(", sparse, l2 {:.1g}", candidate.l2);
  return name + (candidate.group_lasso > 0 && !candidate.ridge ? ", lasso" : "");
}

// With more rows, batches grow, and fewer epochs and less noise are needed.
Candidate scaled(const FitData& data, const Recipe& recipe, Effort effort) {
  const encodings::Encoder& encoder = data.ensemble.encoder;
  const auto rows = static_cast<double>(data.rows.size());
  const double size = rows / 4000;
  constexpr std::array lengths{0.5, 1.0, 1.3};
  const auto batch =
      static_cast<std::size_t>(std::clamp(96 * std::pow(size, 0.4), 16.0, 256.0)) / 8 * 8;
  Candidate candidate{
      .encoding = recipe.encoding,
      .hidden = recipe.hidden,
      .activation = recipe.activation,
      .epochs = lengths.at(static_cast<std::size_t>(effort)) * recipe.epochs *
                std::pow(std::max(size, 0.02), -0.35),
      .batch_size = batch,
      .rate = recipe.rate,
      .weight_decay = recipe.weight_decay,
      .l2 = recipe.prior / std::max(rows, 100.0),
      .dropout = recipe.dropout,
      .group_lasso = recipe.lasso * std::sqrt(std::min(static_cast<double>(batch) / rows, 0.25)),
      .start = recipe.start,
      .jitter = recipe.jitter * std::pow(std::max(size, 1.0), -0.25)};
  constexpr double linear_steps = 500;  // They cost little, and its weights have far to go.
  if (recipe.hidden.empty())
    candidate.epochs =
        std::max(candidate.epochs, linear_steps * std::min(static_cast<double>(batch) / rows, 1.0));
  encodings::Encoding& encoding = candidate.encoding;
  if (encoding.sparse)
    candidate.second_decay = 0.999;  // A rare feature's moment must last until it recurs.
  constexpr std::size_t quick_rank = 128;
  if (effort == quick) encoding.rank = std::min(encoding.rank, quick_rank);
  encoding.rank = std::min(
      {encoding.rank, encoder.numbers.size(), std::max<std::size_t>(data.rows.size() / 2, 1)});
  if (std::ranges::all_of(encoder.numbers, [](const auto& code) { return code.knots.empty(); }))
    encoding.bins = 0;
  constexpr std::size_t most_solved = 400;  // The cost grows with the cube.
  const std::size_t features =
      encodings::Layout(encoder, {encoding.bins, false, 0, 0, encoding.statistics}).features();
  candidate.ridge =
      recipe.hidden.empty() && data.task() == Task::regress && !data.masked && !encoding.sparse &&
      (encoding.rank > 0 ? features - encoder.numbers.size() + encoding.rank : features) <=
          most_solved;
  candidate.name = name_for(candidate);
  return candidate;
}

}  // namespace

std::vector<Candidate> choose_candidates(const FitData& data, Effort effort) {
  std::vector<Candidate> candidates;
  for (const Recipe& recipe : recipes_for(data)) {
    if (recipe.effort > effort) continue;
    Candidate candidate = scaled(data, recipe, effort);
    // Few rows or columns bring several ranks down to one.
    const auto same = [&](const Candidate& other) {
      return other.hidden == candidate.hidden && other.encoding == candidate.encoding &&
             candidate.encoding.rank > 0;
    };
    if (std::ranges::none_of(candidates, same)) candidates.push_back(std::move(candidate));
  }
  return candidates;
}

double row_cost(const FitData& data, const Candidate& candidate, bool in_full) {
  const encodings::Encoder& encoder = data.ensemble.encoder;
  encodings::Encoding encoding = candidate.encoding;
  const std::size_t rank = std::exchange(encoding.rank, 0);
  const encodings::Layout layout(encoder, encoding);
  std::vector<std::size_t> widths = candidate.hidden;
  widths.push_back(data.outputs());
  model::Parameters shape;
  for (std::size_t i = 0; i < widths.size(); ++i)
    shape.layers.emplace_back(i > 0 ? widths[i - 1] + 1 : 1, widths[i]);
  const std::size_t batch = std::max<std::size_t>(candidate.batch_size, 1);
  const stream::Costs costs(shape, {.batch_size = batch});
  if (in_full) return costs.step(layout.features());
  // In dense inputs: an entry is bound by memory, and every weight of a table is summed and
  // updated.
  const auto entries = static_cast<double>(2 * layout.ramps.size() + encoder.categories.size());
  const double looked_up =
      2.5 * entries + 30 * static_cast<double>(layout.looked_up()) / static_cast<double>(batch);
  return costs.step(
      (rank > 0 ? layout.dense - layout.numbers + rank : layout.dense) +
      static_cast<std::size_t>(looked_up + (encoding.sparse ? 8 * data.sparse_entries : 0)));
}

}  // namespace rankstream::fitting
