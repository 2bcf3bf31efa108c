#include "model/ensemble.h"

#include "encodings/surprises.h"
#include "features/range_audit.h"
#include "features/read_dataset.h"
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
}

EnsembleQuery::EnsembleQuery(const Dataset::Contents& data, const Ensemble::Contents& ensemble,
                             bool need_targets, ThreadPool& pool, Warnings& warnings)
    : table_(data.table),
      ensemble_(ensemble),
      pool_(pool),
      coder_(data.table, ensemble.schema, ensemble.encoder),
      query_(data, alone_) {
  encodings::Surprises surprises(table_, coder_);
  features::RangeAudit ranges(ensemble.schema, table_, coder_.columns());
  query_.for_each_run(1, [&](const features::RowList& rows) {
    const std::vector<features::Summary> summaries =
        features::summarize({table_, rows}, pool, alone_);
    surprises.add(rows, summaries);
    ranges.add(rows, summaries);
  });
  if (!coder_.doubt().text.empty()) warnings.add("{}", coder_.doubt());
  surprises.warn(warnings);
  ranges.warn(false, alone_, warnings);
  query_.find_targets(ensemble.schema, ensemble.targets, need_targets, warnings);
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
  return features::read_like(
      path, encodings::schema_with_sizes(contents.schema, contents.encoder, contents.targets),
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
