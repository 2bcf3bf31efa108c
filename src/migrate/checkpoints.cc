#include <algorithm>
#include <cmath>
#include <utility>

#include "infer/inputs.h"
#include "io/envelope.h"
#include "io/number.h"
#include "io/unicode.h"
#include "migrate/migrate.h"
#include "spec/columns.h"

namespace rankstream::migrate {
namespace {

using table::Kind;

bool are_numbers(const table::Column& column) {
  return !column.type.has_value() &&
         std::ranges::all_of(column.levels, [](const std::string& level) {
           return io::parse_number(trim(level), '.') || io::parse_number(trim(level), ',');
         });
}

// Returns whether the release read the column otherwise. It knew no units, bounds or dates such as
// 20210131, and took 3.1 and 3.10 or long codes for numbers.
bool restore_kind(const table::Column& column, bool declared, Kind& kind,
                  table::SharedReading& reading) {
  const Kind today = kind;
  if (!reading->unit.empty() || column.bounds) kind = Kind::text;
  if (reading->compact || (today == Kind::text && !declared &&
                           (column.type == table::CellType::number || are_numbers(column))))
    kind = Kind::number;
  const bool zoned = !reading->zone.offsets.empty();
  if (kind == today && !zoned) return false;
  table::Reading old{
      .decimal = reading->decimal, .date_order = reading->date_order, .binding = false};
  if (zoned) old.zone.offsets = {{0, 0}};
  reading = old;
  return true;
}

// The first release took vectors and truth values in a file for texts, and every text of a frame.
bool restore_texts(const table::Table& table, spec::DataSpec& spec) {
  const spec::DataSpec today = spec;
  spec.fields = {};
  spec.inputs = spec.targets = {};
  bool changed = false;
  for (std::size_t j = 0; j < today.fields.size(); ++j) {
    if (j > 0 && table.origin_of(j) == table.origin_of(j - 1)) continue;
    if (std::ranges::binary_search(today.inputs, j)) spec.inputs.push_back(spec.fields.size());
    if (std::ranges::count(today.targets, j) > 0) spec.targets.push_back(spec.fields.size());
    spec::Field& field = spec.fields.emplace_back(today.fields[j]);
    const table::Column& column = table.columns[j];
    if (!table.is_entry(j) && !column.truths &&
        (column.type != table::CellType::text || field.kind == Kind::text))
      continue;
    field = {std::string(table.is_entry(j) ? spec::vector_name(field.name) : field.name),
             Kind::text};
    changed = true;
  }
  return changed;
}

}  // namespace

std::optional<EarlierRun> EarlierRun::of(const io::Json& checkpoint, const std::string& source) {
  if (checkpoint.at("format") == io::current_format) return std::nullopt;
  return EarlierRun(checkpoint.at("settings"), source);
}

void EarlierRun::complete(TrainOptions& options) const {
  io::reading_metadata(source_, [&] {
    if (!options.task) options.task = io::word_from<Task>(settings_.at("task"), source_);
    if (!is_first()) return;
    const auto keep = [&]<class T>(const char* key, std::optional<T>& option) {
      if (!option && settings_.at(key).is_number()) option = settings_[key].get<T>();
    };
    keep("epochs", options.epochs);
    keep("learning_rate", options.learning_rate);
    keep("l2", options.l2);
    if (options.optimizer != Optimizer::gd) keep("batch_size", options.batch_size);
    if (!options.dense) keep("tolerance", options.tolerance);
    if (!options.scale) options.scale = io::word_from<Scale>(settings_.at("scale"), source_);
    if (!options.precision) options.precision = StepPrecision::float32;
  });
}

Dataset EarlierRun::restore(const Dataset& data, Communicator& processes) {
  const Dataset::Contents& today = data.contents();
  spec::DataSpec spec = today.spec;
  spec.encoding = "WINDOWS-1252";
  bool changed = !today.table.encoding.empty() && today.table.encoding != spec.encoding;
  for (const std::size_t j : spec.inputs)
    changed = restore_kind(today.table.columns[j], std::ranges::count(today.categorical, j) > 0,
                           spec.fields[j].kind, spec.fields[j].reading) ||
              changed;
  const spec::TargetColumns targets = today.target_columns();
  if (!targets.columns.empty()) {
    const table::Column& target = targets.column(0);
    const bool long_labels =
        std::ranges::any_of(target.values, [](double x) { return std::abs(x) >= 0x1p53; });
    changed = restore_kind(target, long_labels, spec.target.kind, spec.target.reading) || changed;
    same_cells_ = target.type != table::CellType::truth;
  }
  if (is_first()) changed = restore_texts(today.table, spec) || changed;

  const Dataset typed = changed && today.reread ? today.reread(spec, processes) : data;
  Dataset::Contents then = (is_first() ? spec::with_every_column(typed) : typed).contents();
  const table::Table& table = then.table;
  // The first release held a frame's cells as doubles. Unused columns had types of their own.
  same_cells_ =
      same_cells_ && (!is_first() || then.from_file) &&
      (!changed || then.spec.inputs.size() + then.spec.targets.size() >= table.columns.size()) &&
      std::ranges::none_of(then.spec.fields, [](const spec::Field& field) {
        return field.reading->compact || !field.reading->unit.empty();
      });
  then.spec.keeps_case = then.spec.spares_common = false;
  then.spec.guarded = !is_first();
  // It looked for numeric identifiers only in text files, and did not know R's name for them.
  for (std::size_t j = 0; j < table.columns.size() && is_first() && !table.sparse; ++j) {
    const std::string name = io::fold(table.columns[j].name);
    if (table.columns[j].kind != Kind::text &&
        (table.lines.empty() ||
         ((name == "row.names" || name == "rownames") && !infer::counts_rows(table, j))))
      then.kept.push_back(j);
  }
  return Dataset(std::make_shared<const Dataset::Contents>(std::move(then)));
}

}  // namespace rankstream::migrate
