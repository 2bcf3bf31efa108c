#include "features/prepare.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/crc.h"
#include "core/text.h"
#include "features/audit.h"
#include "features/fit_inputs.h"
#include "features/scaling.h"
#include "features/sparse_block.h"
#include "features/split.h"

namespace rankstream::features {
namespace {

class Preparer {
 public:
  Preparer(const Dataset::Contents& data, const PrepareOptions& options, ThreadPool& pool,
           Communicator& processes, Warnings& warnings)
      : data_(data),
        options_(options),
        pool_(pool),
        processes_(processes),
        warnings_(warnings),
        targets_(target_columns(data, data.schema.targets)) {}

  EncodedRows run() && {
    RowList rows = usable_rows();
    if (options_.given != nullptr) {
      adopt(*options_.given, rows);
    } else {
      choose_task(rows);
    }
    const Split split = hold_out(std::move(rows));
    const Subset training{data_.table, split.training, data_.weights};
    const std::vector<Summary> summaries = summarize_own(split.training, data_.weights);
    mostly_zero_ = is_mostly_zero(training, processes_);
    if (options_.given == nullptr) {
      const auto scale = mostly_zero_ ? options_.scale.value_or(Scale::sparse) : options_.scale;
      plan_->inputs =
          fit_inputs(training, summaries, data_.kept, scale, plan_->schema, processes_, warnings_);
      if (!classifies()) fit_target_scale(split.training);
    }
    weigh_classes(split.training);

    EncodedRows prepared;
    for (const std::size_t row : split.training) prepared.training_weight += training.weight(row);
    Crc weights;
    weights.add(data_.weights);
    weights.add(class_weights_);
    prepared.weights_checksum = weights.value();
    prepared.training = label(split.training);
    CellAudit audit(*prepared.training.rows);
    audit.add(prepared.training.rows->table_rows(), summaries);
    if (!split.validation.empty()) {
      prepared.validation = label(split.validation);
      audit.add(prepared.validation->rows->table_rows(), summarize_own(split.validation, {}));
    }
    audit.warn(processes_, warnings_);
    prepared.target_columns = targets_;
    prepared.mostly_zero = mostly_zero_;
    prepared.preprocessing = std::move(plan_);
    return prepared;
  }

 private:
  [[nodiscard]] bool classifies() const { return plan_->targets.task == Task::classify; }

  [[nodiscard]] RowList own_among(const RowList& rows) const {
    const Range own = processes_.own(data_.table.rows());
    return {std::ranges::lower_bound(rows, own.first), std::ranges::lower_bound(rows, own.end())};
  }

  std::vector<Summary> summarize_own(const RowList& rows, std::span<const double> weights) {
    return summarize({data_.table, own_among(rows), weights}, pool_, processes_);
  }

  RowList usable_rows() {
    if (targets_.columns.empty()) {
      refuse("{}: has no targets. Give `target` or `labels`.", data_.table.source);
    }
    const Table& table = *targets_.table;
    if (data_.schema.inputs.empty()) {
      refuse(
          "{}: has no column besides the target. If it has several, name the separator with "
          "`separator`; if its labels are elsewhere, give `labels`.",
          data_.table.source);
    }
    RowList rows = rows_with_targets(targets_, every_row(table));
    if (rows.empty()) {
      refuse("{}, {}: no row has a target. Name the target with `target`.", table.source,
             table.column_name(targets_.columns[0]));
    }
    if (table.named && table.columns[targets_.columns[0]].name.empty() &&
        rows.size() * 2 < table.rows()) {
      refuse(
          "{}, {}: has no name and is mostly empty, so it looks like notes and not like the "
          "target. Name the target with `target`, or give this column to `ignore`.",
          table.source, table.column_name(targets_.columns[0]));
    }
    if (rows.size() < table.rows()) {
      std::size_t first = 0;
      while (first < rows.size() && rows[first] == first) ++first;
      warnings_.add("{}: skipped {} without a target, the first on {}.", table.source,
                    counted(table.rows() - rows.size(), "row"), table.row_name(first));
    }
    if (!data_.weights.empty()) {
      std::erase_if(rows, [&](std::size_t row) { return data_.weights[row] == 0; });
      if (rows.empty()) refuse("{}: every weight is 0. Give some rows more.", data_.table.source);
    }
    return rows;
  }

