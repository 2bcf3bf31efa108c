#include "table/arrow_table.h"

#include <algorithm>
#include <list>
#include <utility>

#include "core/shape.h"
#include "core/text.h"
#include "io/arrow_file.h"
#include "io/unicode.h"
#include "table/arrow_cells.h"
#include "table/formats.h"

namespace rankstream::table {
namespace {

// A batch's share of an index that pandas saved as its start and its step.
class IndexCells final : public ColumnCells {
 public:
  IndexCells(const RangeIndex& index, std::size_t first) : index_(&index), first_(first) {}

  bool numbers(Range rows, double* out, std::size_t step) const override {
    for (std::size_t i = 0; i < rows.count; ++i)
      out[i * step] = static_cast<double>(index_->at(first_ + rows.first + i));
    return false;
  }

  [[nodiscard]] std::string_view text(std::size_t row, std::string& scratch) const override {
    return scratch = std::to_string(index_->at(first_ + row));
  }

 private:
  const RangeIndex* index_;
  std::size_t first_;
};

class ArrowColumns : public ArrowSource {
 protected:
  static constexpr std::size_t no_field = unlimited;

  // pandas stores its index as the last columns, where one would pass for the target. A named one
  // goes first, as in pandas' CSV files, and one without a name is no column of the table.
  void describe(const std::string& source) {
    if (std::string_view(schema_.format) != "+s")
      refuse("{}: is a single Arrow array. Give a table with named columns.", source);
    pandas = read_pandas_metadata(metadata_value(schema_, "pandas"));
    std::size_t leading = 0;
    for (std::size_t j = 0; std::cmp_less(j, schema_.n_children); ++j) {
      const ArrowSchema& field = *schema_.children[j];
      const std::string name = field.name != nullptr ? field.name : "";
      if (!io::is_utf8(name))
        refuse("{}: the name of column {} is not UTF-8. Save the table again.", source, j + 1);
      if (pandas.range && pandas.range->name == name) pandas.range.reset();
      const bool index = pandas.index.contains(name);
      if (index && name.starts_with("__index_level_")) continue;
      TypedColumn column = arrow_column(field, source);
      using enum TypedColumn::Type;
      if (is_packed_text(j)) column.type = text;
      // Parquet keeps only the dictionaries of texts.
      if (pandas.categorical.contains(name) && column.type != list && column.type != unusable)
        column.make_category();
      insert(index ? leading++ : columns.size(), std::move(column), j);
    }
  }

  // The metadata outlive a filter or a slice of the rows, which the range then does not describe.
  void add_range_index(std::size_t rows) {
    if (pandas.range && pandas.range->size == rows)
      insert(0, {io::tidy(pandas.range->name)}, no_field);
  }

  [[nodiscard]] virtual bool is_packed_text(std::size_t /*field*/) const { return false; }

  // Child `places[k]` of the batch is the column `chosen[k]`. `done` rows came before it.
  [[nodiscard]] bool give(const ArrowArray& batch, std::size_t done,
                          std::span<const std::size_t> chosen, std::span<const std::size_t> places,
                          const Take& take) const {
    std::vector<ArrowCells> cells;
    cells.reserve(chosen.size());
    std::optional<IndexCells> index;
    std::vector<const ColumnCells*> pointers(chosen.size());
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      if (order_[chosen[k]] == no_field) {
        pointers[k] = &index.emplace(*pandas.range, done);
        continue;
      }
      pointers[k] =
          &cells.emplace_back(*schema_.children[order_[chosen[k]]], *batch.children[places[k]],
                              static_cast<std::size_t>(batch.offset));
    }
    return take(static_cast<std::size_t>(batch.length), pointers);
  }

  [[nodiscard]] std::vector<std::size_t> fields_of(std::span<const std::size_t> chosen) const {
    std::vector<std::size_t> fields(chosen.size());
    std::ranges::transform(chosen, fields.begin(), [&](std::size_t j) { return order_[j]; });
    return fields;
  }

  io::Released<ArrowSchema> schema_;

 private:
  [[nodiscard]] bool is_untyped(std::size_t column) const override {
    return order_[column] != no_field && schema_.children[order_[column]]->format[0] == 'n';
  }

  void insert(std::size_t place, TypedColumn column, std::size_t field) {
    columns.insert(columns.begin() + static_cast<std::ptrdiff_t>(place), std::move(column));
    order_.insert(order_.begin() + static_cast<std::ptrdiff_t>(place), field);
  }

  std::vector<std::size_t> order_;
};

class StreamColumns final : public ArrowColumns {
 public:
  StreamColumns(ArrowArrayStream& stream, const std::string& source) {
    const auto check = [&](int failure) {
      if (failure == 0) return;
      const char* cause = stream.get_last_error(&stream);
      refuse("{}: its Arrow stream failed ({}). Give a table that is in memory.", source,
             printable(cause != nullptr ? cause : "no cause is known", 200));
    };
    check(stream.get_schema(&stream, &schema_));
    describe(source);
    for (;;) {
      check(stream.get_next(&stream, &batches_.emplace_back()));
      if (batches_.back().release == nullptr) break;
      expected_rows += static_cast<std::size_t>(batches_.back().length);
    }
    batches_.pop_back();
    add_range_index(expected_rows);
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    const std::vector<std::size_t> fields = fields_of(chosen);
    std::size_t done = 0;
    for (const ArrowArray& batch : batches_) {
      if (!give(batch, done, chosen, fields, take)) return;
      done += static_cast<std::size_t>(batch.length);
    }
  }

