#include "io/workbook.h"

#include <cmath>
#include <filesystem>
#include <map>
#include <regex>

#include "core/text.h"
#include "io/date.h"
#include "io/limits.h"
#include "io/number.h"
#include "io/spool.h"
#include "io/xml.h"

namespace rankstream::io {
namespace {

struct Relation {
  std::string type;
  std::string part;
};

// The parts that `part` refers to, by their identifiers.
std::map<std::string, Relation, std::less<>> relations_of(const Zip& zip,
                                                          const std::filesystem::path& part) {
  std::map<std::string, Relation, std::less<>> relations;
  const std::filesystem::path folder = part.parent_path();
  parse_xml(zip, (folder / "_rels" / part.filename()).string() + ".rels", {[&](const XmlTag& tag) {
              if (tag.name != "Relationship") return;
              const std::string_view type = tag["Type"];
              relations[std::string(tag["Id"])] = {
                  std::string(type.substr(type.rfind('/') + 1)),
                  (folder / tag["Target"]).lexically_normal().relative_path()};
            }});
  return relations;
}

std::string main_part(const Zip& zip) {
  for (const auto& [id, relation] : relations_of(zip, "")) {
    if (relation.type == "officeDocument" && relation.part.ends_with(".xml")) return relation.part;
  }
  return {};
}

std::size_t count_in(std::string_view text) { return take_count(text).value_or(0); }

// Of a reference such as C7, from 1. It is 0 if there are no letters.
std::size_t take_column(std::string_view& reference) {
  std::size_t number = 0;
  for (; !reference.empty() && !is_digit(reference[0]); reference.remove_prefix(1)) {
    if (reference[0] >= 'A' && reference[0] <= 'Z' && number <= max_sheet_columns)
      number = 26 * number + static_cast<std::size_t>(reference[0] - 'A' + 1);
  }
  return number;
}

bool is_true(std::string_view flag) { return flag == "1" || flag == "true"; }

// The letters of a number format that stand for parts of a date or a time.
std::string date_letters(std::string_view format) {
  constexpr std::size_t longest = 255;  // Excel's limit.
  static const std::regex elapsed(R"(\[(h+|m+|s+)\])", std::regex::icase);
  static const std::regex others(R"("[^"]*"|\[[^\]]*\]|[\\_*].|general|standard|[^ymdhs])",
                                 std::regex::icase);
  const std::string code(format.substr(0, longest));
  return std::regex_search(code, elapsed) ? "" : std::regex_replace(code, others, "");
}

}  // namespace

// Joins the runs of a string, without the pronunciation that Japanese texts may carry.
class RichText {
 public:
  void open(std::string_view name) { phonetic_ = phonetic_ || name == "rPh"; }
  void close(std::string_view name, std::string_view text) {
    phonetic_ = phonetic_ && name != "rPh";
    if (name == "t" && !phonetic_) text_ += text;
  }

  // A control character is stored as _x000D_, and so is an underscore that would look like that.
  [[nodiscard]] std::string take() {
    for (std::size_t at = text_.find("_x00"); at != std::string::npos;
         at = text_.find("_x00", at + 1)) {
      const std::string_view digits = std::string_view(text_).substr(at + 4, 3);
      unsigned char code = 0;
      if (digits.size() == 3 && digits[2] == '_' &&
          std::from_chars(digits.begin(), digits.end(), code, 16).ptr == &digits[2] && code < 0x80)
        text_.replace(at, 7, 1, static_cast<char>(code));
    }
    return std::exchange(text_, {});
  }

 private:
  std::string text_;
  bool phonetic_ = false;
};

class Workbook::SheetReader {
 public:
  SheetReader(const Workbook& book, const Sheet& sheet,
              const std::function<void(const SheetCell&)>& take)
      : book_(book), sheet_(sheet), take_(take) {}

  void open(const XmlTag& tag) {
    rich_.open(tag.name);
    if (tag.name == "c") {
      move_to(tag["r"]);
      type_ = tag["t"];
      style_ = count_in(tag["s"]);
      value_.clear();
      formula_ = false;
    } else if (tag.name == "row") {
      const std::size_t row = tag["r"].empty() ? cell_.row + 1 : count_in(tag["r"]);
      if (row <= cell_.row) fail("is followed by a row that is out of order");
      cell_.row = row;
      cell_.column = next_column_ = 0;
    } else if (tag.name == "mergeCell") {
      add_merged(tag["ref"]);
    }
  }

