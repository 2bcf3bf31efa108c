#include "model/ensemble.h"

#include <cmath>
#include <numeric>

#include "core/text.h"
#include "features/audit.h"
#include "features/scaling.h"
#include "kernels/activation.h"
#include "model/forward.h"

namespace rankstream {
namespace model {

void add_outputs(const Parameters& parameters, std::span<const Activation> activations,
                 double weight, const features::RowSource& source, features::Rows rows,
                 View scores) {
  Forward pass(source, parameters, activations);
  features::in_blocks(rows, pass.block_rows(), [&](features::Rows block) {
    blend(1, scores.row_range(block.first - rows.first, block.count), static_cast<float>(weight),
          pass.outputs(parameters, block));
  });
}

void store_scores(View scores, std::size_t first, const features::TargetEncoding& encoding,
                  Predictions& predictions) {
  kernels::activate(output_for(encoding.task), scores);
  store(scores, first, encoding, predictions);
  for (std::size_t i = 0; i < scores.rows && encoding.task == Task::classify; ++i) {
    const auto row =
        std::span(predictions.values).subspan((first + i) * scores.columns, scores.columns);
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& probability : row) probability /= sum;
  }
}

EnsembleQuery::EnsembleQuery(const Dataset::Contents& data, const Ensemble::Contents& ensemble,
                             bool need_targets, ThreadPool& pool, Warnings& warnings)
    : table_(data.table),
      ensemble_(ensemble),
      pool_(pool),
      coder_(data.table, ensemble.schema, ensemble.encoder),
      query_(data, alone_) {
  audit(warnings);
  features::warn_of_index_base(ensemble.schema, table_, warnings);
  query_.find_targets(ensemble.schema, ensemble.targets, need_targets, warnings);
}

// Gaps and new levels are expected where training had gaps or rare levels.
void EnsembleQuery::audit(Warnings& warnings) {
  const encodings::Encoder& encoder = ensemble_.encoder;
  const std::vector<std::size_t>& columns = coder_.columns();
  std::vector<features::Occurrences> gaps(encoder.numbers.size());
  std::vector<features::Occurrences> unseen(encoder.categories.size());
  query_.for_each_run(1, [&](const features::RowList& rows) {
    const std::vector<features::Summary> summaries =
        features::summarize({table_, rows}, pool_, alone_);
    for (const std::size_t column : columns) {
      if (column != features::absent)
        features::require_within({table_, rows}, column, summaries[column],
                                 features::largest_input);
    }
    for (std::size_t j = 0; j < gaps.size(); ++j) {
      const encodings::NumberCode& code = encoder.numbers[j];
      const std::size_t column = columns[code.input];
      const bool first = j == 0 || encoder.numbers[j - 1].input != code.input;
      if (code.gaps || !first || column == features::absent || !summaries[column].gaps) continue;
      std::ranges::for_each(rows, [&](std::size_t row) {
        if (std::isnan(table_.at(row, column))) gaps[j].add(row);
      });
    }
    for (std::size_t c = 0; c < unseen.size(); ++c) {
      const encodings::CategoryCode& code = encoder.categories[c];
      if (!code.keys.empty() || code.texts.pooled) continue;
      std::ranges::for_each(rows, [&](std::size_t row) {
        if (code.indicator(coder_.level_at(c, row)) == features::absent) unseen[c].add(row);
      });
    }
  });
  constexpr std::size_t most_reported = 10;
  std::size_t reported = 0;
  const auto report = [&](std::size_t input, const features::Occurrences& seen,
                          const char* meaning) {
    if (seen.count == 0 || ++reported > most_reported) return;
    const std::size_t column = columns[input];
    const double cell = table_.at(seen.first, column);
    warnings.add("{}: training had no {} in this column, so it counts as {} ({} like this).",
                 table_.place(seen.first, column),
                 std::isnan(cell)
                     ? "gap"
                     : in_quotes(table_.columns[column].levels[static_cast<std::size_t>(cell)]),
                 meaning, counted(seen.count, "row"));
  };
  for (std::size_t j = 0; j < gaps.size(); ++j)
    report(encoder.numbers[j].input, gaps[j], "a typical value");
  for (std::size_t c = 0; c < unseen.size(); ++c)
    report(encoder.categories[c].input, unseen[c], "none of the known levels");
  if (reported > most_reported)
    warnings.add("{}: {} more columns have such cells.", table_.source, reported - most_reported);
}

Predictions EnsembleQuery::evaluate(const features::RowList& rows) const {
  Predictions predictions = blank_predictions(rows.size(), ensemble_.targets);
  constexpr std::size_t at_once = 512;
  const std::size_t pieces = std::max(divide_up(rows.size(), at_once),
                                      std::min(pool_.parts(), divide_up(rows.size(), 64)));
  pool_.run(pieces, [&](std::size_t piece) {
    const Range own = share(rows.size(), pieces, piece);
    encodings::CodedRows coded;
    const encodings::RowSupply supply{&coder_, std::span(rows).subspan(own.first, own.count),
                                      &coded};
    coder_.code(supply.rows, {}, coded);
    FloatMatrix scores(own.count, predictions.columns);
    for (std::size_t i = 0; i < own.count; ++i)
      std::ranges::copy(ensemble_.bias, scores.view().row(i));
    for (const Member& member : ensemble_.members) {
      const encodings::EncodedSource source(supply, member.encoding);
      add_outputs(member.parameters, member.activations, member.weight, source, source.all(),
                  scores);
    }
    store_scores(scores, own.first, ensemble_.targets, predictions);
  });
  require_finite(predictions, table_, rows);
  return predictions;
}

std::optional<Score> EnsembleQuery::answer(Warnings& warnings, const Listener& listener) {
  return query_.answer(ensemble_.targets, ensemble_.targets.outputs(),
                       std::bind_front(&EnsembleQuery::evaluate, this), warnings, listener);
}

}  // namespace model

Ensemble::Ensemble(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

std::size_t Ensemble::size() const { return contents_->members.size(); }

Task Ensemble::task() const { return contents_->targets.task; }

std::vector<std::string> Ensemble::classes() const {
  return features::output_names({}, contents_->targets);
}

const std::vector<std::string>& Ensemble::target_names() const {
  return contents_->schema.target_names;
}

Dataset read_dataset(const std::filesystem::path& path, const Ensemble& ensemble,
                     const ReadOptions& options) {
  Communicator alone;
  const Ensemble::Contents& contents = ensemble.contents();
  return features::read_like(path, encodings::schema_with_sizes(contents.schema, contents.encoder),
                             options, true, alone);
}

Predictions predict(const Ensemble& ensemble, const Dataset& data, std::size_t threads) {
  ThreadPool pool(threads);
  Warnings warnings;
  model::EnsembleQuery query(data.contents(), ensemble.contents(), false, pool, warnings);
  return model::collect(data.rows(), ensemble.contents().targets.outputs(),
                        std::bind_front(&model::EnsembleQuery::answer, &query), warnings);
}

}  // namespace rankstream
