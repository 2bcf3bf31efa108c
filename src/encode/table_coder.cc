#include "encode/table_coder.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <variant>

#include "encode/plain_source.h"
#include "encode/words.h"
#include "spec/targets.h"

namespace rankstream::encode {

// A row's cells as doubles, with one more that is always 0 and stands for an absent column.
class TableCoder::CellReader {
 public:
  explicit CellReader(const table::Table& table)
      : table_(table), reader_(table), cells_(table.columns.size() + 1) {}

  void read(const std::uint32_t& row) {
    if (table_.sparse) {
      for (const std::uint32_t column : listed_) cells_[column] = 0;
      listed_.clear();
      for (const auto& [column, value] : table_.sparse->row(row, entries_)) set(column, value);
      return;
    }
    reader_.load({&row, 1});
    std::visit([&](auto* start) { std::copy_n(start, table_.columns.size(), cells_.data()); },
               reader_.cells(0, unused_));
  }

  void set(std::size_t column, double value) {
    if (table_.sparse && cells_[column] == 0 && value != 0)
      listed_.push_back(static_cast<std::uint32_t>(column));
    cells_[column] = value;
  }

  [[nodiscard]] const double* cells() const { return cells_.data(); }
  [[nodiscard]] const std::vector<std::uint32_t>& nonzero() {
    if (!table_.sparse) kernels::find_nonzero(cells(), table_.columns.size(), listed_);
    return listed_;
  }

