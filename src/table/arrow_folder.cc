#include "table/arrow_folder.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>

#include "core/interrupt.h"
#include "core/shape.h"
#include "core/text.h"
#include "io/number.h"
#include "io/unicode.h"
#include "table/arrow_table.h"
#include "table/formats.h"

namespace rankstream::table {
namespace {

namespace fs = std::filesystem;
using PartType = TypedColumn::Type;

std::string without_escapes(std::string_view name) {
  std::string text;
  for (; !name.empty(); name.remove_prefix(1)) {
    const std::string_view digits = name.substr(1, 2);
    unsigned char code = 0;
    const bool escape = name[0] == '%' && digits.size() == 2 &&
                        std::from_chars(digits.begin(), digits.end(), code, 16).ptr == digits.end();
    text += escape ? static_cast<char>(code) : name[0];
    if (escape) name.remove_prefix(2);
  }
  return io::to_utf8(text);
}

// `above` has the folder's path and its partitions.
void add_parts(const Part& above, std::vector<Part>& parts) {
  for (const fs::directory_entry& entry : fs::directory_iterator(above.path)) {
    const std::string name = entry.path().filename();
    const std::size_t equals = entry.is_directory() ? name.find('=') : std::string::npos;
    if (name == "_delta_log") {
      refuse("{}: is a Delta table, whose files may hold deleted rows. Export it as Parquet.",
             above.path.string());
    }
    if (name[0] == '.' || (name[0] == '_' && equals == std::string::npos) || name.ends_with(".crc"))
      continue;
    Part part{entry.path(), entry.last_write_time(), above.partitions};
    if (equals != std::string::npos) {
      const std::string value = without_escapes(name.substr(equals + 1));
      part.partitions.emplace_back(io::tidy(without_escapes(name.substr(0, equals))),
                                   value == "__HIVE_DEFAULT_PARTITION__" ? "" : value);
    }
    if (entry.is_directory()) add_parts(part, parts);
    if (entry.is_regular_file()) parts.push_back(std::move(part));
  }
}

// The value of a partition, in every row.
class PartitionCells final : public ColumnCells {
 public:
  explicit PartitionCells(std::string_view value) : value_(value) {}

  bool numbers(Range rows, double* out, std::size_t step) const override {
    const double value =
        io::parse_plain_number(value_).value_or(std::numeric_limits<double>::quiet_NaN());
    for (std::size_t i = 0; i < rows.count; ++i) out[i * step] = value;
    return false;
  }

  [[nodiscard]] std::string_view text(std::size_t /*row*/,
                                      std::string& /*scratch*/) const override {
    return value_;
  }

 private:
  std::string_view value_;
};

// A part's columns: its partitions, unless the file holds them too, and then the file's own.
struct OpenPart {
  OpenPart(const Part& part, std::size_t room)
      : bytes(std::make_shared<const io::File>(part.path), room) {
    const std::string source = part.path.string();
    if (std::error_code gone; fs::last_write_time(part.path, gone) != part.written) {
      refuse<RunError>(
          "{}: was changed while its folder was being read. Leave the folder as it is while it is "
          "in use, and run again.",
          source);
    }
    if (!is_columnar(bytes.head())) {
      refuse(
          "{}: is not Parquet, and a folder is read only as the parts of one Parquet table. Name a "
          "file, or move this one out of the folder.",
          source);
    }
    file = open_columnar(bytes.clone(), source);
    for (const auto& [name, value] : part.partitions) {
      if (std::ranges::count(file->columns, name, &TypedColumn::name) > 0) continue;
      columns.push_back({name, partition_type(name, value)});
      if (file->pandas.categorical.contains(name)) columns.back().make_category();
      values.emplace_back(value);
    }
    columns.insert(columns.end(), file->columns.begin(), file->columns.end());
  }

  // Texts are typed as in a CSV file, except that digits alone would stay codes, as 007 should.
  [[nodiscard]] PartType partition_type(const std::string& name, std::string_view value) const {
    take_prefix(value, "-");
    const bool whole =
        std::ranges::all_of(value, is_digit) && (value.size() < 2 || value[0] != '0');
    return whole && !file->pandas.text.contains(name) ? PartType::number : PartType::text;
  }

