#include "table/column_source.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/shape.h"
#include "kernels/product.h"
#include "table/cell_store.h"
#include "table/column_set.h"
#include "table/csv_cell.h"

namespace rankstream::table {
namespace {

using Type = TypedColumn::Type;
using Cells = std::span<const ColumnCells* const>;

// Calls `action` with runs of `all` that one scan may take.
template <class Action>
void in_groups(const ColumnSource& source, std::span<const std::size_t> all, const Action& action) {
  for (std::size_t done = 0; done < all.size(); done += std::min(source.most_at_once, all.size()))
    action(all.subspan(done, std::min(source.most_at_once, all.size() - done)));
}

std::size_t first_length(const ColumnCells& cells, std::size_t rows, Type type,
                         const Dialect& dialect) {
  std::size_t length = 0;
  if (type == Type::list) {
    for (std::size_t row = 0; row < rows && length == 0; ++row) length = cells.list(row, {});
    return length;
  }
  constexpr std::size_t sampled = 400;
  std::vector<std::string> scratch(std::min(rows, sampled));
  std::vector<std::string_view> texts(scratch.size());
  for (std::size_t row = 0; row < texts.size(); ++row) texts[row] = cells.text(row, scratch[row]);
  return common_length(texts, dialect);
}

// The first rows show how long the vectors are, in lists or in texts.
void find_lengths(ColumnSource& source, const Dialect& dialect,
                  std::vector<SourceColumn>& described) {
  std::vector<std::size_t> open;
  for (std::size_t j = 0; j < described.size(); ++j) {
    if (source.columns[j].type == Type::list || source.columns[j].type == Type::text)
      open.push_back(j);
  }
  in_groups(source, open, [&](std::span<const std::size_t> group) {
    bool first = true;
    source.scan(group, [&](std::size_t rows, Cells cells) {
      bool unknown = rows == 0;
      for (std::size_t k = 0; k < group.size(); ++k) {
        SourceColumn& column = described[group[k]];
        if (column.length == 0 && (first || column.has_lists))
          column.length = first_length(*cells[k], rows, source.columns[group[k]].type, dialect);
        unknown = unknown || (column.has_lists && column.length == 0);
      }
      first = first && rows == 0;
      return unknown;
    });
  });
}

std::vector<SourceColumn> describe_sources(ColumnSource& source, const Dialect& dialect) {
  std::vector<SourceColumn> described;
  for (const TypedColumn& column : source.columns) {
    SourceColumn& about = described.emplace_back(
        SourceColumn{.name = column.name, .has_lists = column.type == Type::list});
    const bool text = column.type == Type::text || column.type == Type::category;
    const bool digits = column.type == Type::text && column.levels == CellType::number;
    if (text && !digits) about.typing = Typing::nullable;
    about.type = text ? column.levels : CellType::number;
    if (column.type == Type::truth) about.type = CellType::truth;
    if (column.type == Type::category) about.kind = Kind::text;
    if (!text) about.kind = column.type == Type::date ? Kind::date : Kind::number;
  }
  find_lengths(source, dialect, described);
  return described;
}

class ColumnsReader {
 public:
  ColumnsReader(ColumnSource& source, const Request& request, Table table)
      : source_(source),
        room_(request.room),
        codes_(missing_codes(request.dialect)),
        table_(std::move(table)),
        columns_(describe_sources(source, request.dialect), ',', request, table_) {
    for (std::size_t j = 0; j < source.columns.size(); ++j) {
      if (source.columns[j].type != Type::unusable) usable_.push_back(j);
    }
    if (usable_.empty()) {
      refuse("{}: has no column of numbers, dates, texts or lists of numbers. Save such a table.",
             table_.source);
    }
  }

  Table read() && {
    preview();
    columns_.settle([this] { pass(); });
    for (std::size_t j = 0; j < source_.columns.size(); ++j) {
      if (source_.columns[j].type != Type::unusable) continue;
      const std::size_t index = columns_.columns_of({j, 1}).first;
      Column& column = table_.columns[index];
      const bool needed = columns_.state(j).rule.target || columns_.state(j).rule.kind;
      const Message unreadable = message(
          "{}, {}: holds {}, which cannot be read. Convert it to numbers or texts to use it.",
          table_.source, table_.column_name(index), source_.columns[j].unusable_type);
      column.remarks.set(needed ? &Remarks::problem : &Remarks::doubt, unreadable);
    }
    for (const std::string& habit : columns_.habits())
      table_.description += table_.description.empty() ? "" : ", " + habit;
    return std::move(table_);
  }

 private:
  // Some rows of a batch of some columns. `number` is that of the batch's first row.
  struct Tile {
    std::span<const std::size_t> group;
    Cells cells;
    Range rows;
    std::size_t number;
  };

  // A tile of rows stays in the cache while each column is written down it.
  static std::size_t tile_rows(std::size_t width) {
    return std::max<std::size_t>(1024 / width * 16, 4);
  }