  void close(std::string_view name, std::string_view text) {
    rich_.close(name, text);
    if (name == "v") value_ = text;
    if (name == "is") value_ = rich_.take();
    formula_ = formula_ || name == "f";
    if (name != "c") return;
    convert();
    if (!cell_.text.empty() || cell_.type == SheetCell::Type::gap) take_(cell_);
  }

  std::vector<MergedRange> merged;

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    refuse("{}, sheet {}, cell {}: {}. Save the workbook again.", book_.zip_.source(),
           in_quotes(sheet_.name), cell_name(cell_.row, cell_.column), cause);
  }

  void add_merged(std::string_view range) {
    const std::size_t column = take_column(range);
    const std::size_t row = take_count(range).value_or(0);
    const std::size_t last_column = take_column(range);
    if (column > 0 && column <= last_column && last_column <= max_sheet_columns)
      merged.push_back({row, column - 1, count_in(range), last_column - 1});
  }

  [[nodiscard]] SheetCell::Formula formula() const {
    using enum SheetCell::Formula;
    if (!formula_) return none;
    if (value_.empty() && type_ != "str" && type_ != "inlineStr") return uncalculated;
    return book_.recalculates_ && (value_.empty() || value_ == "0") ? doubtful : calculated;
  }

  void move_to(std::string_view reference) {
    const std::size_t number = take_column(reference);
    cell_.column = number > 0 ? number - 1 : next_column_;
    if (cell_.row > max_sheet_rows || cell_.column >= max_sheet_columns) {
      fail(fmt::format("is past the limit of {} rows and {} columns", max_sheet_rows,
                       max_sheet_columns));
    }
    if (cell_.column < next_column_ || cell_.row == 0) fail("is out of order");
    next_column_ = cell_.column + 1;
  }

  void convert() {
    using enum SheetCell::Type;
    const bool is_text = type_ == "s" || type_ == "str" || type_ == "inlineStr";
    cell_.type = is_text ? text : value;
    cell_.formula = formula();
    cell_.text = value_;
    if (value_.empty() || type_ == "e") {
      if (formula_ || type_ == "e") cell_.type = gap;
      cell_.text.clear();
    } else if (type_ == "s") {
      look_up();
    } else if (type_ == "b") {
      cell_.text = value_ == "0" || value_ == "false" ? "False" : "True";
    } else if (!is_text && type_ != "d") {
      convert_number();
    }
  }

  void look_up() {
    const std::vector<std::size_t>& starts = book_.string_starts_;
    const std::size_t index = count_in(value_);
    if (index >= starts.size() - 1) fail("refers to a text that the workbook lacks");
    cell_.text.resize(starts[index + 1] - starts[index]);
    book_.strings_.copy(starts[index], cell_.text);
  }

  void convert_number() {
    const auto serial = parse_plain_number(trim(value_));
    if (!serial) fail("is marked as a number, but holds none");
    const Style style = style_ < book_.styles_.size() ? book_.styles_[style_] : Style::number;
    constexpr double year_1927 = 10'000;  // A later time is a moment whose day is not shown.
    constexpr double year_10000 = 2'958'466;
    if (style == Style::number || std::isnan(*serial) || std::abs(*serial) >= year_10000) {
      cell_.type = SheetCell::Type::number;
      // Some writers save whole numbers of more digits than a double has.
      if (std::abs(*serial) < 0x1p53 || !std::ranges::all_of(value_.substr(1), is_digit))
        cell_.text = fmt::format("{}", *serial);
    } else if (style == Style::time && *serial < year_1927) {
      // A sum of times goes past midnight. Days from 1970 spell what two digits of hours cannot.
      cell_.text = *serial >= 0 && *serial < 4 ? format_time(*serial) : format_date(*serial);
    } else {
      // Days count from 1904, or from 1900, which Excel takes for a leap year.
      const double from_1900 = *serial > 0 && *serial < 60 ? 25568 : 25569;
      cell_.text = format_date(*serial - (book_.from_1904_ ? 24107 : from_1900));
    }
  }

  const Workbook& book_;
  const Sheet& sheet_;
  const std::function<void(const SheetCell&)>& take_;
  SheetCell cell_;
  std::size_t next_column_ = 0;
  std::string type_;
  std::size_t style_ = 0;
  std::string value_;
  bool formula_ = false;
  RichText rich_;
};

