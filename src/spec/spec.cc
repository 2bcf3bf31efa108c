#include "spec/spec.h"

#include <algorithm>
#include <numeric>

namespace rankstream::spec {

std::vector<std::string> Target::output_names() const {
  std::vector<std::string> labels(classes.size());
  std::ranges::transform(classes, labels.begin(), &Label::text);
  return labels.empty() ? names : labels;
}

Activation Target::link() const {
  if (task == Task::regress) return objective::form_of(loss).link;
  return task == Task::classify ? Activation::softmax : Activation::sigmoid;
}

std::size_t DataSpec::input_of(std::size_t field) const {
  const auto found = std::ranges::lower_bound(inputs, field);
  return found != inputs.end() && *found == field ? static_cast<std::size_t>(found - inputs.begin())
                                                  : absent;
}

int DataSpec::direction(std::size_t field) const {
  const auto found = directions.find(field);
  return found != directions.end() ? found->second : 0;
}

std::string DataSpec::field_name(std::size_t field) const {
  return fields[field].name.empty() ? fmt::format("column {}", place_of(field) + 1)
                                    : fields[field].name;
}

std::vector<table::Fence> DataSpec::fences_on(const std::vector<std::size_t>& columns) const {
  std::vector<table::Fence> placed;
  for (const auto& [i, low, high] : fences) {
    if (columns[i] != absent) placed.push_back({columns[i], low, high});
  }
  return placed;
}

DataSpec numeric_spec(std::size_t inputs, std::size_t outputs, Task task) {
  DataSpec spec{.fields = std::vector<Field>(inputs),
                .inputs = std::vector<std::size_t>(inputs),
                .target = {task}};
  std::iota(spec.inputs.begin(), spec.inputs.end(), 0);
  const bool classes = task == Task::classify;
  spec.target.names.resize(classes ? 1 : outputs);
  spec.target.offset.assign(classes ? 0 : outputs, 0);
  spec.target.factor.assign(classes ? 0 : outputs, 1);
  for (std::size_t k = 0; k < outputs && classes; ++k)
    spec.target.classes.push_back({std::to_string(k), static_cast<double>(k)});
  return spec;
}

}  // namespace rankstream::spec
