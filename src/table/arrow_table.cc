#include "table/arrow_table.h"

#include <algorithm>
#include <cstring>
#include <list>
#include <numeric>
#include <utility>

#include "core/shape.h"
#include "core/text.h"
#include "io/arrow_file.h"
#include "io/json.h"
#include "io/unicode.h"
#include "table/arrow_cells.h"
#include "table/formats.h"

namespace rankstream::table {
namespace {

// Metadata is a count, and then keys and values that each follow their length.
std::string_view metadata_value(const char* metadata, std::string_view wanted) {
  const auto take_length = [&] {
    std::int32_t length = 0;
    std::memcpy(&length, std::exchange(metadata, metadata + sizeof length), sizeof length);
    return static_cast<std::size_t>(length);
  };
  const auto take_text = [&] {
    const std::size_t length = take_length();
    return std::string_view(std::exchange(metadata, metadata + length), length);
  };
  for (std::size_t left = metadata != nullptr ? take_length() : 0; left > 0; --left) {
    const std::string_view key = take_text();
    if (const std::string_view value = take_text(); key == wanted) return value;
  }
  return {};
}

// pandas stores its index as the last columns, where one would pass for the target. A named one
// goes first, as in pandas' CSV files, and one without a name is no column of the table.
std::vector<std::size_t> column_order(const ArrowSchema& schema, const std::string& source) {
  io::Json index;
  try {
    index = io::parse_json(metadata_value(schema.metadata, "pandas"), source).at("index_columns");
  } catch (const io::Json::exception&) {
    index = io::Json::array();
  }
  std::vector<std::size_t> order;
  std::size_t leading = 0;
  for (std::size_t j = 0; std::cmp_less(j, schema.n_children); ++j) {
    const std::string name = schema.children[j]->name != nullptr ? schema.children[j]->name : "";
    if (!io::is_utf8(name))
      refuse("{}: the name of column {} is not UTF-8. Save the table again.", source, j + 1);
    if (std::ranges::none_of(index, [&](const io::Json& level) { return level == name; })) {
      order.push_back(j);
    } else if (!name.starts_with("__index_level_")) {
      order.insert(order.begin() + static_cast<std::ptrdiff_t>(leading++), j);
    }
  }
  return order;
}

class ArrowColumns : public ColumnSource {
 protected:
  void describe(const std::string& source) {
    if (std::string_view(schema_.format) != "+s")
      refuse("{}: is a single Arrow array. Give a table with named columns.", source);
    order_ = column_order(schema_, source);
    for (const std::size_t j : order_) {
      columns.push_back(arrow_column(*schema_.children[j]));
      // The numbers that stand for periods count from 1970 in units of their own.
      if (metadata_value(schema_.children[j]->metadata, "ARROW:extension:name") == "pandas.period")
        columns.back() = {columns.back().name, TypedColumn::Type::unusable, "periods of pandas"};
    }
  }

  // Child `places[k]` of the batch is the column `chosen[k]`.
  [[nodiscard]] bool give(const ArrowArray& batch, std::span<const std::size_t> chosen,
                          std::span<const std::size_t> places, const Take& take) const {
    std::vector<ArrowCells> cells;
    cells.reserve(chosen.size());
    std::vector<const ColumnCells*> pointers(chosen.size());
    for (std::size_t k = 0; k < chosen.size(); ++k) {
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
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    const std::vector<std::size_t> fields = fields_of(chosen);
    for (const ArrowArray& batch : batches_) {
      if (!give(batch, chosen, fields, take)) return;
    }
  }

 private:
  std::list<io::Released<ArrowArray>> batches_;
};

class FileColumns final : public ArrowColumns {
 public:
  FileColumns(const io::Bytes& bytes, io::ArrowFile::Format format, const std::string& source)
      : source_(source),
        most_cells_(std::max(io::free_cells, io::max_cells_per_byte * bytes.size())) {
    // Arrow holds a page or two of each column that it reads, packed and unpacked.
    constexpr std::size_t per_column = 4 * mebibyte;
    constexpr std::size_t ample = 256 * mebibyte;
    const bool thrifty = bytes.room() < ample;
    guarded([&] {
      file_ = io::open_arrow_file(
          {format, bytes.size(), std::bind_front(&io::Bytes::copy, &bytes), thrifty,
           thrifty || bytes.size() > bytes.room() / 2 ? "" : bytes.view()},
          source);
      file_->get_schema(schema_);
    });
    describe(source);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      if (file_->is_packed_text(fields_of({&j, 1})[0])) columns[j].type = TypedColumn::Type::text;
    }
    expected_rows = file_->rows();
    require_shape(std::max<std::size_t>(expected_rows, 1), columns.size(), source);
    require_cells(std::max(file_->values(), saturating_product(expected_rows, columns.size())));
    if (bytes.size() > bytes.room() / 8)
      most_at_once = std::max<std::size_t>(bytes.room() / per_column, 1);
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    std::vector<std::size_t> places = fields_of(chosen);
    std::vector<int> fields(places.begin(), places.end());
    std::ranges::sort(fields);
    for (std::size_t& place : places)
      place = static_cast<std::size_t>(std::ranges::lower_bound(fields, static_cast<int>(place)) -
                                       fields.begin());
    std::size_t rows = 0;
    guarded([&] {
      file_->scan(fields, [&](const ArrowArray& batch) {
        rows += static_cast<std::size_t>(batch.length);
        require_cells(saturating_product(rows, columns.size()));
        return give(batch, chosen, places, take);
      });
    });
  }

 private:
  void require_cells(std::size_t cells) const {
    if (cells <= most_cells_) return;
    refuse(
        "{}: has {} cells, over {} for each of its bytes, which is past the limit. If you trust "
        "the file, save it as npy.",
        source_, cells, io::max_cells_per_byte);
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

  const std::string& source_;
  std::size_t most_cells_;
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

Table read_columnar(const io::Bytes& bytes, const Request& request, const std::string& source) {
  using enum io::ArrowFile::Format;
  const char first = bytes.head()[0];
  const auto arrow = first == 'A' ? file : stream;
  FileColumns columns(bytes, first == 'P' ? parquet : arrow, source);
  return read_columns(columns, request,
                      {.source = source,
                       .named = true,
                       .index_base = request.dialect.index_base,
                       .reader_bytes = 24 * mebibyte,
                       .description = first == 'P' ? "Parquet" : "Arrow"});
}

}  // namespace rankstream::table