 private:
  const table::Table& table_;
  table::RowReader reader_;
  std::vector<double> cells_;
  std::vector<std::uint32_t> listed_;
  std::vector<table::SparseCells::Entry> entries_;
  std::vector<double> unused_;
};

TableCoder::TableCoder(const table::Table& table, const spec::DataSpec& spec,
                       const Encoder& encoder, bool mostly_zero, const LevelFinders* finders)
    : TableCoder(table, spec, encoder, spec::match_columns(spec, table), mostly_zero, finders) {}

TableCoder::TableCoder(const table::Table& table, const spec::DataSpec& spec,
                       const Encoder& encoder, const spec::Match& match, bool mostly_zero,
                       const LevelFinders* finders)
    : table_(table),
      spec_(spec),
      encoder_(encoder),
      sparse_(encoder.sparse.empty() ? 0 : table.columns.size(), absent) {
  spec::require_inputs(spec, table, match);
  columns_ = match.inputs;
  doubt_ = match.doubt;
  fences_ = spec.fences_on(columns_);
  const std::vector<std::string> none;
  const auto texts_of = [&](std::size_t input) -> const auto& {
    return columns_[input] == absent ? none : table.columns[columns_[input]].levels;
  };
  has_places_ = std::ranges::any_of(
      encoder.numbers, [](const NumberCode& code) { return code.gaps || !code.knots.empty(); });
  levels_.reserve(encoder.categories.size());
  for (const CategoryCode& code : encoder.categories) {
    std::optional<spec::LevelFinder> own;
    const spec::LevelFinder& finder =
        finders != nullptr ? (*finders)[levels_.size()] : own.emplace(code.levels);
    std::vector<std::uint32_t>& levels = levels_.emplace_back();
    for (const std::string& text : texts_of(code.input))
      levels.push_back(static_cast<std::uint32_t>(std::min(finder.find(text), code.listed())));
  }
  for (std::size_t k = 0; k < encoder.sparse.size(); ++k) {
    if (const std::size_t column = columns_[encoder.sparse[k].input]; column != absent)
      sparse_[column] = k;
  }
  std::size_t first = encoder.sparse.size();
  for (const WordCode& code : encoder.words) {
    Texts& texts = texts_.emplace_back();
    for (const std::string& text : texts_of(code.input)) {
      append_words(code, text, first, texts.entries);
      texts.starts.push_back(texts.entries.size());
    }
    first += code.buckets.size();
  }
  if (encoder.plain) plain_ = std::make_shared<const PlainCoder>(*this, mostly_zero);
}

std::size_t TableCoder::level(std::size_t category, double cell) const {
  const CategoryCode& code = encoder_.categories[category];
  if (levels_[category].empty() || std::isnan(cell)) return code.find(part_of(code.part, cell));
  return levels_[category][static_cast<std::size_t>(cell)];
}

std::size_t TableCoder::level_at(std::size_t category, std::size_t row) const {
  const std::size_t column = columns_[encoder_.categories[category].input];
  if (column == absent) return level(category, 0);
  const double cell = table_.at(row, column);
  const auto fence = std::ranges::find(fences_, column, &table::Fence::column);
  return level(category, fence != fences_.end() && fence->excludes(cell) ? NAN : cell);
}

std::vector<double> TableCoder::exposures(std::span<const std::uint32_t> rows) const {
  if (spec_.exposure == absent) return {};
  const std::size_t column = columns_[spec_.input_of(spec_.exposure)];
  std::vector<double> found(rows.size());
  for (std::size_t i = 0; i < rows.size() && column != absent; ++i)
    found[i] = spec::checked_exposure(table_, rows[i], column);
  return found;
}

void TableCoder::fill_gaps(CellReader& reader) const {
  for (const table::Fence& fence : fences_) {
    if (fence.excludes(reader.cells()[fence.column])) reader.set(fence.column, NAN);
  }
  const std::vector<Imputer::Column>& all = encoder_.imputer.columns;
  const auto cell = [&](const Imputer::Column& own) {
    return reader.cells()[std::min(columns_[own.input], table_.columns.size())];
  };
  const auto is_blank = [&](const Imputer::Column& own) {
    return own.filled && std::isnan(cell(own));
  };
  if (std::ranges::none_of(all, is_blank)) return;
  std::vector<double> cells(all.size());
  std::ranges::transform(all, cells.begin(), cell);
  encoder_.imputer.fill(cells);
  for (std::size_t j = 0; j < all.size(); ++j) {
    if (is_blank(all[j])) reader.set(columns_[all[j].input], cells[j]);
  }
}

void TableCoder::code_numbers(const double* cells, float* numbers, float* places,
                              bool ramps) const {
  for (const NumberCode& code : encoder_.numbers) {
    double x = cells[std::min(columns_[code.input], table_.columns.size())];
    if (code.part != Part::value) x = part_of(code.part, x);
    const double scaled =
        (std::min(std::max(x, code.lowest), code.highest) - code.center) * code.factor;
    *numbers++ = std::isnan(x) ? 0 : static_cast<float>(scaled);
    if (places == nullptr) continue;
    const bool placed = ramps && !std::isnan(x) && !code.knots.empty();
    *places++ = static_cast<float>(placed ? code.place(x) : scaled);
  }
}

void TableCoder::read_values(const double* cells, View values) const {
  for (std::size_t j = 0; j < values.rows; ++j) {
    const BinCode& code = encoder_.binning.codes[j];
    if (code.formula != Formula::number) continue;
    double x = cells[std::min(columns_[code.first], table_.columns.size())];
    if (code.part != Part::value) x = part_of(code.part, x);
    values(j, 0) = static_cast<float>(x - code.offset);
  }
}

void TableCoder::add_entries(CellReader& reader, std::vector<kernels::Entry>& entries) const {
  if (!encoder_.sparse.empty()) {
    for (const std::uint32_t column : reader.nonzero()) {
      const std::size_t k = sparse_[column];
      if (k == absent || std::isnan(reader.cells()[column])) continue;
      const double value = reader.cells()[column] * encoder_.sparse[k].factor;
      entries.push_back({static_cast<std::uint32_t>(k),
                         static_cast<float>(std::clamp(value, -farthest_entry, farthest_entry))});
    }
  }
  for (std::size_t k = 0; k < texts_.size(); ++k) {
    const std::size_t column = columns_[encoder_.words[k].input];
    if (column == absent || std::isnan(reader.cells()[column])) continue;
    const std::size_t* start = &texts_[k].starts[static_cast<std::size_t>(reader.cells()[column])];
    entries.insert(entries.end(), texts_[k].entries.data() + start[0],
                   texts_[k].entries.data() + start[1]);
  }
}

void TableCoder::allocate(std::size_t rows, Wanted wanted, CodedRows& out) const {
  const auto make_room = [&](FloatMatrix& matrix, std::size_t columns) {
    if (matrix.rows() < rows || matrix.columns() != columns) matrix = FloatMatrix(rows, columns);
  };
  make_room(out.numbers, wanted.numbers ? encoder_.numbers.size() : 0);
  make_room(out.places, wanted.numbers && has_places_ ? encoder_.numbers.size() : 0);
  make_room(out.projected, wanted.projected ? encoder_.basis.columns() : 0);
  out.levels.clear();
  out.entries.clear();
  out.starts.assign(1, 0);
}

void TableCoder::code(std::span<const std::uint32_t> rows, Wanted wanted, CodedRows& out,
                      const Shuffle* shuffle, BinTables tables) const {
  const bool scaled = wanted.numbers || wanted.projected || !wanted.bins;
  allocate(rows.size(), {scaled, wanted.projected}, out);
  const std::size_t values = wanted.bins ? encoder_.binning.numbers() : 0;
  if (out.values.rows() != values || out.values.columns() < rows.size())
    out.values = FloatMatrix(values, rows.size());
  const Shuffle moved = shuffle != nullptr ? *shuffle : Shuffle();
  const std::size_t unseen =
      moved.donors.empty() && !moved.inputs.empty() ? moved.inputs[0] : absent;
  CellReader reader(table_);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    reader.read(rows[i]);
    for (std::size_t k = 0; k < moved.inputs.size() && !moved.donors.empty(); ++k)
      reader.set(columns_[moved.inputs[k]], table_.at(moved.donors[i], columns_[moved.inputs[k]]));
    fill_gaps(reader);
    if (scaled)
      code_numbers(reader.cells(), out.numbers.view().row(i),
                   has_places_ && wanted.numbers ? out.places.view().row(i) : nullptr,
                   wanted.ramps);
    if (values > 0) read_values(reader.cells(), out.values.view().column_range(i, 1));
    for (std::size_t c = 0; c < levels_.size(); ++c) {
      const std::size_t column =
          std::min(columns_[encoder_.categories[c].input], table_.columns.size());
      out.levels.push_back(static_cast<std::uint32_t>(encoder_.categories[c].input == unseen
                                                          ? encoder_.categories[c].listed()
                                                          : level(c, reader.cells()[column])));
    }
    add_entries(reader, out.entries);
    out.starts.push_back(out.entries.size());
  }
  if (wanted.bins) fill_bins(encoder_.binning, tables, rows.size(), out);
  if (!out.projected.empty())
    kernels::multiply(out.numbers, encoder_.basis, out.projected.view().row_range(0, rows.size()));
}

