#include <algorithm>
#include <cmath>
#include <utility>

#include "core/interrupt.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/limits.h"
#include "io/npy.h"
#include "io/unicode.h"
#include "table/column_source.h"
#include "table/formats.h"
#include "table/stored_cells.h"

namespace rankstream::table {
namespace {

// What scipy.sparse.save_npz writes: a format's name, a shape, values and their positions.
class SparseArrays {
 public:
  explicit SparseArrays(const io::Zip& zip) : zip_(zip) {}

  [[nodiscard]] Table read() const {
    const std::string format = read_format();
    const Table shape = open("shape");
    if (shape.rows() != 2) fail("is no matrix");
    const std::size_t rows = position(shape, 0, io::max_sparse_columns + 1);
    const std::size_t width = position(shape, 1, io::max_sparse_columns + 1);
    // Rows without entries take no room in the file, but do in memory.
    if (rows > std::max(io::free_cells / 16, io::max_expansion * zip_.bytes().size()))
      fail("has far more rows than entries");
    SparseCells::Builder cells(zip_.bytes().room());
    if (format == "csr") {
      add_rows(rows, width, cells);
    } else {
      add_sorted(entries_of(format, rows, width), rows, cells);
    }
    Table table = sparse_table(
        zip_.source(), std::make_shared<const SparseCells>(std::move(cells).finish(0, width)), rows,
        width);
    table.description = fmt::format("npz, a sparse {} matrix of {} columns", format, width);
    return table;
  }

 private:
  using Row = std::vector<SparseCells::Entry>;
  using Placed = std::vector<std::pair<std::size_t, SparseCells::Entry>>;

  [[noreturn]] void fail(std::string_view cause) const {
    refuse("{}: its sparse matrix {}. Save it again, after .tocsr(), with scipy.sparse.save_npz.",
           zip_.source(), cause);
  }

  [[nodiscard]] io::Bytes extract(const std::string& name) const {
    if (!zip_.members().contains(name + ".npy")) fail("lacks the array " + name);
    return zip_.extract(name + ".npy");
  }

  // The numbers in their order in the file, as one column.
  [[nodiscard]] Table open(const std::string& name) const {
    io::Bytes bytes = extract(name);
    io::PackedArray layout = io::npy_layout(bytes.head(), zip_.source());
    if (layout.column_major && layout.shape.size() > 1) fail("has an array in column order");
    layout.shape = {entries(layout.shape)};
    Table table{.source = zip_.source(), .columns = {{}}};
    attach_cells(std::move(bytes), layout, table);
    if (table.rows() > 0) hold_rows(table, {0, table.rows()});
    return table;
  }

  [[nodiscard]] std::string read_format() const {
    const io::Bytes bytes = extract("format");
    std::string name = bytes.head();
    name.erase(0, io::npy_layout(name, zip_.source(), /*texts=*/true).offset);
    std::erase(name, '\0');
    return name;
  }

  [[nodiscard]] std::size_t position(const Table& array, std::size_t k, std::size_t end) const {
    const double value = k < array.rows() ? array.at(k, 0) : -1;
    if (std::isnan(value) || value < 0 || value >= static_cast<double>(end))
      fail("has positions that do not fit its shape");
    return static_cast<std::size_t>(value);
  }

  // Calls `action` with each row of CSR, or each column of CSC.
  template <class Action>
  void for_each_line(std::size_t lines, std::size_t length, const Action& action) const {
    const Table starts = open("indptr");
    const Table indices = open("indices");
    const Table values = open("data");
    Row line;
    for (std::size_t i = 0, k = 0; i < lines; ++i) {
      Interrupt::poll();
      const std::size_t end = position(starts, i + 1, values.rows() + 1);
      if (position(starts, i, end + 1) != k) fail("has positions that are out of order");
      line.clear();
      for (std::size_t at = k; at < end; ++at) line.push_back({position(indices, at, length), 0});
      for (SparseCells::Entry& entry : line) entry.value = values.at(k++, 0);
      action(i, line);
    }
  }

  // Entries in one place add up.
  static void add_row(Row& row, SparseCells::Builder& cells) {
    std::ranges::sort(row, {}, [](const SparseCells::Entry& entry) { return entry.column; });
    std::size_t kept = 0;
    for (const SparseCells::Entry entry : row) {
      if (kept > 0 && row[kept - 1].column == entry.column) {
        row[kept - 1].value += entry.value;
      } else {
        row[kept++] = entry;
      }
    }
    cells.append(std::span(row).first(kept));
  }

  void add_rows(std::size_t rows, std::size_t width, SparseCells::Builder& cells) const {
    for_each_line(rows, width, [&](std::size_t, Row& row) { add_row(row, cells); });
  }

  // Only rows can be read a few at a time.
  void require_sortable() const {
    if (zip_.members().at("data.npy") > zip_.bytes().room() / 6)
      fail("is not in row order, and too large to sort within the memory limit");
  }

  [[nodiscard]] Placed entries_of(const std::string& format, std::size_t rows,
                                  std::size_t width) const {
    if (format == "csc") return by_columns(rows, width);
    if (format == "coo") return by_coordinates(rows, width);
    if (format == "bsr") return by_blocks(rows, width);
    if (format != "dia") fail("has the format " + in_quotes(format));
    return by_diagonals(rows, width);
  }

  // The arrays' shapes are those of SciPy's `data`: blocks x rows x columns, or diagonals x
  // columns.
  [[nodiscard]] std::vector<std::size_t> data_shape(std::size_t axes) const {
    std::vector<std::size_t> shape = io::npy_layout(extract("data").head(), zip_.source()).shape;
    if (shape.size() != axes) fail("has values of the wrong shape");
    return shape;
  }