  // The first texts of a column show that they are words, which spares a whole pass.
  void preview() {
    std::vector<std::size_t> texts = usable_;
    std::erase_if(texts, [&](std::size_t j) {
      return source_.columns[j].type != Type::text || columns_.columns_of({j, 1}).count > 1;
    });
    columns_.restart();
    in_groups(source_, texts, [&](std::span<const std::size_t> group) {
      source_.scan(group, [&](std::size_t rows, Cells cells) {
        double unused = 0;
        for (std::size_t k = 0; k < group.size(); ++k) {
          for (std::size_t row = 0; row < std::min<std::size_t>(rows, 200); ++row)
            columns_.read(group[k], cells[k]->text(row, scratch_), row + 1, &unused);
        }
        return rows == 0;
      });
    });
    columns_.revise(/*whole=*/false);
  }

  void pass() {
    const std::size_t width = table_.columns.size();
    tile_.clear();
    CellStore store(saturating_product(source_.expected_rows, width), room_);
    if (usable_.size() <= source_.most_at_once) {
      scan(usable_, width, [&](const Tile& tile) { store_tile(tile, store); });
    } else {
      scan_in_groups(store);
    }
    std::move(store).move_into(table_);
  }

  void store_tile(const Tile& tile, CellStore& store) {
    const std::size_t width = table_.columns.size();
    tile_.resize(tile.rows.count * width, std::numeric_limits<double>::quiet_NaN());
    if (width == usable_.size() && width == source_.columns.size() &&
        !store.holds<std::uint8_t>()) {
      store_columns(tile, store);
      return;
    }
    read_tile(tile, {0, width}, tile_.data());
    store.append(tile_);
  }

  // Whole runs of each column are read first, and are then transposed straight into the store.
  void store_columns(const Tile& tile, CellStore& store) {
    const std::size_t rows = tile.rows.count;
    const std::size_t width = usable_.size();
    const auto read = [&](std::size_t j) {
      read_cells(j, *tile.cells[j], tile.rows, tile.number, &tile_[j * rows], 1);
      return std::span(tile_).subspan(j * rows, rows);
    };
    floats_.resize(rows * width);
    std::size_t j = 0;
    for (bool narrow = store.holds<float>(); j < width && narrow; ++j) {
      if (const float* cells = plain_floats(tile, j)) {
        std::copy_n(cells + tile.rows.first, rows, &floats_[j * rows]);
        continue;
      }
      const std::span<const double> column = read(j);
      std::ranges::copy(column, &floats_[j * rows]);
      narrow = are_floats(column);
      if (narrow) continue;
      store.widen_to_doubles();
      for (std::size_t k = 0; k < j; ++k) std::copy_n(&floats_[k * rows], rows, &tile_[k * rows]);
    }
    for (; j < width; ++j) read(j);
    if (store.holds<float>()) {
      auto* out = store.extend<float>(rows * width);
      constexpr std::size_t strip = 8;  // Fresh memory is quickest to write in order.
      for (std::size_t i = 0; i < rows; i += strip) {
        const std::size_t count = std::min(strip, rows - i);
        kernels::transpose({&floats_[i], width, count, rows},
                           {out + i * width, count, width, width});
      }
      return;
    }
    auto* out = store.extend<double>(rows * width);
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t k = 0; k < width; ++k) *out++ = tile_[k * rows + i];
    }
  }

  [[nodiscard]] const float* plain_floats(const Tile& tile, std::size_t j) {
    return columns_.is_text(j) || columns_.state(j).assumed.compact || !codes_.empty()
               ? nullptr
               : tile.cells[j]->floats();
  }

  // Each group of columns goes into a temporary file, from which whole rows are then gathered.
  void scan_in_groups(CellStore& store) {
    io::Spool spool(mebibyte);
    std::vector<Range> spans;
    std::size_t rows = 0;
    in_groups(source_, usable_, [&](std::span<const std::size_t> group) {
      spans.push_back(columns_.columns_of({group.front(), group.back() + 1 - group.front()}));
      tile_.clear();
      const std::size_t found = scan(group, spans.back().count, [&](const Tile& tile) {
        tile_.resize(tile.rows.count * spans.back().count,
                     std::numeric_limits<double>::quiet_NaN());
        read_tile(tile, spans.back(), tile_.data());
        spool.append({reinterpret_cast<const char*>(tile_.data()), tile_.size() * sizeof(double)});
      });
      if (spans.size() > 1 && found != rows)
        refuse("{}: its columns differ in length. Save the file again.", table_.source);
      rows = found;
    });
    const io::Bytes staged = std::move(spool).finish();
    const std::size_t width = table_.columns.size();
    std::vector<double> part;
    for (std::size_t first = 0; first < rows; first += tile_rows(width)) {
      Interrupt::poll();
      const std::size_t count = std::min(tile_rows(width), rows - first);
      tile_.assign(count * width, std::numeric_limits<double>::quiet_NaN());
      std::size_t start = 0;
      for (const Range span : spans) {
        part.resize(count * span.count);
        staged.copy((start + first * span.count) * sizeof(double),
                    {reinterpret_cast<char*>(part.data()), part.size() * sizeof(double)});
        for (std::size_t i = 0; i < count; ++i)
          std::copy_n(&part[i * span.count], span.count, &tile_[i * width + span.first]);
        start += rows * span.count;
      }
      store.append(tile_);
    }
  }

