#include "table/column_source.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/interrupt.h"
#include "core/shape.h"
#include "table/cell_store.h"
#include "table/column_set.h"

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
    if (text || (column.type == Type::truth && source.spells_truths))
      about.typing = Typing::nullable;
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
    columns_.settle([this] { pass(); });
    for (std::size_t j = 0; j < source_.columns.size(); ++j) {
      if (source_.columns[j].type != Type::unusable) continue;
      const std::size_t index = columns_.columns_of({j, 1}).first;
      Column& column = table_.columns[index];
      const bool needed = columns_.hint(j).keep_spellings || !columns_.hint(j).declared;
      (needed ? column.problem : column.doubt) = message(
          "{}, {}: holds {}, which cannot be read. Convert it to numbers or texts to use it.",
          table_.source, table_.column_name(index), source_.columns[j].unusable_type);
    }
    for (const std::string& habit : columns_.habits())
      table_.description += table_.description.empty() ? "" : ", " + habit;
    return std::move(table_);
  }

 private:
  using Sink = std::function<void(std::span<const double>)>;

  // A tile of rows stays in the cache while each column is written down it.
  static std::size_t tile_rows(std::size_t width) {
    return std::max<std::size_t>(16384 / width, 4);
  }

  void pass() {
    const std::size_t width = table_.columns.size();
    CellStore store(saturating_product(source_.expected_rows, width), room_);
    const Sink sink = std::bind_front(&CellStore::append, &store);
    if (usable_.size() <= source_.most_at_once) {
      scan(usable_, {0, width}, sink);
    } else {
      scan_in_groups(sink);
    }
    std::move(store).move_into(table_);
  }

  // Each group of columns goes into a temporary file, from which whole rows are then gathered.
  void scan_in_groups(const Sink& sink) {
    io::Spool spool(mebibyte);
    std::vector<Range> spans;
    std::size_t rows = 0;
    in_groups(source_, usable_, [&](std::span<const std::size_t> group) {
      spans.push_back(columns_.columns_of({group.front(), group.back() + 1 - group.front()}));
      const std::size_t found = scan(group, spans.back(), [&](std::span<const double> tile) {
        spool.append({reinterpret_cast<const char*>(tile.data()), tile.size_bytes()});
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
      sink(tile_);
    }
  }

  // Gives `sink` rows of the table's columns in `span`, and returns their number.
  std::size_t scan(std::span<const std::size_t> group, Range span, const Sink& sink) {
    const std::size_t most = tile_rows(span.count);
    tile_.assign(most * span.count, std::numeric_limits<double>::quiet_NaN());
    std::size_t done = 0;
    source_.scan(group, [&](std::size_t rows, Cells cells) {
      for (std::size_t first = 0; first < rows; first += most) {
        Interrupt::poll();
        const Range some{first, std::min(most, rows - first)};
        for (std::size_t k = 0; k < group.size(); ++k) {
          const std::size_t offset = columns_.columns_of({group[k], 1}).first - span.first;
          read_cells(group[k], *cells[k], some, done + 1, &tile_[offset], span.count);
        }
        sink(std::span(tile_).first(some.count * span.count));
      }
      done += rows;
      return true;
    });
    return done;
  }

  // `number` is that of the batch's first row.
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
    } else if (type == Type::text || type == Type::category || columns_.is_text(j)) {
      for (std::size_t i = 0; i < rows.count; ++i)
        columns_.read(j, cells.text(rows.first + i, scratch_), number + rows.first + i,
                      out + i * step);
    } else {
      const bool exact = cells.numbers(rows, out, step);
      if (!exact && columns_.hint(j).keep_spellings && columns_.hint(j).declared)
        columns_.make_text(j);
      for (std::size_t i = 0; i < rows.count && !codes_.empty(); ++i) {
        if (is_code(out[i * step], codes_))
          out[i * step] = std::numeric_limits<double>::quiet_NaN();
      }
    }
  }

  ColumnSource& source_;
  std::size_t room_;
  std::vector<double> codes_;
  Table table_;
  ColumnSet columns_;
  std::vector<std::size_t> usable_;
  std::vector<double> tile_;
  std::string scratch_;
};

}  // namespace

Table read_columns(ColumnSource& source, const Request& request, Table table) {
  table.line_word = "row";
  return ColumnsReader(source, request, std::move(table)).read();
}

}  // namespace rankstream::table
