#include "model/background.h"

#include <algorithm>
#include <cmath>

namespace rankstream::model {

const encode::CategoryCode* levels_of(const spec::DataSpec& spec, const encode::Encoder& encoder,
                                      std::size_t input) {
  if (spec.input(input).kind != table::Kind::text) return nullptr;
  const auto found = std::ranges::find(encoder.categories, input, &encode::CategoryCode::input);
  return found != encoder.categories.end() ? &*found : nullptr;
}

// A sparse column is typically 0, and `fit` lists the commonest level first.
Matrix Background::or_typical(const spec::DataSpec& spec, const encode::Encoder& encoder) const {
  if (cells.rows > 0) return cells;
  Matrix row{1, spec.inputs.size()};
  for (const encode::NumberCode& code : encoder.numbers) {
    if (code.part == encode::Part::value) row(0, code.input) = code.fill;
  }
  for (const encode::CategoryCode& code : encoder.categories) {
    if (encoder.plain) row(0, code.input) = NAN;
  }
  for (const encode::WordCode& code : encoder.words) row(0, code.input) = NAN;
  if (spec.exposure != absent) row(0, spec.input_of(spec.exposure)) = 1;
  return row;
}

io::Json Background::describe() const {
  io::Json json = io::Json::array();
  for (std::size_t j = 0; j < cells.columns; ++j) {
    io::Json& column = json.emplace_back(io::Json::array());
    for (std::size_t i = 0; i < cells.rows; ++i)
      column.push_back(std::isnan(cells(i, j)) ? io::Json() : io::Json(cells(i, j)));
  }
  return json;
}

Background Background::read(const io::Json& json, const spec::DataSpec& spec,
                            const encode::Encoder& encoder, const io::FileReader& file) {
  constexpr std::size_t most_rows = 1024;
  file.require(json.size() == spec.inputs.size() && json.at(0).size() <= most_rows,
               "the typical rows");
  Matrix cells{json[0].size(), json.size()};
  for (std::size_t j = 0; j < cells.columns; ++j) {
    const encode::CategoryCode* code = levels_of(spec, encoder, j);
    const double last = code != nullptr ? static_cast<double>(code->listed()) : -1;
    for (std::size_t i = 0; i < cells.rows; ++i) {
      const io::Json& entry = json[j].at(i);
      const double cell = cells(i, j) = entry.is_null() ? NAN : entry.get<double>();
      file.require(spec.input(j).kind != table::Kind::text || std::isnan(cell) ||
                       (cell >= 0 && cell <= last),
                   "the typical rows");
    }
  }
  return {cells};
}

}  // namespace rankstream::model
