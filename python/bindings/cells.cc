#include "cells.h"

#include <cmath>
#include <span>
#include <string_view>
#include <unordered_map>

#include "core/names.h"
#include "spec/spec.h"

namespace rankstream::python {
namespace {

using Objects = std::span<PyObject* const>;

struct EncodedCells {
  std::vector<double> values;
  std::string kind;
  std::vector<std::string> levels = {};
};

// By its first byte in UTF-8. It covers all that Python's `isspace` accepts.
bool may_be_space(char first) {
  return static_cast<unsigned char>(first) <= ' ' ||
         std::string_view("\xC2\xE1\xE2\xE3").find(first) != std::string_view::npos;
}

// Nothing for a text that may be blank, or that has no UTF-8.
std::optional<std::string_view> plain_text(nb::handle cell) {
  Py_ssize_t size = 0;
  const char* start = PyUnicode_AsUTF8AndSize(cell.ptr(), &size);
  if (start == nullptr) PyErr_Clear();
  if (start == nullptr || (size > 0 && may_be_space(start[0]))) return std::nullopt;
  return std::string_view(start, static_cast<std::size_t>(size));
}

// NumPy is slow to start on a few cells, so the plain ones are read here, to the same result.
std::optional<EncodedCells> encode_plainly(Objects cells) {
  EncodedCells column{std::vector<double>(cells.size(), NAN)};
  std::unordered_map<std::string_view, std::size_t> codes;
  std::size_t truths = 0;
  std::size_t numbers = 0;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const nb::handle cell = cells[i];
    double& value = column.values[i];
    if (PyUnicode_CheckExact(cell.ptr()) != 0) {
      const std::optional<std::string_view> text = plain_text(cell);
      if (!text) return std::nullopt;
      if (text->empty()) continue;
      const auto [place, added] = codes.try_emplace(*text, codes.size());
      if (added) column.levels.emplace_back(place->first);
      value = static_cast<double>(place->second);
    } else if (nb::isinstance<nb::bool_>(cell)) {
      value = cell.ptr() == Py_True ? 1 : 0;
      ++truths;
    } else if (nb::isinstance<nb::float_>(cell)) {
      value = PyFloat_AsDouble(cell.ptr());
      numbers += std::isnan(value) ? 0 : 1;
    } else if (std::int32_t whole = 0;
               PyLong_CheckExact(cell.ptr()) != 0 && nb::try_cast(cell, whole)) {
      value = whole;
      ++numbers;
    } else if (!cell.is_none()) {
      return std::nullopt;
    }
  }
  if (!codes.empty() && truths + numbers > 0) return std::nullopt;
  column.kind = truths > 0 && numbers == 0 ? "truth" : "number";
  if (!codes.empty()) column.kind = "text";
  return column;
}

}  // namespace

void describe_column(table::Table& table, std::size_t j, const std::optional<std::string>& name,
                     const std::string& kind, std::vector<std::string> levels) {
  table.named = table.named || name;
  table::Column& column = table.columns.at(j);
  column.name = name.value_or("");
  column.levels = std::move(levels);
  column.kind = value_named<table::Kind>(kind).value_or(kind == "truth" ? table::Kind::number
                                                                        : table::Kind::text);
  if (kind == "category") column.reading = table::Reading{.literal = true};
  if (kind == "truth") column.type = table::CellType::truth;
  if (kind == "code") column.type = table::CellType::number;
}

std::optional<table::Table> table_of_cells(const std::string& source, const nb::dict& columns,
                                           const nb::callable& encode) {
  std::vector<std::pair<std::string, EncodedCells>> encoded;
  encoded.reserve(columns.size());
  for (const auto& [key, value] : columns) {
    PyObject* const lone = value.ptr();
    const bool listed = nb::isinstance<nb::list>(value);
    std::string name;
    if (!nb::try_cast(key, name) ||
        (!listed && !nb::isinstance<nb::str>(value) && PySequence_Check(lone) != 0))
      return std::nullopt;
    std::vector<PyObject*> items(listed ? nb::len(value) : 0);
    for (std::size_t i = 0; i < items.size(); ++i)
      items[i] = PyList_GetItem(lone, static_cast<Py_ssize_t>(i));
    std::optional<EncodedCells> column = encode_plainly(listed ? items : Objects(&lone, 1));
    if (!column) {
      const nb::tuple given(encode(key, value));
      column = {values_of(nb::cast<Vector>(given[0])), nb::cast<std::string>(given[1]),
                nb::cast<std::vector<std::string>>(given[2])};
    }
    encoded.emplace_back(std::move(name), std::move(*column));
    if (encoded.back().second.values.size() != encoded[0].second.values.size()) return std::nullopt;
  }
  if (encoded.empty()) return std::nullopt;
  const std::size_t rows = encoded[0].second.values.size();
  const auto cells = std::make_shared<std::vector<double>>(rows * encoded.size());
  table::Table table = table::numeric_table(source, {cells->data(), rows, encoded.size()}, cells);
  for (std::size_t j = 0; auto& [name, column] : encoded) {
    for (std::size_t i = 0; i < rows; ++i) (*cells)[i * encoded.size() + j] = column.values[i];
    describe_column(table, j++, name, column.kind, std::move(column.levels));
  }
  return table;
}

}  // namespace rankstream::python
