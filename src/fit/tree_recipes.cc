// These settings were found on half of the forty tables of benchmarks/tables.py, and confirmed on
// the other half.
#include "fit/tree_recipes.h"

#include <algorithm>
#include <cmath>

#include "fit/binned.h"

namespace rankstream::fitting {
namespace {

std::size_t leaves_for(double rows, double factor) {
  return static_cast<std::size_t>(
      std::clamp(factor * std::sqrt(rows) / 2, 4.0, std::min(64 * factor, 256.0)));
}

// Rows with large gradients are drawn more often, so 40% of them choose splits as well as 70%
// would.
TreeRecipe boosted(double rows, double rate, std::size_t trees) {
  return {{.derived = false,
           .leaves = leaves_for(rows, 1),
           .leaf_rows = 5,
           .rate = rate,
           .l2 = 5,
           .row_share = 0.4,
           .focus = 0.7,
           .column_share = 0.5,
           .most_columns = 16},
          trees};
}

// Random thresholds overfit less and cost less, which leaves room for the derived columns.
TreeRecipe random_boosted(double rows, double rate, std::size_t trees) {
  TreeRecipe recipe = boosted(rows, rate, trees);
  recipe.settings.random = recipe.settings.derived = true;
  recipe.settings.leaf_rows = 2;
  recipe.settings.most_columns = 32;
  recipe.settings.trees_per_draw = 4;
  recipe.settings.warmup = 3 * trees / 8;
  recipe.settings.first_rate = rate / 5;
  return recipe;
}

// It is seldom the best alone, but its errors are the least like the others'. Its leaves set the
// size of the model.
TreeRecipe forest(double rows, std::size_t outputs, std::size_t trees) {
  const double most_leaves = std::clamp(16384 / static_cast<double>(outputs + 3), 512.0, 4096.0);
  return {{.forest = true,
           .random = true,
           .leaves = static_cast<std::size_t>(std::clamp(rows / 2, 2.0, most_leaves)),
           .leaf_rows = 2,
           .l2 = 0.1,
           .column_share = 0.5},
          trees};
}

std::vector<TreeRecipe> recipes_at(Effort effort, double rows, std::size_t outputs) {
  if (effort == Effort::quick) {
    // Each further kind of tree is tried only on as many rows as keep it cheap.
    std::vector<TreeRecipe> recipes{random_boosted(rows, 0.13, 1100)};
    if (rows < 20'000) recipes.push_back(boosted(rows, 0.1, 500));
    if (rows < 500'000)
      recipes.push_back(
          forest(rows, outputs, static_cast<std::size_t>(std::clamp(400'000 / rows, 12.0, 40.0))));
    return recipes;
  }
  if (effort == Effort::normal)
    return {random_boosted(rows, 0.06, 4000), boosted(rows, 0.07, 1000),
            forest(rows, outputs, 100)};
  std::vector<TreeRecipe> recipes{random_boosted(rows, 0.035, 8000), boosted(rows, 0.04, 2000),
                                  forest(rows, outputs, 200), random_boosted(rows, 0.04, 2500)};
  recipes[0].settings.most_columns = recipes[2].settings.most_columns = 48;
  recipes[3].settings.leaves = leaves_for(rows, 4);
  return recipes;
}

bool is_tried(const FitOptions& options, ModelFamily family) {
  return options.families.empty() || std::ranges::count(options.families, family) > 0;
}

// Whether neighbouring numbers correlate hardly more than chance has it, in some of the rows.
bool are_independent(const FitData& data) {
  RowList sample(std::min<std::size_t>(data.rows.size(), 500));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] = data.rows[i * data.rows.size() / sample.size()];
  encode::CodedRows coded;
  data.coder->code(sample, {false, false}, coded);
  const std::size_t pairs = std::min<std::size_t>(coded.numbers.columns() - 1, 500);
  double squares = 0;
  for (std::size_t j = 0; j < pairs; ++j) {
    const ConstView one = coded.numbers.view().column_range(j, 1);
    const ConstView next = coded.numbers.view().column_range(j + 1, 1);
    squares += std::pow(dot(one, next) / (norm(one) * norm(next) + 1e-30), 2);
  }
  return squares * static_cast<double>(sample.size()) < 2 * static_cast<double>(pairs);
}

// Pixels, spectra, embeddings, texts and many outputs spread their signal too thinly for splits.
bool suit(const FitData& data) {
  const encode::Encoder& encoder = data.model.encoder;
  return data.outputs() <= 32 && encoder.numbers.size() + encoder.categories.size() > 0 &&
         (!data.one_unit() || encoder.numbers.size() <= 64 || are_independent(data));
}

}  // namespace

// Words are left to any networks, which also understand them when they are mistyped.
encode::SparseBins sparse_bins_for(const FitOptions& options) {
  const bool alone = !is_tried(options, ModelFamily::networks);
  return {alone || options.effort == Effort::thorough ? 2048U : 128U, alone};
}

std::vector<TreeRecipe> tree_recipes(const FitData& data, const FitOptions& options) {
  if (!is_tried(options, ModelFamily::trees)) return {};
  const encode::Encoder& encoder = data.model.encoder;
  if (encoder.numbers.size() + encoder.categories.size() + encoder.sparse.size() == 0 &&
      !sparse_bins_for(options).words)
    return {};
  if (!suit(data) && options.families.empty() && options.effort != Effort::thorough) return {};
  std::vector<TreeRecipe> recipes =
      recipes_at(options.effort, static_cast<double>(data.rows.size()), Binned::outputs_for(data));
  // A forest's leaves are means, and bounds on so deep a tree would flatten it.
  if (!data.objective().fits_means() || !data.model.spec.directions.empty())
    std::erase_if(recipes, [](const TreeRecipe& recipe) { return recipe.settings.forest; });
  return recipes;
}

}  // namespace rankstream::fitting
