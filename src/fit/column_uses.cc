#include "fit/column_uses.h"

#include <algorithm>

#include "core/text.h"

namespace rankstream::fitting {
namespace {

using Phrases = std::vector<std::string>;

void describe_number(const FitData& data, std::size_t input, Phrases& phrases) {
  const spec::DataSpec& spec = data.model.spec;
  const encode::Encoder& encoder = data.model.encoder;
  const auto code = std::ranges::find(encoder.numbers, input, &encode::NumberCode::input);
  const bool date = spec.input(input).kind == table::Kind::date;
  if (code == encoder.numbers.end()) {
    phrases.emplace_back("a number that is mostly 0");
    return;
  }
  const std::string& unit = spec.input(input).reading->unit;
  phrases.push_back(date ? "a date" : "a number" + (unit.empty() ? "" : " in " + unit));
  if (code->direction != 0) phrases.emplace_back(code->direction > 0 ? "increasing" : "decreasing");
  const auto is_part = [&](const auto& each) {
    return each.input == input && each.part != encode::Part::value;
  };
  if (std::ranges::any_of(encoder.numbers, is_part) ||
      std::ranges::any_of(encoder.categories, is_part)) {
    phrases.emplace_back("with its place in the calendar");
  } else if (std::ranges::count(encoder.categories, input, &encode::CategoryCode::input) > 0) {
    phrases.emplace_back("also taken as a code");
  }
  const auto fence = std::ranges::find(spec.fences, input, &table::Fence::column);
  if (fence != spec.fences.end())
    phrases.push_back(date ? "wild dates count as gaps"
                           : fmt::format("values outside {:.4g} to {:.4g} count as gaps",
                                         fence->low, fence->high));
  if (code->gaps) phrases.emplace_back("its gaps are learned from");
}

void describe_text(const FitData& data, std::size_t input, Phrases& phrases) {
  const encode::Encoder& encoder = data.model.encoder;
  if (std::ranges::count(encoder.words, input, &encode::WordCode::input) > 0)
    phrases.emplace_back("free text, by its words");
  const encode::CategoryCode* code = model::levels_of(data.model.spec, encoder, input);
  if (code == nullptr) return;
  phrases.push_back("a category of " + counted(code->listed(), "level"));
  if (code->pooled) phrases.emplace_back("rare levels are pooled");
  if (code->gaps) phrases.emplace_back("its gaps are learned from");
}

Phrases describe_field(const FitData& data, std::size_t field) {
  const spec::DataSpec& spec = data.model.spec;
  if (std::ranges::count(spec.targets, field) > 0) return {"the target"};
  if (field == spec.weights) return {"the rows' weights"};
  if (field == spec.exposure) return {"the exposure, to which answers are proportional"};
  Phrases phrases;
  const std::size_t input = spec.input_of(field);
  if (input != absent) {
    (spec.fields[field].kind == table::Kind::text ? describe_text : describe_number)(data, input,
                                                                                     phrases);
  } else if (data.dataset.spec.input_of(field) == absent) {
    phrases.emplace_back("ignored, as asked");
  } else if (field != data.group_column) {
    phrases.emplace_back("left out, as an identifier or an empty column");
  }
  if (field == data.group_column) phrases.emplace_back("rows that share its value share a fold");
  if (field == data.time_column) phrases.emplace_back("it puts the folds in order");
  return phrases;
}

}  // namespace

std::vector<ColumnUse> describe_columns(const FitData& data) {
  const spec::DataSpec& spec = data.model.spec;
  std::vector<ColumnUse> uses;
  for (std::size_t field = 0; field < std::min<std::size_t>(spec.fields.size(), 300); ++field)
    uses.push_back(
        {spec.field_name(field), fmt::format("{}", fmt::join(describe_field(data, field), "; "))});
  return uses;
}

}  // namespace rankstream::fitting
