// These settings were found on 26 public tables, on half of benchmarks/tables.py, and on images,
// spectra, texts and molecules. Judge a change on other data: `more_tables` is kept for that.
#include "fit/recipes.h"

#include <algorithm>
#include <utility>

namespace rankstream::fitting {
namespace {

using enum Effort;
using enum Activation;

// Past this many numbers, full rows are too dear for more than one small network.
constexpr std::size_t most_narrow = 256;

// Noisy targets want a strong prior, smooth ones want no ramps, sharp ones want many, and targets
// that follow a few columns want the others gone. tanh saturates, and so is calm about outlying
// rows.
std::vector<Recipe> table_recipes(const FitData& data, bool beside_trees) {
  const auto ramps = [](std::size_t bins, bool clipped) {
    return encode::Encoding{.bins = bins, .clipped = clipped, .statistics = true};
  };
  // Trees gain more from many rows than a second network does.
  const bool few_rows = !beside_trees || data.rows.size() < 6000;
  const Effort second = few_rows ? normal : thorough;
  const Effort third = beside_trees ? thorough : normal;
  return {
      {.effort = few_rows ? quick : normal,
       .encoding = ramps(16, false),
       .hidden = {64, 64},
       .epochs = 50,
       .rate = 0.012,
       .prior = 6,
       .lasso = 0.12},
      {.effort = second,
       .encoding = ramps(0, false),
       .hidden = {64, 64},
       .activation = gelu,
       .epochs = 70,
       .rate = 0.008,
       .prior = 6,
       .lasso = 0.3,
       .start = 2},
      {.effort = beside_trees ? normal : quick,
       .encoding = ramps(32, true),
       .hidden = {96, 64, 64},
       .epochs = 90,
       .rate = 0.005,
       .weight_decay = 0.1,
       .lasso = 0.12},
      {.effort = third,
       .encoding = ramps(8, true),
       .hidden = {64, 64},
       .epochs = 50,
       .rate = 0.008,
       .weight_decay = 0.5,
       .lasso = 0.5,
       .start = 3},
      {.effort = third,
       .encoding = ramps(12, true),
       .hidden = {64, 32},
       .activation = tanh,
       .epochs = 40,
       .rate = 0.004,
       .prior = 15,
       .start = 3},
      {.effort = few_rows || data.rows.size() < 20000 ? normal : thorough,
       .encoding = ramps(0, true),
       .hidden = {192, 128},
       .activation = gelu,
       .epochs = 80,
       .rate = 0.008,
       .weight_decay = 0.3,
       .dropout = 0.1,
       .jitter = 0.1,
       .start = 2},
      {.effort = second,
       .encoding = ramps(16, true),
       .hidden = {192, 128, 128},
       .epochs = 60,
       .rate = 0.004,
       .weight_decay = 0.5,
       .lasso = 0.1,
       .dropout = 0.1},
      {.effort = thorough,
       .encoding = ramps(16, true),
       .hidden = {128, 128},
       .epochs = 60,
       .rate = 0.015,
       .weight_decay = 1,
       .lasso = 0.2,
       .start = 3},
      {.effort = thorough,
       .encoding = ramps(4, false),
       .hidden = {128, 64, 64},
       .activation = gelu,
       .epochs = 100,
       .rate = 0.006,
       .prior = 1,
       .weight_decay = 0.1,
       .lasso = 0.2,
       .start = 2},
      {.effort = thorough,
       .encoding = ramps(64, false),
       .hidden = {64, 64},
       .epochs = 60,
       .rate = 0.004,
       .prior = 2,
       .lasso = 0.25,
       .dropout = 0.05},
      {.effort = thorough,
       .encoding = ramps(0, true),
       .hidden = {128, 128},
       .epochs = 80,
       .rate = 0.006,
       .prior = 3,
       .dropout = 0.1,
       .jitter = 0.2,
       .start = 3},
      {.effort = thorough,
       .encoding = ramps(24, true),
       .epochs = 20,
       .rate = 0.02,
       .prior = 5,
       .lasso = 0.2},
  };
}

// Noise on the leading directions keeps a network from memorising rows by the faint ones. Spectra
// hold their signal in a few faint directions, which whitening brings out.
std::vector<Recipe> direction_recipes(const FitData& data) {
  const auto directions = [](std::size_t rank, double whitening) {
    return encode::Encoding{.rank = rank, .whitening = whitening, .statistics = true};
  };
  const bool many_rows = data.rows.size() >= 20000;
  const double noise = data.has_numbers() ? 0.3 : 0.75;
  const Effort for_spectra = data.has_numbers() || data.rows.size() < 2000 ? normal : thorough;
  std::vector<Recipe> recipes{
      {.effort = quick,
       .encoding = directions(192, 0.3),
       .hidden = {many_rows ? 384U : 256U},
       .epochs = 40,
       .rate = 0.004,
       .weight_decay = 0.1,
       .dropout = 0.1,
       .jitter = noise},
      {.effort = normal,
       .encoding = directions(48, 0.3),
       .hidden = {192},
       .epochs = 35,
       .rate = 0.004,
       .weight_decay = 0.1,
       .dropout = 0.1,
       .jitter = noise / 2},
      {.effort = many_rows ? normal : thorough,
       .encoding = directions(160, 0.5),
       .hidden = {256, 128},
       .epochs = 45,
       .rate = 0.004,
       .weight_decay = 0.1,
       .dropout = 0.1,
       .jitter = noise},
      {.effort = thorough,
       .encoding = directions(320, 0.3),
       .hidden = {512},
       .epochs = 45,
       .rate = 0.004,
       .weight_decay = 0.1,
       .dropout = 0.2,
       .jitter = noise * 1.3},
      {.effort = for_spectra,
       .encoding = directions(16, 0.7),
       .hidden = {64, 64},
       .activation = gelu,
       .epochs = 60,
       .rate = 0.008,
       .prior = 5,
       .lasso = 0.2},
      {.effort = for_spectra,
       .encoding = directions(32, 0.7),
       .hidden = {64, 64},
       .activation = gelu,
       .epochs = 100,
       .rate = 0.008,
       .prior = 5,
       .lasso = 0.2},
      {.effort = for_spectra,
       .encoding = directions(10, 1),
       .hidden = {48, 48},
       .activation = gelu,
       .epochs = 60,
       .rate = 0.008,
       .prior = 5,
       .lasso = 0.3},
  };
  for (const std::size_t rank : {4, 8, 16, 32}) {
    if (data.has_numbers())
      recipes.push_back({.effort = normal,
                         .encoding = directions(rank, 1),
                         .epochs = 15,
                         .rate = 0.03,
                         .prior = 2});
  }
  return recipes;
}

// What directions cannot see: a few of many columns that matter on their own.
std::vector<Recipe> selection_recipes(const FitData& data) {
  const encode::Encoding all{.clipped = !data.one_unit(), .statistics = true};
  return {{.effort = data.one_unit() ? normal : quick,
           .encoding = all,
           .hidden = {48, 48},
           .epochs = 30,
           .rate = 0.004,
           .weight_decay = 0.1,
           .lasso = 0.4},
          {.effort = data.one_unit() ? thorough : normal,
           .encoding = all,
           .epochs = 20,
           .rate = 0.01,
           .prior = 2,
           .lasso = 0.6}};
}

// A first layer has a row for each feature, which sets the size of the model.
std::vector<Recipe> sparse_recipes(const FitData& data) {
  constexpr std::size_t most_weights = 4'000'000;
  const std::size_t affordable =
      most_weights / data.model.encoder.sparse_features() / vector_floats * vector_floats;
  const std::size_t units = std::clamp<std::size_t>(affordable, 32, data.outputs() > 10 ? 128 : 64);
  const encode::Encoding all{.bins = 16, .clipped = true, .statistics = true, .sparse = true};
  const bool few_outputs = data.outputs() <= 10;
  // Runs of characters triple a text's entries, and bring more than a second network would.
  const bool texts = data.model.encoder.sparse.empty();
  const Effort second = texts ? thorough : normal;
  return {{.effort = few_outputs ? second : quick,
           .encoding = all,
           .hidden = {units},
           .epochs = texts ? 8.0 : 17.0,
           .rate = texts ? 0.018 : 0.01,
           .prior = 1,
           .dropout = 0.3},
          {.effort = few_outputs ? quick : second,
           .encoding = all,
           .hidden = {units},
           .epochs = texts ? 14.0 : 20.0,
           .rate = 0.008,
           .prior = few_outputs ? 12.0 : 4.0,
           .dropout = 0.1},
          {.effort = thorough,
           .encoding = all,
           .hidden = {units, 64},
           .epochs = 20,
           .rate = 0.005,
           .prior = 6,
           .dropout = 0.4},
          {.effort = thorough,
           .encoding = all,
           .hidden = {units},
           .epochs = 20,
           .rate = 0.005,
           .prior = 30},
          {.effort = thorough, .encoding = all, .epochs = 15, .rate = 0.05, .prior = 0.1}};
}

}  // namespace

Recipe linear_recipe(const FitData& data) {
  const encode::Encoder& encoder = data.model.encoder;
  const std::size_t rank = encoder.numbers.size() > most_narrow ? 192 : 0;
  if (encoder.sparse_features() == 0)
    return {.effort = quick,
            .encoding = {.rank = rank, .statistics = true},
            .epochs = 15,
            .rate = encoder.numbers.size() > 64 ? 0.01 : 0.05,
            .prior = encoder.numbers.size() > 64 ? 5.0 : 1.0};
  // Rows of length 1 need far larger weights than rows of many ones.
  const bool texts = encoder.sparse.empty() || data.outputs() > 10;
  return {.effort = quick,
          .encoding = {.rank = rank, .statistics = true, .sparse = true},
          .epochs = texts ? 7.0 : 10.0,
          .rate = texts ? 0.07 : 0.02,
          .prior = texts ? 0.1 : 5};
}

std::vector<Recipe> network_recipes(const FitData& data, bool beside_trees) {
  const encode::Encoder& encoder = data.model.encoder;
  const std::size_t numbers = encoder.numbers.size();
  std::vector<Recipe> recipes;
  // Those of a kind that suits the data less are tried only at the next effort.
  const auto add = [&](std::vector<Recipe> more, bool suits) {
    for (Recipe& recipe : more) {
      if (!suits && recipe.effort == thorough) continue;
      if (!suits) recipe.effort = recipe.effort == quick ? normal : thorough;
      recipes.push_back(std::move(recipe));
    }
  };
  if (encoder.sparse_features() > 0) add(sparse_recipes(data), true);
  // Other columns may distract from a text, or the text from them. The blend then has each alone.
  if (!encoder.words.empty() && numbers + encoder.categories.size() > 0) {
    for (Recipe recipe : {linear_recipe(data), sparse_recipes(data)[0], sparse_recipes(data)[1]}) {
      recipe.encoding = {.sparse = true, .alone = true};
      recipes.push_back(std::move(recipe));
    }
  }
  const bool wide =
      (data.one_unit() && data.model.spec.directions.empty()) || numbers > most_narrow;
  if (wide || numbers >= 48) add(direction_recipes(data), wide);
  if (numbers > most_narrow) {
    add(selection_recipes(data), true);
  } else if (numbers + encoder.categories.size() > 0) {
    std::vector<Recipe> tabular = table_recipes(data, beside_trees);
    // Wide networks on the columns themselves would only repeat those on their directions.
    if (wide)
      std::erase_if(tabular, [](const Recipe& recipe) {
        return recipe.dropout >= 0.1 && recipe.effort != thorough;
      });
    add(std::move(tabular), (!wide || numbers <= most_narrow / 2) && encoder.sparse.empty());
  }
  return recipes;
}

}  // namespace rankstream::fitting