  [[nodiscard]] Placed by_blocks(std::size_t rows, std::size_t width) const {
    require_sortable();
    const std::vector<std::size_t> shape = data_shape(3);
    const Table starts = open("indptr");
    const Table indices = open("indices");
    const Table values = open("data");
    if (shape[1] == 0 || shape[2] == 0) fail("has empty blocks");
    const std::size_t size = shape[1] * shape[2];
    Placed placed;
    for (std::size_t i = 0, block = 0; i < rows / shape[1]; ++i) {
      for (; block < position(starts, i + 1, shape[0] + 1); ++block) {
        const std::size_t left = position(indices, block, width / shape[2]) * shape[2];
        for (std::size_t k = 0; k < size; ++k)
          placed.push_back(
              {i * shape[1] + k / shape[2], {left + k % shape[2], values.at(block * size + k, 0)}});
      }
    }
    return placed;
  }

  [[nodiscard]] Placed by_diagonals(std::size_t rows, std::size_t width) const {
    require_sortable();
    const std::vector<std::size_t> shape = data_shape(2);
    const Table offsets = open("offsets");
    const Table values = open("data");
    if (offsets.rows() != shape[0]) fail("has values of the wrong shape");
    Placed placed;
    for (std::size_t k = 0; k < values.rows(); ++k) {
      const std::size_t column = k % shape[1];
      const double row = static_cast<double>(column) - offsets.at(k / shape[1], 0);
      if (column < width && row >= 0 && row < static_cast<double>(rows) && values.at(k, 0) != 0)
        placed.push_back({static_cast<std::size_t>(row), {column, values.at(k, 0)}});
    }
    return placed;
  }

  [[nodiscard]] Placed by_columns(std::size_t rows, std::size_t width) const {
    require_sortable();
    Placed placed;
    for_each_line(width, rows, [&](std::size_t column, const Row& line) {
      for (const auto& [row, value] : line) placed.push_back({row, {column, value}});
    });
    return placed;
  }

  [[nodiscard]] Placed by_coordinates(std::size_t rows, std::size_t width) const {
    require_sortable();
    const bool joined = zip_.members().contains("coords.npy");
    const Table values = open("data");
    const Table down = open(joined ? "coords" : "row");
    const Table across = joined ? down : open("col");
    Placed placed;
    for (std::size_t k = 0; k < values.rows(); ++k) {
      placed.push_back(
          {position(down, k, rows),
           {position(across, k + (joined ? values.rows() : 0), width), values.at(k, 0)}});
    }
    return placed;
  }

  static void add_sorted(Placed placed, std::size_t rows, SparseCells::Builder& cells) {
    std::ranges::sort(placed, {}, &Placed::value_type::first);
    Row row;
    for (std::size_t i = 0, k = 0; i < rows; ++i) {
      for (row.clear(); k < placed.size() && placed[k].first == i; ++k)
        row.push_back(placed[k].second);
      add_row(row, cells);
    }
  }

  const io::Zip& zip_;
};

// The names of the inputs, and of the labels if there are any.
std::pair<std::string, std::string> choose_arrays(const io::Zip& zip,
                                                  const std::optional<std::string>& choice) {
  std::vector<std::string> names;
  for (const auto& [member, size] : zip.members())
    names.push_back(member.substr(0, member.size() - 4));
  const auto has = [&](const std::string& name) { return std::ranges::count(names, name) > 0; };
  if (choice) {
    const std::size_t comma = std::min(choice->find(','), choice->size());
    std::pair chosen(choice->substr(0, comma),
                     std::string(trim(choice->substr(std::min(comma + 1, choice->size())))));
    if (has(chosen.first) && (chosen.second.empty() || has(chosen.second))) return chosen;
  } else if (names.size() == 1) {
    return {names[0], ""};
  } else if (names.size() == 2) {
    std::ranges::sort(names, {}, io::fold);
    if (io::fold(names[0]) == "x" && io::fold(names[1]) == "y") return {names[0], names[1]};
  }
  for (std::string& name : names) name = in_quotes(name);
  refuse(
      "{}: holds the arrays {}. Name the one to read, or the inputs and the labels as in "
      "`sheet=X,y`.",
      zip.source(), some_of(names));
}

}  // namespace

bool is_npz(const io::Zip& zip) {
  return !zip.members().empty() && std::ranges::all_of(zip.members(), [](const auto& member) {
    return member.first.ends_with(".npy");
  });
}

Table read_npz(const io::Zip& zip, const Request& request) {
  if (zip.members().contains("format.npy") && zip.members().contains("shape.npy") &&
      zip.members().contains("data.npy"))
    return retyped(SparseArrays(zip).read(), request);
  const auto [inputs, targets] = choose_arrays(zip, request.dialect.sheet);
  const auto source = [&](const std::string& name) {
    return zip.members().size() == 1 ? zip.source() : zip.source() + ", array " + in_quotes(name);
  };
  std::shared_ptr<const Table> labels;
  if (!targets.empty()) {
    const Request for_labels{.dialect = {.missing = request.dialect.missing},
                             .room = request.room,
                             .rules =
                                 [](const Table& table) {
                                   return std::vector<ColumnRule>(
                                       table.columns.size(), {.target = true, .must_list = true});
                                 },
                             .infer = request.infer};
    labels = std::make_shared<const Table>(
        read_array(zip.extract(targets + ".npy"), for_labels, source(targets)));
  }
  return read_array(zip.extract(inputs + ".npy"), request, source(inputs), std::move(labels));
}

}  // namespace rankstream::table
