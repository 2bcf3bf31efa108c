#include "areas.h"
#include "call.h"
#include "cells.h"
#include "infer/training_data.h"
#include "infer/types.h"
#include "io/json.h"
#include "spec/new_rows.h"
#include "table/arrow_table.h"

namespace rankstream::python {
namespace {

using table::Table;
using Cells = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;

ArrayView::Pointer pointer_to(const Cells& cells) {
  if (cells.dtype() == nb::dtype<std::uint8_t>())
    return static_cast<const std::uint8_t*>(cells.data());
  if (cells.dtype() == nb::dtype<float>()) return static_cast<const float*>(cells.data());
  if (cells.dtype() == nb::dtype<double>()) return static_cast<const double*>(cells.data());
  throw nb::type_error("Cells must be uint8, float32 or float64.");
}

Table dense_table(const std::string& source, const Cells& cells, bool images) {
  ArrayView view{pointer_to(cells), cells.shape(0), cells.shape(1)};
  if (view.rows > 1) view.stride = static_cast<std::size_t>(cells.stride(0));
  Table table = table::numeric_table(source, view, std::make_shared<const Cells>(cells));
  table.images = images;
  return table;
}

using Starts = Input<std::size_t, nb::ndim<1>>;

std::shared_ptr<const table::SparseCells> sparse_cells(const std::string& source,
                                                       std::size_t columns, const Starts& starts,
                                                       const Positions& positions,
                                                       const Vector& values) {
  const std::span<const std::size_t> ends(starts.data(), starts.size());
  if (ends.empty() || !std::ranges::is_sorted(ends) ||
      ends.back() > std::min(positions.size(), values.size()) ||
      std::any_of(positions.data(), positions.data() + positions.size(),
                  [&](std::size_t j) { return j >= columns; })) {
    refuse("{}: its indices do not fit its shape. Build the sparse matrix again.", source);
  }
  table::SparseCells::Builder cells(unlimited);
  std::vector<table::SparseCells::Entry> row;
  for (std::size_t i = 0; i + 1 < ends.size(); ++i) {
    row.clear();
    for (std::size_t k = ends[i]; k < ends[i + 1]; ++k)
      row.push_back({positions.data()[k], values.data()[k]});
    cells.append(row);
  }
  return std::make_shared<const table::SparseCells>(std::move(cells).finish(0, columns));
}

Table sparse_table(const std::string& source, std::size_t columns, const Starts& starts,
                   const Positions& positions, const Vector& values) {
  return table::sparse_table(source, sparse_cells(source, columns, starts, positions, values),
                             starts.size() - 1, columns);
}

std::optional<char> character(const Options& given, const char* name) {
  std::optional<std::string> text;
  given.read(name, text);
  if (text && text->size() != 1)
    refuse("{} is {}, but must be one character.", name, in_quotes(*text));
  return text ? std::optional(text->front()) : std::nullopt;
}

ReadOptions read_options(const nb::dict& keywords) {
  ReadOptions options;
  if (keywords.empty()) return options;
  const Options given(keywords);
  RANKSTREAM_READ(given, options.labels, options.ignore, options.keep, options.categorical,
                  options.weights);
  given.read("target", options.targets);
  std::optional<std::string> limit;
  given.read("memory_limit", limit);
  if (limit) options.memory_limit = require_size("`memory_limit`", *limit);
  Dialect& dialect = options.dialect;
  RANKSTREAM_READ(given, dialect.format, dialect.header, dialect.skip_rows, dialect.encoding,
                  dialect.date_order, dialect.missing, dialect.sheet, dialect.index_base);
  dialect.separator = character(given, "separator");
  dialect.decimal = character(given, "decimal");
  return options;
}

// Rows whose columns have no types yet.
struct HeldRows {
  std::size_t width;
  table::TableReader read;
};

HeldRows rows_of_table(const Table& table) {
  return {table.width(),
          [held = std::make_shared<const Table>(table)](const table::Request& request) {
            return table::retyped(*held, request);
          }};
}

// Their columns may take more memory than their cells, so only the table that is read has any.
HeldRows sparse_rows(const std::string& source, std::size_t columns, const Starts& starts,
                     const Positions& positions, const Vector& values) {
  return {columns, [=, cells = sparse_cells(source, columns, starts, positions, values),
                    rows = starts.size() - 1](const table::Request& request) {
            return table::retyped(table::sparse_table(source, cells, rows, columns), request);
          }};
}

// The producer of a stream may be Python code, which takes the GIL itself.
HeldRows rows_of_stream(const std::string& source, const nb::capsule& capsule, bool named,
                        bool numbered) {
  auto* stream =
      static_cast<ArrowArrayStream*>(PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream"));
  if (stream == nullptr) throw nb::python_error();
  const std::shared_ptr<table::ColumnSource> columns =
      Call().run([&] { return table::hold_arrow_stream(*stream, source); });
  for (table::TypedColumn& column : columns->columns) {
    if (!named) column.name.clear();
  }
  return {columns->columns.size(), [=](const table::Request& request) {
            return table::read_columns(*columns, request,
                                       {.source = source,
                                        .named = named,
                                        .numbered = numbered,
                                        .index_base = request.dialect.index_base});
          }};
}

spec::Purpose purpose_of(const Dataset& data) { return {data.contents().spec}; }
template <class Face>
spec::Purpose purpose_of(const Face& model) {
  return model.contents().purpose();
}

spec::Source source_of(const HeldRows& rows, const std::optional<Table>& labels,
                       const std::optional<Vector>& weights = {}) {
  return {rows.read, labels ? rows_of_table(*labels).read : nullptr,
          weights ? values_of(*weights) : std::vector<double>()};
}

// `source` is a path, or rows in memory.
template <class Source, class... Like>
Dataset read_rows(const Source& source, const nb::dict& given, const Like&... like) {
  const ReadOptions options = read_options(given);
  return Call().run([&] {
    Communicator alone;
    if constexpr (sizeof...(like) == 0) {
      return infer::read_training(source, options, alone);
    } else {
      return spec::read_like(source, purpose_of(like...), options, alone);
    }
  });
}

}  // namespace

void bind_data(nb::module_& module) {
  using nb::arg;
  nb::class_<Table>(module, "Table")
      .def_static("dense", dense_table, arg(), arg().noconvert(), arg())
      .def_static("sparse", sparse_table)
      .def_static("of_cells", table_of_cells)
      .def("describe", describe_column, arg(), arg().none(), arg(), arg())
      .def_rw("numbered", &Table::numbered)
      .def_prop_ro("shape",
                   [](const Table& table) { return std::pair(table.rows(), table.width()); });

  nb::class_<HeldRows>(module, "Rows")
      .def_static("of_table", rows_of_table)
      .def_static("sparse", sparse_rows)
      .def_static("of_stream", rows_of_stream)
      .def_ro("width", &HeldRows::width)
      .def("table", [](const HeldRows& rows) { return rows.read(infer::open_request()); });
  nb::class_<spec::Source>(module, "Source")
      .def_static("of", source_of, arg(), arg().none(), arg().none());

  nb::class_<Dataset>(module, "Dataset")
      .def_static("read", read_rows<spec::Source>)
      .def_static("read", read_rows<spec::Source, Dataset>)
      .def_static("read", read_rows<spec::Source, Network>)
      .def_static("read", read_rows<spec::Source, Ensemble>)
      .def_static("read", read_rows<std::filesystem::path>)
      .def_static("read", read_rows<std::filesystem::path, Dataset>)
      .def_static("read", read_rows<std::filesystem::path, Network>)
      .def_static("read", read_rows<std::filesystem::path, Ensemble>)
      .def_static(
          "join",
          [](const Table& table, std::optional<Table> labels,
             const std::optional<Vector>& weights) {
            return spec::assemble(
                {.table = table,
                 .labels = std::move(labels),
                 .weights = weights ? values_of(*weights) : std::vector<double>()},
                {});
          },
          arg(), arg().none(), arg().none())
      .def_prop_ro("notes", [](const Dataset& data) { return to_python(io::Json(data.notes())); })
      .def_prop_ro("warnings",
                   [](const Dataset& data) { return to_python(io::Json(data.warnings())); });
}

}  // namespace rankstream::python