CodedRows TableCoder::code_all(std::span<const std::uint32_t> rows, Wanted wanted,
                               ThreadPool& pool) const {
  CodedRows all;
  allocate(rows.size(), wanted, all);
  all.levels.resize(rows.size() * levels_.size());
  all.starts.resize(rows.size() + 1);
  std::vector<std::vector<kernels::Entry>> entries(pool.parts());
  pool.run(entries.size(), [&](std::size_t part) {
    CodedRows some;
    const Range own = share(rows.size(), entries.size(), part);
    in_blocks({own.first, own.count}, 128, [&](Rows block) {
      code(rows.subspan(block.first, block.count), wanted, some);
      for (const auto matrix : {&CodedRows::numbers, &CodedRows::places, &CodedRows::projected}) {
        if ((all.*matrix).empty()) continue;
        copy((some.*matrix).view().row_range(0, block.count),
             (all.*matrix).view().row_range(block.first, block.count));
      }
      std::ranges::copy(some.levels, all.levels.data() + block.first * levels_.size());
      for (std::size_t i = 0; i < block.count; ++i)
        all.starts[block.first + i + 1] = some.starts[i + 1] - some.starts[i];
      entries[part].insert(entries[part].end(), some.entries.begin(), some.entries.end());
    });
  });
  std::partial_sum(all.starts.begin(), all.starts.end(), all.starts.begin());
  all.entries.reserve(all.starts.back());
  for (const auto& part : entries) all.entries.insert(all.entries.end(), part.begin(), part.end());
  return all;
}

// The entries are held twice while they are joined, in vectors with room to spare.
std::size_t TableCoder::bytes_for(std::size_t rows, Wanted wanted, double entries) const {
  const std::size_t numbers =
      wanted.numbers ? FloatMatrix::bytes_for(rows, encoder_.numbers.size()) : 0;
  const auto per_row = static_cast<std::size_t>(3 * entries * sizeof(kernels::Entry)) +
                       levels_.size() * sizeof(std::uint32_t) + sizeof(std::size_t);
  return numbers * (has_places_ ? 2 : 1) + rows * per_row +
         (wanted.projected ? FloatMatrix::bytes_for(rows, encoder_.basis.columns()) : 0);
}

}  // namespace rankstream::encode