  void choose_task(const RowList& rows) {
    plan_->schema = data_.schema;
    if (data_.schema.target_kind == Kind::date) {
      refuse("{}, {}: holds dates, which cannot be predicted. Name the target with `target`.",
             targets_.table->source, targets_.table->column_name(targets_.columns.back()));
    }
    plan_->targets.task = options_.task ? *options_.task : infer_task(targets_, rows);
    if (classifies()) {
      plan_->targets.classes = find_classes(targets_, rows, warnings_);
    } else {
      require_numbers(targets_);
    }
  }

  // The model's weights fix its inputs, whatever the flags say.
  void match_inputs(const Schema& given) {
    const Table& table = data_.table;
    if (table.open_ended) return;
    std::vector<bool> unused(table.columns.size());
    for (const std::size_t column : data_.schema.inputs) unused[column] = true;
    for (const std::size_t column : match_columns(given, table).inputs) {
      if (column == absent && table.places.empty()) return;
      if (column == absent) continue;
      if (!unused[column]) {
        refuse(
            "{}, {}: is the target or is ignored here, but is an input of the model of `init`. "
            "Give `target` and `ignore` as for that model.",
            table.source, table.column_name(column));
      }
      unused[column] = false;
    }
    std::vector<std::string> names;
    for (std::size_t j = 0; j < unused.size(); ++j) {
      if (unused[j]) names.push_back(table.column_name(j));
    }
    if (!names.empty())
      warnings_.add("{}: the model of `init` has no input for {}.", table.source, some_of(names));
  }

  void adopt(const Preprocessing& given, const RowList& rows) {
    *plan_ = given;
    const Table& table = *targets_.table;
    if (targets_.columns.size() != given.schema.target_names.size()) {
      refuse("{}: has {}, but the model of `init` has {}. Name them with `target`.", table.source,
             counted(targets_.columns.size(), "target"), given.schema.target_names.size());
    }
    match_inputs(given.schema);
    if (!classifies()) {
      require_numbers(targets_);
      return;
    }
    const std::vector<std::uint32_t> labels = class_indices(targets_, rows, given.targets.classes);
    if (const auto unknown = std::ranges::find(labels, unknown_class); unknown != labels.end()) {
      refuse("{}: this label is not a class of the model of `init`. Drop such rows, or train anew.",
             table.place(rows[static_cast<std::size_t>(unknown - labels.begin())],
                         targets_.columns[0]));
    }
  }

  [[nodiscard]] Split hold_out(RowList rows) const {
    if (options_.validation == 0) return {.training = std::move(rows)};
    std::vector<double> strata;
    if (classifies()) {
      const auto labels = class_indices(targets_, rows, plan_->targets.classes);
      strata.assign(labels.begin(), labels.end());
    } else {
      for (const std::size_t row : rows)
        strata.push_back(targets_.table->at(row, targets_.columns[0]));
    }
    // However few the rows, one is held out if any can be spared.
    const double share = std::max(options_.validation, 1 / static_cast<double>(rows.size()));
    Split split = split_rows(rows, strata, classifies(), share, options_.seed);
    if (split.validation.empty()) {
      refuse(
          "{}: {} are too few to hold any out. Train without `validation` and "
          "`early_stopping=true`.",
          data_.table.source, counted(rows.size(), "row"));
    }
    return split;
  }

