#include "features/preprocessing.h"
#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/csv_cell.h"

#include <cmath>
#include <numeric>

namespace rankstream::features {

namespace {

// One format may have held a fraction as a float, and another as a double.
double as_key(double number) {
  return number == std::floor(number) ? number : static_cast<float>(number);
}

}  // namespace

Preprocessing no_preprocessing(std::size_t features, std::size_t outputs, Task task) {
  Preprocessing plain;
  plain.schema.fields.resize(features);
  plain.schema.inputs.resize(features);
  std::iota(plain.schema.inputs.begin(), plain.schema.inputs.end(), 0);
  plain.schema.target_names.resize(task == Task::classify ? 1 : outputs);
  plain.inputs.fill.assign(features, 0);
  plain.inputs.offset.assign(features, 0);
  plain.inputs.factor.assign(features, 1);
  plain.targets.task = task;
  for (std::size_t k = 0; k < outputs; ++k) {
    if (task == Task::classify) {
      plain.targets.classes.push_back({std::to_string(k), static_cast<double>(k)});
    } else {
      plain.targets.offset.push_back(0);
      plain.targets.factor.push_back(1);
    }
  }
  return plain;
}

std::vector<std::string> feature_names(const Preprocessing& preprocessing) {
  const Schema& schema = preprocessing.schema;
  std::vector<std::string> names;
  auto categories = preprocessing.inputs.categories.begin();
  for (const std::size_t field : schema.inputs) {
    const std::string name = schema.field_name(field);
    if (schema.fields[field].kind != Kind::text) {
      names.push_back(name);
      continue;
    }
    const std::string prefix = name + "=";
    for (const std::string& level : categories->levels)
      names.push_back(prefix + (level.empty() ? "(missing)" : level));
    if (categories->pooled) names.push_back(prefix + "(any other)");
    ++categories;
  }
  for (const std::size_t input : preprocessing.inputs.flagged)
    names.push_back(schema.field_name(schema.inputs[input]) + "=(missing)");
  return names;
}

std::vector<std::size_t> Preprocessing::first_features() const {
  std::vector<std::size_t> firsts;
  auto categories = inputs.categories.begin();
  for (std::size_t next = 0; const std::size_t field : schema.inputs) {
    firsts.push_back(next);
    next += schema.fields[field].kind == Kind::text ? (categories++)->width() : 1;
  }
  return firsts;
}

void Preprocessing::find_means() {
  schema.means.clear();
  for (const std::size_t feature : first_features()) schema.means.push_back(inputs.fill[feature]);
}

std::optional<double> number_of(std::string_view text) {
  if (const std::optional<bool> truth = table::parse_truth(trim(text))) return *truth ? 1 : 0;
  const std::optional<double> number = io::parse_plain_number(trim(text));
  return number && std::abs(*number) < 0x1p53 ? number : std::nullopt;
}

void mark_literal(const Categories& categories, const Dialect& spelling, Field& field) {
  const auto has = [&](const char* level) {
    return std::ranges::count(categories.levels, level) > 0;
  };
  field.null_is_none = has("None") && !has("");
  field.literal = std::ranges::any_of(categories.levels, [&](const std::string& level) {
    return !level.empty() && table::is_missing(level, spelling);
  });
}

void mark_literal(const TargetEncoding& targets, Schema& schema) {
  schema.literal_target = std::ranges::any_of(targets.classes, [&](const Label& label) {
    return table::is_missing(label.text, schema.spelling);
  });
}

LevelFinder::LevelFinder(const Categories& categories) {
  for (std::size_t k = 0; k < categories.levels.size(); ++k) {
    known_.emplace(io::fold(categories.levels[k]), k);
    if (const auto number = number_of(categories.levels[k])) {
      const auto [place, added] = numbers_.emplace(as_key(*number), k);
      if (!added) place->second = absent;
    }
  }
}

// pandas reads the code 007 as 7, and writes it as 7.0 once its column has a gap.
std::size_t LevelFinder::find(std::string_view text) const {
  if (const auto found = known_.find(io::fold(text)); found != known_.end()) return found->second;
  const std::optional<double> number = number_of(text);
  const auto found = number ? numbers_.find(as_key(*number)) : numbers_.end();
  return found != numbers_.end() ? found->second : absent;
}

Schema schema_with_sizes(const Preprocessing& preprocessing) {
  Schema schema = preprocessing.schema;
  const InputEncoding& inputs = preprocessing.inputs;
  auto categories = inputs.categories.begin();
  std::size_t feature = 0;
  for (const std::size_t input : schema.inputs) {
    Field& field = schema.fields[input];
    if (field.kind == Kind::text) {
      field.knows = [finder = LevelFinder(*categories)](std::string_view text) {
        return finder.find(text) != absent;
      };
      mark_literal(*categories, schema.spelling, field);
      feature += (categories++)->width();
      continue;
    }
    const double spread = inputs.scale == Scale::none || inputs.scale == Scale::sparse
                              ? 0
                              : 1 / inputs.factor[feature];
    field.typical = std::abs(inputs.fill[feature++]) + spread;
  }
  mark_literal(preprocessing.targets, schema);
  return schema;
}

std::vector<std::string> output_names(const Schema& schema, const TargetEncoding& targets) {
  std::vector<std::string> names(targets.classes.size());
  std::ranges::transform(targets.classes, names.begin(), &Label::text);
  return names.empty() ? schema.target_names : names;
}

RowList rows_in(Range range) {
  RowList rows(range.count);
  std::iota(rows.begin(), rows.end(), range.first);
  return rows;
}

}  // namespace rankstream::features