  io::Bytes bytes;
  std::unique_ptr<ArrowSource> file;
  std::vector<TypedColumn> columns;
  std::vector<PartitionCells> values;  // Of the first columns.
};

std::string type_words(const TypedColumn& column) {
  switch (column.type) {
    case PartType::number: return "numbers";
    case PartType::truth: return "truth values";
    case PartType::date: return "dates";
    case PartType::list: return "lists of numbers";
    case PartType::unusable: return column.unusable_type;
    default: return "texts";
  }
}

class FolderColumns final : public ColumnSource {
 public:
  FolderColumns(const std::vector<Part>& parts, std::size_t room, const std::string& source)
      : parts_(parts), room_(room) {
    std::size_t bytes = 0;
    for (const Part& part : parts) {
      Interrupt::poll();
      const OpenPart open(part, room);
      if (columns.empty()) {
        columns = open.columns;
        typed_by_.resize(columns.size());
        format_name = open.file->format_name;
      }
      merge_types(open, part);
      bytes += open.bytes.size();
      expected_rows += open.file->expected_rows;
      most_at_once = std::min(most_at_once, open.file->most_at_once);
    }
    require_shape(std::max<std::size_t>(expected_rows, 1), columns.size(), source);
    require_cells(saturating_product(expected_rows, columns.size()), bytes, source);
  }

  void scan(std::span<const std::size_t> chosen, const Take& take) override {
    bool more = true;
    for (std::size_t i = 0; i < parts_.size() && more; ++i) {
      const OpenPart open(parts_[i], room_);
      const std::vector<std::size_t> places = places_in(open, parts_[i]);
      const std::size_t partitions = open.values.size();
      std::vector<std::size_t> stored;
      for (const std::size_t j : chosen) {
        if (places[j] >= partitions) stored.push_back(places[j] - partitions);
      }
      std::vector<const ColumnCells*> all(chosen.size());
      open.file->scan(stored, [&](std::size_t rows, std::span<const ColumnCells* const> cells) {
        auto next = cells.begin();
        std::ranges::transform(chosen, all.begin(), [&](std::size_t j) -> const ColumnCells* {
          return places[j] < partitions ? &open.values[places[j]] : *next++;
        });
        return more = take(rows, all);
      });
      open.bytes.file()->require_unchanged();
    }
  }

  const char* format_name = "";

 private:
  // Where each of the table's columns is in a part.
  [[nodiscard]] std::vector<std::size_t> places_in(const OpenPart& open, const Part& part) const {
    const auto refuse_column = [&](std::string_view name, const Part& with, const Part& without) {
      refuse("{}: lacks the column {}, which {} has. Write all parts with one schema.",
             without.path.string(), in_quotes(name), with.path.string());
    };
    std::multimap<std::string_view, std::size_t> unused;
    for (std::size_t j = 0; j < open.columns.size(); ++j) unused.emplace(open.columns[j].name, j);
    std::vector<std::size_t> places;
    for (const TypedColumn& column : columns) {
      const auto found = unused.lower_bound(column.name);
      if (found == unused.end() || found->first != column.name)
        refuse_column(column.name, parts_[0], part);
      places.push_back(unused.extract(found).mapped());
    }
    if (!unused.empty()) refuse_column(unused.begin()->first, part, parts_[0]);
    return places;
  }

  void merge_types(const OpenPart& open, const Part& part) {
    const std::vector<std::size_t> places = places_in(open, part);
    for (std::size_t j = 0; j < columns.size(); ++j) {
      const TypedColumn& found = open.columns[places[j]];
      const bool partition = places[j] < open.values.size();
      if (!partition && open.file->is_untyped(places[j] - open.values.size())) continue;
      // One value that is no whole number makes texts of all a partition's values.
      if (partition && typed_by_[j] != nullptr && type_words(columns[j]) == "texts") continue;
      if (typed_by_[j] == nullptr || (partition && columns[j].type == PartType::number)) {
        columns[j] = found;
        typed_by_[j] = &part;
      } else if (type_words(found) != type_words(columns[j])) {
        refuse("{}: the column {} holds {}, but {} in {}. Write all parts with one schema.",
               part.path.string(), in_quotes(found.name), type_words(found), type_words(columns[j]),
               typed_by_[j]->path.string());
      }
    }
  }

  const std::vector<Part>& parts_;
  std::size_t room_;
  std::vector<const Part*> typed_by_;  // The part that gave each column its type, if one has.
};

}  // namespace

std::vector<Part> list_parts(const fs::path& folder) {
  std::vector<Part> parts;
  try {
    add_parts({.path = folder}, parts);
  } catch (const fs::filesystem_error& failure) {
    refuse("{}: cannot be read: {}. Check the path and its permissions.",
           (failure.path1().empty() ? folder : failure.path1()).string(), failure.code().message());
  }
  if (parts.empty())
    refuse("{}: is a folder without Parquet files. Name a file, or a folder of parts.",
           folder.string());
  std::ranges::sort(parts, [](const Part& a, const Part& b) {
    return strverscmp(a.path.c_str(), b.path.c_str()) < 0;
  });
  return parts;
}

Table read_parts(const std::vector<Part>& parts, std::size_t room, const Request& request,
                 const std::string& source) {
  FolderColumns columns(parts, room, source);
  return read_columns(
      columns, request,
      columnar_table(request, source,
                     fmt::format("{} in {}", columns.format_name, counted(parts.size(), "part"))));
}

}  // namespace rankstream::table