  // Returns the number of rows.
  std::size_t scan(std::span<const std::size_t> group, std::size_t width,
                   const std::function<void(const Tile&)>& take) {
    const std::size_t most = tile_rows(width);
    std::size_t done = 0;
    source_.scan(group, [&](std::size_t rows, Cells cells) {
      known_.resize(source_.columns.size());
      for (std::size_t k = 0; k < group.size(); ++k) {
        const bool pays = columns_.is_text(group[k]) && cells[k]->codes() <= 16 * rows;
        known_[group[k]].assign(pays ? cells[k]->codes() : 0,
                                std::numeric_limits<double>::quiet_NaN());
      }
      for (std::size_t first = 0; first < rows; first += most) {
        Interrupt::poll();
        take({group, cells, {first, std::min(most, rows - first)}, done + 1});
      }
      done += rows;
      return true;
    });
    return done;
  }

  // Writes rows of the table's columns in `span`.
  void read_tile(const Tile& tile, Range span, double* out) {
    for (std::size_t k = 0; k < tile.group.size(); ++k) {
      const std::size_t j = tile.group[k];
      read_cells(j, *tile.cells[k], tile.rows, tile.number,
                 out + columns_.columns_of({j, 1}).first - span.first, span.count);
    }
  }

  // Each code's text is looked up once in a batch.
  void read_coded(std::size_t j, const ColumnCells& cells, Range rows, std::size_t number,
                  double* out, std::size_t step) {
    cells.numbers(rows, out, step);
    for (std::size_t row = rows.first; row < rows.end(); ++row, out += step) {
      double for_gap = *out;
      double& level = std::isnan(*out) ? for_gap : known_[j][static_cast<std::uint32_t>(*out)];
      if (std::isnan(level)) columns_.read(j, cells.text(row, scratch_), number + row, &level);
      *out = level;
    }
  }

  void read_cells(std::size_t j, const ColumnCells& cells, Range rows, std::size_t number,
                  double* out, std::size_t step) {
    const Type type = source_.columns[j].type;
    if (type == Type::list) {
      const std::size_t length = columns_.columns_of({j, 1}).count;
      for (std::size_t i = 0; i < rows.count; ++i) {
        const std::size_t found = cells.list(rows.first + i, {out + i * step, length});
        if (found == length) continue;
        std::fill_n(out + i * step, length, std::numeric_limits<double>::quiet_NaN());
        if (found > 0) columns_.add_misfit(j, number + rows.first + i);
      }
    } else if (!known_[j].empty()) {
      read_coded(j, cells, rows, number, out, step);
    } else if (type == Type::text || type == Type::category || columns_.is_text(j)) {
      for (std::size_t i = 0; i < rows.count; ++i)
        columns_.read(j, cells.text(rows.first + i, scratch_), number + rows.first + i,
                      out + i * step);
    } else {
      read_numbers(j, cells, rows, number, out, step);
    }
  }

  void read_numbers(std::size_t j, const ColumnCells& cells, Range rows, std::size_t number,
                    double* out, std::size_t step) {
    const Type type = source_.columns[j].type;
    const bool may_round = !cells.numbers(rows, out, step) && type == Type::number;
    ColumnState& state = columns_.state(j);
    if (!may_round && codes_.empty() && type != Type::date && !state.assumed.compact) return;
    for (std::size_t row = rows.first; row < rows.end(); ++row, out += step) {
      if (may_round && std::abs(*out) >= 0x1p53) state.seen.long_integers = true;
      if (type != Type::date && is_code(*out, codes_))
        *out = std::numeric_limits<double>::quiet_NaN();
      if (state.assumed.compact && (state.reading.compact || *out >= 1e7))
        *out = columns_.reader(j).read_compact(*out, number + row);
      if (type != Type::date || std::isnan(*out)) continue;
      const double offset = cells.utc_offset(row);
      *out = columns_.reader(j).read_moment(
          {*out, std::isnan(offset) ? std::nullopt : std::optional(offset)});
    }
  }

  ColumnSource& source_;
  std::size_t room_;
  std::vector<double> codes_;
  Table table_;
  ColumnSet columns_;
  std::vector<std::size_t> usable_;
  std::vector<double> tile_;
  std::vector<float> floats_;
  std::vector<std::vector<double>> known_;  // For a column of codes, their levels; NaN until met.
  std::string scratch_;
};

}  // namespace

Table read_columns(ColumnSource& source, const Request& request, Table table) {
  table.line_word = "row";
  return ColumnsReader(source, request, std::move(table)).read();
}

}  // namespace rankstream::table