std::string cell_name(std::size_t row, std::size_t column) {
  std::string name = std::to_string(row);
  for (std::size_t rest = column + 1; rest > 0; rest = (rest - 1) / 26)
    name.insert(name.begin(), static_cast<char>('A' + (rest - 1) % 26));
  return name;
}

Workbook::Workbook(const Zip& zip) : zip_(zip) {
  zip.require_expansion(free_workbook_bytes, max_workbook_expansion, "Save the sheet as CSV.");
  if (const std::string part = main_part(zip); part.ends_with("workbook.xml")) {
    const auto relations = relations_of(zip, part);
    parse_xml(
        zip, part, {[&](const XmlTag& tag) {
          if (tag.name == "workbookPr") from_1904_ = from_1904_ || is_true(tag["date1904"]);
          if (tag.name == "calcPr") recalculates_ = is_true(tag["fullCalcOnLoad"]);
          const auto found = relations.find(tag["id"]);
          if (tag.name != "sheet" || found == relations.end() || found->second.type != "worksheet")
            return;
          sheets_.push_back(
              {std::string(tag["name"]), found->second.part, tag["state"].ends_with("idden")});
        }});
    std::map<std::string, std::string> parts;
    for (const auto& [id, relation] : relations) parts[relation.type] = relation.part;
    if (zip.members().contains(parts["styles"])) read_styles(parts["styles"]);
    if (zip.members().contains(parts["sharedStrings"])) read_strings(parts["sharedStrings"]);
  }
  if (sheets_.empty() || sheets_.size() > zip.members().size()) {
    refuse(
        "{}: is an Office document, but no xlsx workbook with sheets. Save the table as xlsx or "
        "CSV.",
        zip.source());
  }
}

void Workbook::read_styles(const std::string& part) {
  // The formats that are built in, those for East Asia included. 46 is an elapsed time.
  std::map<std::size_t, Style> formats;
  for (const std::size_t id :
       {14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58})
    formats[id] = Style::date;
  for (const std::size_t id : {18, 19, 20, 21, 32, 33, 34, 35, 45, 47, 55, 56})
    formats[id] = Style::time;
  std::string list;
  std::size_t declared = 0;
  const auto open = [&](const XmlTag& tag) {
    if (tag.name == "numFmts" || tag.name == "cellXfs") list = tag.name;
    const std::size_t id = count_in(tag["numFmtId"]);
    if (list == "cellXfs" && tag.name == "xf")
      styles_.push_back(formats.contains(id) ? formats[id] : Style::number);
    if (list != "numFmts" || tag.name != "numFmt") return;
    if (++declared > max_number_formats) {
      refuse("{}: has over {} number formats, which is past the limit. Save the sheet as CSV.",
             zip_.source(), max_number_formats);
    }
    const std::string letters = date_letters(tag["formatCode"]);
    const bool clock = letters.find_first_of("ydYD") == std::string::npos &&
                       letters.find_first_of("hsHS") != std::string::npos;
    formats[id] = clock ? Style::time : Style::date;
    if (letters.empty()) formats[id] = Style::number;
  };
  parse_xml(zip_, part, {open, [&](std::string_view name, std::string_view) {
                           if (name == list) list.clear();
                         }});
}

void Workbook::read_strings(const std::string& part) {
  Spool spool(zip_.bytes().room());
  RichText rich;
  parse_xml(zip_, part,
            {[&](const XmlTag& tag) { rich.open(tag.name); },
             [&](std::string_view name, std::string_view text) {
               rich.close(name, text);
               if (name != "si") return;
               const std::string whole = rich.take();
               spool.append(whole);
               string_starts_.push_back(string_starts_.back() + whole.size());
             }});
  strings_ = std::move(spool).finish();
}

std::vector<MergedRange> Workbook::read(const Sheet& sheet,
                                        const std::function<void(const SheetCell&)>& take) const {
  SheetReader reader(*this, sheet, take);
  parse_xml(zip_, sheet.part,
            {std::bind_front(&SheetReader::open, &reader),
             std::bind_front(&SheetReader::close, &reader)});
  return std::move(reader.merged);
}

}  // namespace rankstream::io