 private:
  std::list<io::Released<ArrowArray>> batches_;
};

class FileColumns final : public ArrowColumns {
 public:
  FileColumns(io::Bytes contents, std::string source)
      : bytes_(std::move(contents)), source_(std::move(source)) {
    using enum io::ArrowFile::Format;
    const char first = bytes_.head()[0];
    const auto arrow = first == 'A' ? file : stream;
    format_name = first == 'P' ? "Parquet" : "Arrow";
    // Arrow holds a page or two of each column that it reads, packed and unpacked.
    constexpr std::size_t per_column = 4 * mebibyte;
    constexpr std::size_t ample = 256 * mebibyte;
    const bool thrifty = bytes_.room() < ample;
    guarded([&] {
      file_ = io::arrow_reader().open(
          {first == 'P' ? parquet : arrow, bytes_.size(),
           std::bind_front(&io::Bytes::copy, &bytes_), thrifty,
           thrifty || bytes_.size() > bytes_.room() / 2 ? "" : bytes_.view()},
          source_);
      file_->get_schema(schema_);
    });
    describe(source_);
    expected_rows = file_->rows();
    require_shape(std::max<std::size_t>(expected_rows, 1), columns.size(), source_);
    require_cells(std::max(file_->values(), saturating_product(expected_rows, columns.size())),
                  bytes_.size(), source_);
    if (pandas.range && first != 'P')  // Only Parquet states its rows.
      expected_rows = scan_fields({0}, [](const ArrowArray&, std::size_t) { return true; });
    add_range_index(expected_rows);
    if (bytes_.size() > bytes_.room() / 8)
      most_at_once = std::max<std::size_t>(bytes_.room() / per_column, 1);
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    std::vector<std::size_t> places = fields_of(chosen);
    std::vector<int> fields;
    for (const std::size_t place : places) {
      if (place != no_field) fields.push_back(static_cast<int>(place));
    }
    std::ranges::sort(fields);
    for (std::size_t& place : places)
      place = static_cast<std::size_t>(std::ranges::lower_bound(fields, static_cast<int>(place)) -
                                       fields.begin());
    scan_fields(fields, [&](const ArrowArray& batch, std::size_t done) {
      return give(batch, done, chosen, places, take);
    });
  }

 private:
  [[nodiscard]] bool is_packed_text(std::size_t field) const override {
    return file_->is_packed_text(field);
  }

  // `take` gets each batch and the number of rows before it. Returns the number of all.
  std::size_t scan_fields(const std::vector<int>& fields,
                          const std::function<bool(const ArrowArray&, std::size_t)>& take) {
    std::size_t rows = 0;
    guarded([&] {
      file_->scan(fields, [&](const ArrowArray& batch) {
        const std::size_t done = std::exchange(rows, rows + static_cast<std::size_t>(batch.length));
        require_cells(saturating_product(rows, columns.size()), bytes_.size(), source_);
        return take(batch, done);
      });
    });
    return rows;
  }

  template <class Work>
  void guarded(const Work& work) const {
    try {
      work();
    } catch (const io::ArrowFile::Failure& failure) {
      refuse(
          "{}: is cut short, corrupt or of a form that Arrow cannot read ({}). Copy or save the "
          "file again.",
          source_, printable(failure.what(), 200));
    }
  }

  io::Bytes bytes_;
  std::string source_;
  std::unique_ptr<io::ArrowFile> file_;
};

}  // namespace

std::unique_ptr<ColumnSource> hold_arrow_stream(ArrowArrayStream& stream,
                                                const std::string& source) {
  return std::make_unique<StreamColumns>(stream, source);
}

bool is_columnar(std::string_view head) {
  using namespace std::string_view_literals;
  return head.starts_with("PAR1\x15") || head.starts_with("ARROW1\0\0"sv) ||
         head.starts_with("\xFF\xFF\xFF\xFF");
}

std::unique_ptr<ArrowSource> open_columnar(io::Bytes bytes, std::string source) {
  return std::make_unique<FileColumns>(std::move(bytes), std::move(source));
}

void require_cells(std::size_t cells, std::size_t bytes, std::string_view source) {
  if (cells <= std::max(io::free_cells, io::max_cells_per_byte * bytes)) return;
  refuse(
      "{}: has {} cells, over {} for each of its bytes, which is past the limit. If you trust "
      "the file, save it as npy.",
      source, cells, io::max_cells_per_byte);
}

Table columnar_table(const Request& request, const std::string& source, std::string description) {
  return {.source = source,
          .named = true,
          .index_base = request.dialect.index_base,
          .reader_bytes = io::arrow_reader().library_bytes,
          .description = std::move(description)};
}

Table read_columnar(io::Bytes bytes, const Request& request, const std::string& source) {
  FileColumns columns(std::move(bytes), source);
  return read_columns(columns, request, columnar_table(request, source, columns.format_name));
}

}  // namespace rankstream::table
