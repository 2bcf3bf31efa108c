#include "fit/net_families.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fit/recipes.h"
#include "fit/tree_recipes.h"
#include "fit/validation.h"
#include "nets/stream/costs.h"

namespace rankstream::fitting {
namespace {

std::string name_for(const NetSettings& candidate) {
  const encode::Encoding& encoding = candidate.encoding;
  std::string name =
      candidate.hidden.empty()
          ? "linear"
          : fmt::format("{} {}", fmt::join(candidate.hidden, "-"), name_of(candidate.activation));
  if (encoding.bins > 0) name += fmt::format(", {} ramps", encoding.bins);
  if (encoding.rank > 0)
    name += fmt::format(", rank {}{}", encoding.rank, encoding.whitening > 0.6 ? " whitened" : "");
  if (encoding.sparse)
    name += fmt::format(", {}, l2 {:.1g}", encoding.alone ? "text alone" : "sparse", candidate.l2);
  return name + (candidate.group_lasso > 0 && !candidate.is_solved() ? ", lasso" : "");
}

// On more rows than L-BFGS can afford, the penalty hardly matters.
Solver solver_for(const FitData& data, const encode::Encoding& encoding,
                  const objective::Objective& loss) {
  constexpr std::size_t most_features = 400;  // The cost grows with the cube.
  constexpr std::size_t most_scores = 100'000;
  const encode::Encoder& encoder = data.model.encoder;
  std::size_t features =
      encode::Layout(encoder, {encoding.bins, false, 0, 0, encoding.statistics}).features();
  if (encoding.rank > 0) features += encoding.rank - encoder.numbers.size();
  if (encoding.sparse || features > most_features || !loss.fits_means()) return Solver::steps;
  if (loss.is_quadratic() && !data.masked && data.model.spec.directions.empty())
    return Solver::ridge;
  return data.rows.size() * data.outputs() <= most_scores ? Solver::glm : Solver::steps;
}

// With more rows, batches grow, and fewer epochs and less noise are needed.
NetSettings scaled(const FitData& data, const Recipe& recipe, Effort effort) {
  const encode::Encoder& encoder = data.model.encoder;
  const auto rows = static_cast<double>(data.rows.size());
  const double size = rows / 4000;
  constexpr std::array lengths{0.5, 1.0, 1.3};
  const auto batch =
      static_cast<std::size_t>(std::clamp(96 * std::pow(size, 0.4), 16.0, 256.0)) / 8 * 8;
  NetSettings candidate{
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
  // They cost little, and its weights have far to go.
  const double linear_steps = recipe.encoding.sparse ? 300 : 500;
  if (recipe.hidden.empty())
    candidate.epochs =
        std::max(candidate.epochs, linear_steps * std::min(static_cast<double>(batch) / rows, 1.0));
  encode::Encoding& encoding = candidate.encoding;
  if (encoding.sparse)
    candidate.second_decay = 0.999;  // A rare feature's moment must last until it recurs.
  constexpr std::size_t quick_rank = 128;
  if (effort == Effort::quick) encoding.rank = std::min(encoding.rank, quick_rank);
  encoding.rank = std::min(
      {encoding.rank, encoder.numbers.size(), std::max<std::size_t>(data.rows.size() / 2, 1)});
  if (std::ranges::all_of(encoder.numbers, [](const auto& code) { return code.knots.empty(); }))
    encoding.bins = 0;
  // Directions mix the columns, GELU dips, and only ReLU stays in order when it is rounded.
  const bool monotone = !data.model.spec.directions.empty();
  if (monotone) {
    encoding.rank = 0;
    encoding.clipped = false;
    candidate.activation = Activation::relu;
  }
  if (recipe.hidden.empty()) candidate.solver = solver_for(data, encoding, data.objective());
  return candidate;
}

// The multiply-adds that one row of a step takes, or their equivalent.
double row_cost(const FitData& data, const NetSettings& candidate, bool in_full) {
  const encode::Encoder& encoder = data.model.encoder;
  encode::Encoding encoding = candidate.encoding;
  const std::size_t rank = std::exchange(encoding.rank, 0);
  const encode::Layout layout(encoder, encoding);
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
  const auto entries = static_cast<double>(layout.most_lookups);
  const double looked_up =
      2.5 * entries + 30 * static_cast<double>(layout.looked_up()) / static_cast<double>(batch);
  return costs.step(
      (rank > 0 ? layout.dense - layout.numbers + rank : layout.dense) +
      static_cast<std::size_t>(looked_up + (encoding.sparse ? 8 * data.sparse_entries : 0)));
}

// A network has its weights, their gradient and moments, their mean, and the latest and the best
// that were judged. Sparse features have only three of those, and saving takes as many.
std::size_t net_bytes(const FitData& data, const NetSettings& candidate) {
  encode::Encoding encoding = candidate.encoding;
  const std::size_t rank = std::exchange(encoding.rank, 0);
  const encode::Layout layout(data.model.encoder, encoding);
  std::size_t inputs = rank > 0 ? layout.head() - layout.numbers + rank : layout.head();
  std::vector<std::size_t> widths = candidate.hidden;
  widths.push_back(data.outputs());
  std::size_t bytes = 3 * FloatMatrix::bytes_for(layout.sparse, widths[0]) + 48 * layout.sparse +
                      2 * FloatMatrix::bytes_for(128, inputs + (rank > 0 ? 2 * layout.numbers : 0));
  if (candidate.is_solved()) bytes += 32 * inputs * inputs;
  if (candidate.solver == Solver::glm)
    bytes +=
        320 * inputs * data.outputs() + FloatMatrix::bytes_for(data.rows.size(), data.outputs());
  for (const std::size_t units : widths)
    bytes += 9 * FloatMatrix::bytes_for(std::exchange(inputs, units) + 1, units) +
             3 * FloatMatrix::bytes_for(128, units);
  return bytes;
}

class NetCandidate final : public Candidate {
 public:
  NetCandidate(const FitData& data, NetSettings chosen) : settings(std::move(chosen)), data_(data) {
    name = name_for(settings);
    encoding = settings.encoding;
    answering_cost = row_cost(data, settings, false) / 3;
    if (settings.solver != Solver::ridge)
      training_cost = row_cost(data, settings, false) * settings.epochs;
    bytes = net_bytes(data, settings);
    runs_its_course = settings.is_solved();
    if (settings.solver == Solver::glm) {
      patience = 2;
      clear_rise = 1.0005;
    }
    // One network of few rows owes much to its seed, and costs little.
    if (!settings.hidden.empty() && !encoding.sparse && data.rows.size() < 5000) copies = 2;
    keeps_folds =
        copies > 1 && encoding.rank > 0 && data.rows.size() < 1000 && !data.folds.in_time_order;
  }

  [[nodiscard]] std::unique_ptr<Learner> learner(std::size_t fold,
                                                 std::uint64_t seed) const override {
    if (!settings.is_solved()) return network_learner(data_, settings, fold, seed);
    return (settings.solver == Solver::ridge ? ridge_learner : glm_learner)(data_, settings, fold);
  }

  // It is a sum of one process's weights and the others' zeros, which is exact.
  [[nodiscard]] PredictorPointer gather(const PredictorPointer& own,
                                        Communicator& processes) const override {
    model::Parameters weights =
        own ? dynamic_cast<const model::Net&>(*own).parameters() : model::Parameters();
    std::vector<std::size_t> widths = settings.hidden;
    widths.push_back(data_.outputs());
    std::size_t inputs = encode::Layout(data_.model.encoder, encoding).features();
    for (std::size_t i = weights.layers.size(); i < widths.size(); ++i)
      weights.layers.emplace_back(std::exchange(inputs, widths[i]) + 1, widths[i]);
    processes.sum_matrices(weights.layers);
    // Such a sum turns -0 into 0, so a lone process does too.
    for (FloatMatrix& layer : weights.layers) {
      for (float& weight : layer.storage()) weight += 0.0F;
    }
    return settings.member(std::move(weights));
  }

  Work describe(std::size_t last, std::size_t best, CandidateReport& report) const override {
    report.hidden = settings.hidden;
    if (settings.is_solved() || !report.loss) return {};
    const auto folds = std::span(data_.folds.all).first(data_.folds.judged);
    for (const Fold& fold : folds) {
      report.steps += steps_done(settings, fold.training.size(), last);
      report.best_steps += steps_done(settings, fold.training.size(), best);
    }
    report.steps /= folds.size();
    report.best_steps /= folds.size();
    report.batch_size = settings.batch_size;
    report.learning_rate = settings.rate;
    report.weight_decay = settings.weight_decay;
    report.dropout = settings.dropout;
    report.group_lasso = settings.group_lasso;
    const auto visits = static_cast<double>(report.steps * settings.batch_size * folds.size());
    return {visits * row_cost(data_, settings, false), visits * row_cost(data_, settings, true)};
  }

  const NetSettings settings;

 private:
  const FitData& data_;
};

class LinearFamily final : public Family {
 public:
  void propose(const FitData& data, const FitOptions& options,
               Candidates& candidates) const override {
    const Effort effort = options.effort;
    candidates
        .emplace_back(
            std::make_unique<NetCandidate>(data, scaled(data, linear_recipe(data), effort)))
        ->runs_its_course = true;
    candidates.back()->family = ModelFamily::linear;
  }
};

class NetworkFamily final : public Family {
 public:
  void propose(const FitData& data, const FitOptions& options,
               Candidates& candidates) const override {
    const Effort effort = options.effort;
    std::vector<NetSettings> taken;
    for (const Recipe& recipe : network_recipes(data, !tree_recipes(data, options).empty())) {
      if (recipe.effort > effort ||
          (recipe.encoding.rank > 0 && !data.model.spec.directions.empty()))
        continue;
      const NetSettings settings = scaled(data, recipe, effort);
      // Few rows or columns bring several ranks down to one.
      const auto same = [&](const NetSettings& other) {
        return other.hidden == settings.hidden && other.encoding == settings.encoding &&
               settings.encoding.rank > 0;
      };
      if (std::ranges::none_of(taken, same))
        candidates.push_back(std::make_unique<NetCandidate>(data, taken.emplace_back(settings)));
    }
  }
};

}  // namespace

const Family& linear_family() {
  static const LinearFamily family;
  return family;
}

const Family& network_family() {
  static const NetworkFamily family;
  return family;
}

// Its answers become scores under the link exp, so none can be 0.
std::optional<Score> ridge_score(const FitData& data, ThreadPool& pool) {
  constexpr float least_answer = 1e-3F;
  const NetSettings settings = scaled(data, linear_recipe(data), data.effort);
  if (settings.encoding.rank > 0 ||
      solver_for(data, settings.encoding, objective::objective_for(Task::regress)) != Solver::ridge)
    return std::nullopt;
  std::vector<std::unique_ptr<Learner>> learners(data.folds.judged);
  std::optional<Score> best;
  for (std::size_t round = 0; round < rounds; round += 2) {
    FoldScores scores(learners.size());
    pool.run(learners.size(), [&](std::size_t fold) {
      if (round == 0) learners[fold] = ridge_learner(data, settings, fold);
      const RowList& held = data.folds.all[fold].held_out;
      scores[fold].resize(held.size() * data.outputs());
      learners[fold]
          ->advance(round, [] { return true; })
          ->add_scores(data.supply(fold), {0, held.size(), held.data()}, 1,
                       data.view(scores[fold]));
      for (float& score : scores[fold]) score = std::log(std::max(score, least_answer));
    });
    const Score own = cross_validated(data, std::move(scores));
    if (!best || own.loss() < best->loss()) best = own;
  }
  return best;
}

std::size_t steps_done(const NetSettings& settings, std::size_t rows, std::size_t round) {
  if (settings.is_solved()) return 0;
  const double steps = settings.epochs * static_cast<double>(rows) /
                       static_cast<double>(std::min(settings.batch_size, rows));
  return std::max(static_cast<std::size_t>(steps * share_done(round)), round + 1);
}

}  // namespace rankstream::fitting
