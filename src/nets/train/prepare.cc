#include "nets/train/prepare.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/crc.h"
#include "encode/audit.h"
#include "encode/fit_encoder.h"
#include "infer/inputs.h"
#include "infer/scale.h"
#include "infer/targets.h"
#include "nets/train/split.h"
#include "spec/weights.h"

namespace rankstream::training {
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
        targets_(data.target_columns()) {}

  EncodedRows run() && {
    constexpr std::size_t row_bytes = 24;
    RowList rows = infer::usable_rows(data_, row_bytes, warnings_);
    if (options_.given != nullptr) {
      adopt(*options_.given, rows);
    } else {
      model_->spec = data_.spec;
      model_->spec.guarded = data_.spec.guarded && options_.guarded;
      model_->spec.target = infer::infer_target(
          data_, rows,
          {options_.task, options_.balance_classes || !options_.class_weights.empty(),
           options_.outputs},
          warnings_);
    }
    const Split split = hold_out(std::move(rows));
    const spec::Subset training{data_.table, split.training, data_.weights};
    const spec::Profile profile =
        options_.given == nullptr
            ? learn(training)
            : spec::Profile{.summaries = summarize_own(split.training),
                            .mostly_zero = infer::is_mostly_zero(training, processes_)};
    class_weights_ = spec::weigh_classes(data_, split.training, model_->spec.target,
                                         options_.balance_classes, options_.class_weights);

    EncodedRows prepared{.coder = std::make_unique<encode::TableCoder>(
                             data_.table, model_->spec, model_->encoder, profile.mostly_zero),
                         .target_columns = targets_,
                         .mostly_zero = profile.mostly_zero};
    for (const std::size_t row : split.training) prepared.training_weight += training.weight(row);
    Crc weights;
    weights.add(data_.weights);
    weights.add(class_weights_);
    prepared.weights_checksum = weights.value();
    prepared.training = label(split.training, *prepared.coder);
    encode::Audit audit(*prepared.coder, options_.given == nullptr);
    audit.add(prepared.training.table_rows, profile.as_read());
    if (!split.validation.empty()) {
      prepared.validation = label(split.validation, *prepared.coder);
      audit.add(prepared.validation->table_rows, summarize_own(split.validation));
    }
    audit.warn(processes_, warnings_);
    prepared.model = std::move(model_);
    return prepared;
  }

 private:
  [[nodiscard]] bool classifies() const { return !model_->spec.target.classes.empty(); }

  std::vector<spec::Summary> summarize_own(const RowList& rows) {
    return spec::summarize({data_.table, processes_.own_among(rows, data_.table.rows())}, pool_,
                           processes_);
  }

  spec::Profile learn(const spec::Subset& training) {
    spec::DataSpec& spec = model_->spec;
    spec::Profile profile =
        infer::infer_inputs(data_, training, {options_.scale}, spec, pool_, processes_, warnings_);
    model_->encoder = encode::fit_plain(training, spec, profile, warnings_);
    const encode::PlainLayout layout(model_->encoder);
    for (const std::size_t feature : layout.firsts) spec.means.push_back(layout.fill[feature]);
    if (model_->objective().is_quadratic())
      infer::fit_target_scale(data_, training.rows, profile.scale, pool_, spec.target, warnings_);
    return profile;
  }

  // The model's weights fix its inputs, whatever the flags say.
  void match_inputs(const spec::DataSpec& given) {
    const table::Table& table = data_.table;
    if (table.open_ended) return;
    std::vector<bool> unused(table.columns.size());
    for (const std::size_t column : data_.spec.inputs) unused[column] = true;
    for (const std::size_t column : spec::match_columns(given, table).inputs) {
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

  void adopt(const model::Model& given, const RowList& rows) {
    model_->spec = given.spec;
    model_->encoder = given.encoder;
    const spec::Target& target = given.spec.target;
    if (targets_.columns.size() != target.names.size()) {
      refuse("{}: has {}, but the model of `init` has {}. Name them with `target`.",
             targets_.table->source, counted(targets_.columns.size(), "target"),
             target.names.size());
    }
    match_inputs(given.spec);
    if (given.objective().is_quadratic()) spec::require_numbers(targets_);
    const spec::TargetReader reader(targets_, target);
    for (const std::size_t row : classifies() ? rows : RowList()) {
      if (reader.label(row) == spec::unknown_class)
        refuse(
            "{}: this label is not a class of the model of `init`. Drop such rows, or train anew.",
            targets_.table->place(row, targets_.columns[0]));
    }
  }

  [[nodiscard]] Split hold_out(RowList rows) const {
    if (options_.validation == 0) return {.training = std::move(rows)};
    std::vector<double> strata;
    strata.reserve(rows.size());
    const spec::TargetReader reader(targets_, model_->spec.target);
    for (const std::size_t row : rows)
      strata.push_back(classifies() ? reader.label(row)
                                    : std::fmin(reader.value(row, 0), spec::largest_input));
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

  LabelledRows label(const RowList& all, const encode::TableCoder& coder) {
    const auto first = std::ranges::lower_bound(all, processes_.own(data_.table.rows()).first);
    LabelledRows labelled{.table_rows = processes_.own_among(all, data_.table.rows()),
                          .first = static_cast<std::size_t>(first - all.begin()),
                          .total = all.size()};
    labelled.rows = std::make_unique<encode::PlainSource>(coder, labelled.table_rows);
    labelled.targets = spec::weighted_targets(targets_, labelled.table_rows, model_->spec.target,
                                              class_weights_, processes_);
    return labelled;
  }

  const Dataset::Contents& data_;
  const PrepareOptions& options_;
  ThreadPool& pool_;
  Communicator& processes_;
  Warnings& warnings_;
  spec::TargetColumns targets_;
  std::shared_ptr<model::Model> model_ = std::make_shared<model::Model>();
  std::vector<double> class_weights_;
};

}  // namespace

EncodedRows prepare(const Dataset::Contents& data, const PrepareOptions& options, ThreadPool& pool,
                    Communicator& processes, Warnings& warnings) {
  return Preparer(data, options, pool, processes, warnings).run();
}

}  // namespace rankstream::training
