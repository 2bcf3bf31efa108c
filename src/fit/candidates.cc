#include "fit/candidates.h"

#include <algorithm>
#include <cmath>

#include "fit/recipes.h"
#include "nets/stream/costs.h"

namespace rankstream::fitting {
namespace {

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
  if (effort == Effort::quick) encoding.rank = std::min(encoding.rank, quick_rank);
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
