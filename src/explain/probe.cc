#include "explain/probe.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/query.h"

namespace rankstream::explaining {

Probe::Probe(const model::Model& model)
    : model_(model),
      capacity_(std::clamp<std::size_t>(500'000 / model.spec.inputs.size(), 16, 1024)),
      cells_(capacity_ * model.spec.inputs.size()),
      table_(table::numeric_table("the typical rows",
                                  {cells_.data(), capacity_, model.spec.inputs.size()})),
      background_(model.background.or_typical(model.spec, model.encoder)) {
  for (std::size_t j = 0; j < background_.columns; ++j) {
    table_.columns[j].kind = model.spec.input(j).kind;
    const encode::CategoryCode* code = model::levels_of(model.spec, model.encoder, j);
    for (std::size_t i = 0; i < background_.rows && code != nullptr; ++i) {
      if (std::isnan(background_(i, j))) continue;
      const auto level = static_cast<std::size_t>(background_(i, j));
      // No cell is read as a lone control character, so it stands for any other level.
      background_(i, j) = add_text(j, level < code->levels.size() ? code->levels[level] : "\x01");
    }
  }
}

double Probe::add_text(std::size_t input, std::string text) {
  std::vector<std::string>& levels = table_.columns[input].levels;
  levels.push_back(std::move(text));
  return static_cast<double>(levels.size() - 1);
}

bool Probe::is_same(std::size_t input, double a, double b) const {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b);
  const std::vector<std::string>& levels = table_.columns[input].levels;
  return levels.empty()
             ? a == b
             : levels[static_cast<std::size_t>(a)] == levels[static_cast<std::size_t>(b)];
}

void Probe::ask(std::span<const double> cells) {
  std::ranges::copy(cells, &cells_[waiting_ * cells.size()]);
  if (model_.spec.exposure != absent)
    queued_exposures_.push_back(cells[model_.spec.input_of(model_.spec.exposure)]);
  if (++waiting_ == capacity_) flush();
}

void Probe::flush() {
  if (!coder_) {
    spec::Match match{std::vector<std::size_t>(background_.columns)};
    std::iota(match.inputs.begin(), match.inputs.end(), 0);
    coder_.emplace(table_, model_.spec, model_.encoder, match);
  }
  Interrupt::poll();
  FloatMatrix scores(waiting_, model_.outputs());
  model::find_scores(model_, *coder_, rows_in({0, std::exchange(waiting_, 0)}), coded_, scores);
  const std::vector<float> flat = scores.flat();
  scores_.insert(scores_.end(), flat.begin(), flat.end());
}

FloatMatrix Probe::take_scores() {
  if (waiting_ > 0) flush();
  const std::size_t outputs = model_.outputs();
  FloatMatrix all(ConstView{scores_.data(), scores_.size() / outputs, outputs, outputs});
  scores_.clear();
  exposures_ = std::exchange(queued_exposures_, {});
  return all;
}

Predictions Probe::answers_with(std::size_t input, double cell) {
  Matrix rows = background_;
  for (std::size_t i = 0; i < rows.rows; ++i) {
    if (input != absent) rows(i, input) = cell;
    ask(std::span(rows.values).subspan(i * rows.columns, rows.columns));
  }
  FloatMatrix scores = take_scores();
  return model::to_predictions(scores, model_, {});
}

}  // namespace rankstream::explaining
