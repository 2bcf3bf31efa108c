#include "features/preprocessing.h"
#include "io/unicode.h"

#include <cmath>
#include <numeric>

namespace rankstream::features {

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
    for (const std::string& level : categories->levels) names.push_back(prefix + level);
    if (categories->pooled) names.push_back(prefix + "(any other)");
    ++categories;
  }
  return names;
}

LevelFinder::LevelFinder(const Categories& categories) {
  for (std::size_t k = 0; k < categories.levels.size(); ++k)
    known_.emplace(io::fold(categories.levels[k]), k);
}

std::size_t LevelFinder::find(std::string_view text) const {
  auto found = known_.find(io::fold(text));
  // pandas writes the code 101 as 101.0 once its column has a gap.
  if (found == known_.end() && text.ends_with(".0"))
    found = known_.find(std::string(text.substr(0, text.size() - 2)));
  if (found == known_.end()) found = known_.find(std::string(text) + ".0");
  return found != known_.end() ? found->second : absent;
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
      feature += (categories++)->width();
      continue;
    }
    const double spread = inputs.scale == Scale::none || inputs.scale == Scale::sparse
                              ? 0
                              : 1 / inputs.factor[feature];
    field.typical = std::abs(inputs.fill[feature++]) + spread;
  }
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