  // A copy of the targets alone spares a second pass over a wide table.
  void fit_target_scale(const RowList& rows) {
    const std::size_t width = targets_.columns.size();
    std::vector<double> values(targets_.table->rows() * width);
    for (const std::size_t row : rows) {
      for (std::size_t k = 0; k < width; ++k) {
        values[row * width + k] = targets_.table->at(row, targets_.columns[k]);
      }
    }
    const Table table =
        table::numeric_table("targets", {values.data(), targets_.table->rows(), width});
    std::vector<Summary> summaries =
        summarize({table, own_among(rows), data_.weights}, pool_, processes_);
    for (Summary& summary : summaries) summary.indicator = false;
    fit_scale(summaries, plan_->inputs.scale == Scale::none ? Scale::none : Scale::standard,
              plan_->targets.offset, plan_->targets.factor);
  }

  void weigh_classes(const RowList& rows) {
    if (!options_.balance_classes && options_.class_weights.empty()) return;
    if (!classifies()) refuse("`class_weights` needs classes, but the task is regression.");
    const std::vector<Label>& classes = plan_->targets.classes;
    class_weights_.assign(classes.size(), options_.balance_classes ? 0 : 1);
    if (options_.balance_classes) {
      const Subset subset{data_.table, rows, data_.weights};
      const auto labels = class_indices(targets_, rows, classes);
      for (std::size_t i = 0; i < rows.size(); ++i)
        class_weights_[labels[i]] += subset.weight(rows[i]);
      for (double& weight : class_weights_) weight = weight > 0 ? 1 / weight : 0;
    }
    for (const auto& [label, weight] : options_.class_weights) {
      const std::uint32_t index = find_class(classes, label);
      if (index == unknown_class) {
        std::vector<std::string> known(classes.size());
        std::ranges::transform(classes, known.begin(), [](auto& c) { return in_quotes(c.text); });
        refuse("`class_weights` names {}, which is no class. The classes are {}.", in_quotes(label),
               some_of(known));
      }
      class_weights_[index] *= weight;
    }
  }

  LabelledRows label(const RowList& all) {
    const auto first = std::ranges::lower_bound(all, processes_.own(data_.table.rows()).first);
    LabelledRows labelled{
        std::make_unique<TableSource>(data_.table, own_among(all), *plan_, mostly_zero_),
        {},
        static_cast<std::size_t>(first - all.begin()),
        all.size()};
    const RowList& rows = labelled.rows->table_rows();
    Targets& targets = labelled.targets = encode_targets(targets_, rows, plan_->targets);
    if (data_.weights.empty() && class_weights_.empty()) return labelled;

    const Subset subset{data_.table, rows, data_.weights};
    std::vector<double> weights(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      weights[i] =
          subset.weight(rows[i]) * (class_weights_.empty() ? 1 : class_weights_[targets.labels[i]]);
    }
    const double mean = processes_.total(std::accumulate(weights.begin(), weights.end(), 0.0)) /
                        static_cast<double>(all.size());
    if (mean <= 0 || !std::isfinite(mean)) {
      refuse(
          "The rows' weights have a mean of {}. Give `weights` and `class_weights` ordinary "
          "positive numbers.",
          mean);
    }
    for (const double weight : weights)
      targets.weights.push_back(static_cast<float>(weight / mean));
    return labelled;
  }

  const Dataset::Contents& data_;
  const PrepareOptions& options_;
  ThreadPool& pool_;
  Communicator& processes_;
  Warnings& warnings_;
  TargetColumns targets_;
  std::unique_ptr<Preprocessing> plan_ = std::make_unique<Preprocessing>();
  std::vector<double> class_weights_;
  bool mostly_zero_ = false;
};

}  // namespace

EncodedRows prepare(const Dataset::Contents& data, const PrepareOptions& options, ThreadPool& pool,
                    Communicator& processes, Warnings& warnings) {
  return Preparer(data, options, pool, processes, warnings).run();
}

}  // namespace rankstream::features
