#include "features/prepare.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "core/text.h"
#include "features/audit.h"
#include "features/fences.h"
#include "features/fit_inputs.h"
#include "features/match.h"
#include "features/range_audit.h"
#include "features/scaling.h"
#include "features/sparse_block.h"
#include "features/split.h"
#include "features/task.h"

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
    RowList rows = usable_rows(data_, warnings_);
    if (options_.given != nullptr) {
      adopt(*options_.given, rows);
    } else {
      plan_->schema = data_.schema;
      plan_->targets =
          choose_task(data_, rows,
                      {options_.task, options_.balance_classes || !options_.class_weights.empty(),
                       options_.outputs},
                      warnings_);
      if (!options_.task && plan_->targets.task == Task::regress && are_labels(targets_, rows)) {
        warnings_.add(
            "{}: the targets are all 0 or 1, and are fitted as numbers. For labels with "
            "probabilities, give `task=classify`.",
            targets_.table->source);
      }
    }
    const Split split = hold_out(std::move(rows));
    const Subset training{data_.table, split.training, data_.weights};
    const std::vector<Summary> summaries = summarize_own(split.training, data_.weights);
    mostly_zero_ = is_mostly_zero(training, processes_);
    if (options_.given == nullptr) learn(training, summaries);
    class_weights_ = weigh_classes(data_, split.training, plan_->targets, options_.balance_classes,
                                   options_.class_weights);

    EncodedRows prepared;
    for (const std::size_t row : split.training) prepared.training_weight += training.weight(row);
    Crc weights;
    weights.add(data_.weights);
    weights.add(class_weights_);
    prepared.weights_checksum = weights.value();
    prepared.training = label(split.training);
    CellAudit audit(*prepared.training.rows);
    RangeAudit ranges(plan_->schema, data_.table, prepared.training.rows->columns());
    audit.add(prepared.training.rows->table_rows(), summaries);
    ranges.add(prepared.training.rows->table_rows(), summaries);
    if (!split.validation.empty()) {
      prepared.validation = label(split.validation);
      const std::vector<Summary> held_out = summarize_own(split.validation, {});
      audit.add(prepared.validation->rows->table_rows(), held_out);
      ranges.add(prepared.validation->rows->table_rows(), held_out);
    }
    ranges.warn(options_.given == nullptr, processes_, warnings_);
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

  void learn(const Subset& training, std::vector<Summary> summaries) {
    Schema& schema = plan_->schema;
    const auto scale = mostly_zero_ ? options_.scale.value_or(Scale::sparse) : options_.scale;
    const bool guarded =
        !options_.plain && !mostly_zero_ && scale != Scale::none && scale != Scale::sparse;
    const auto fences =
        guarded ? find_fences(training, fenceable(schema, data_.kept), summaries, processes_)
                : std::vector<table::Fence>();
    if (!fences.empty())
      summaries = summarize({data_.table, own_among(training.rows), data_.weights, fences}, pool_,
                            processes_);
    plan_->inputs =
        fit_inputs({data_.table, training.rows, data_.weights, fences}, summaries,
                   {data_.kept, scale, guarded, options_.plain}, schema, processes_, warnings_);
    if (!mostly_zero_)
      describe_inputs(fences, summaries, plan_->inputs.scale == Scale::shared, schema);
    plan_->find_means();
    if (plan_->targets.task == Task::regress)
      fit_target_scale(data_, training.rows, plan_->inputs.scale, pool_, plan_->targets, warnings_);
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
    if (given.targets.task == Task::regress) require_numbers(targets_);
    if (!classifies()) return;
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
        strata.push_back(std::fmin(targets_.table->at(row, targets_.columns[0]), largest_input));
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

  LabelledRows label(const RowList& all) {
    const auto first = std::ranges::lower_bound(all, processes_.own(data_.table.rows()).first);
    LabelledRows labelled{
        std::make_unique<TableSource>(data_.table, own_among(all), *plan_, mostly_zero_),
        {},
        static_cast<std::size_t>(first - all.begin()),
        all.size()};
    const RowList& rows = labelled.rows->table_rows();
    Targets& targets = labelled.targets = encode_targets(targets_, rows, plan_->targets);
    targets.weights = row_weights(data_, rows, targets.labels, class_weights_, processes_);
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
