#include "export/c_row.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "export/c_words.h"

namespace rankstream::exporting {
namespace {

const CPiece clamp_piece{R"(
static double @_clamp(double x, double lowest, double highest) {
  x = x < lowest ? lowest : x;
  return x > highest ? highest : x;
}
)"};

// As encode::part_of. The parts are numbered as in encode::Part.
const CPiece date_piece{R"(
/* A date's season, month, day of the month, weekday, hour, day, or day and hour. */
static double @_date_part(int part, double cell) {
  if (isnan(cell)) return cell;
  const double days = (double)(float)@_clamp(cell, -719162, 2932896);
  /* Days count from 0000-03-01, so that whole division rounds down and a leap day ends its year. */
  const uint32_t hours = (uint32_t)(days * 24 + 0.025 + 24 * 719468.0), shifted = hours / 24;
  const double day = shifted - 719468.0;
  const uint32_t within = ((4 * shifted + 3) % 146097 / 4 * 4 + 3) % 1461 / 4;
  const uint32_t month = (5 * within + 2) / 153;
  switch (part) {
    case 1: return (400 * (shifted + 11017) % 146097) / 146097.0;
    case 2: return month < 10 ? month + 3 : month - 9;
    case 3: return within - (153 * month + 2) / 5 + 1;
    case 4: return (shifted + 3) % 7;
    case 5: return (days - day) * 24;
    case 6: return day;
    default: return hours - 24 * 719468.0;
  }
}
)",
                        {&clamp_piece}};
static_assert(encode::hour_slack == 0.025 && encode::first_day == -719162 &&
              encode::last_day == 2932896 && static_cast<int>(encode::Part::day) == 6);

// As NumberCode::place.
const CPiece place_piece{R"(
/* From 0 at the first knot to 1 at the last, in equal steps from knot to knot. */
static float @_place(double x, const double *knots, size_t count) {
  const double *below = knots;
  if (count < 2) return 0;
  x = @_clamp(x, knots[0], knots[count - 1]);
  for (size_t left = count - 1; left > 1; left -= left / 2) below += below[left / 2] <= x ? left / 2 : 0;
  return ((float)(below - knots) + (float)((x - below[0]) / (below[1] - below[0]))) / (float)(count - 1);
}
)",
                         {&clamp_piece}};

// As Imputer::fill. Each column has its center, factor, lowest and highest value.
constexpr const char* imputing = R"(
/* Fills gaps that training never had with what the other numbers suggest, by conjugate gradients. */
static void @_impute(double *cells) {{
  double known[{count}], found[{count}], rest[{count}], way[{count}], bent[{count}], before = 0;
  size_t gaps[{count}], count = 0;
  int wanted = 0;
  for (size_t j = 0; j < {count}; ++j) wanted |= {filled}[j] && isnan(cells[{cells}[j]]);
  if (!wanted) return;
  for (size_t j = 0; j < {count}; ++j) {{
    const double x = cells[{cells}[j]], *own = {constants} + 4 * j;
    known[j] = isnan(x) ? 0 : (@_clamp(x, own[2], own[3]) - own[0]) * own[1];
    if (isnan(x)) gaps[count++] = j;
  }}
  for (size_t a = 0; a < count; ++a) {{
    found[a] = rest[a] = 0;
    for (size_t j = 0; j < {count}; ++j) rest[a] -= {precision}[gaps[a] * {count} + j] * known[j];
    way[a] = rest[a];
    before += rest[a] * rest[a];
  }}
  for (size_t step = 0; step < count && step < {steps}; ++step) {{
    double curve = 0, after = 0;
    for (size_t a = 0; a < count; ++a) {{
      bent[a] = 0;
      for (size_t b = 0; b < count; ++b) bent[a] += {precision}[gaps[a] * {count} + gaps[b]] * way[b];
      curve += way[a] * bent[a];
    }}
    for (size_t a = 0; a < count; ++a) {{
      found[a] += before / fmax(curve, {least}) * way[a];
      rest[a] -= before / fmax(curve, {least}) * bent[a];
      after += rest[a] * rest[a];
    }}
    for (size_t a = 0; a < count; ++a) way[a] = rest[a] + after / fmax(before, {least}) * way[a];
    before = after;
  }}
  for (size_t a = 0; a < count; ++a) {{
    const double *own = {constants} + 4 * gaps[a];
    if ({filled}[gaps[a]]) cells[{cells}[gaps[a]]] = @_clamp(own[0] + found[a] / own[1], own[2], own[3]);
  }}
}}
)";

constexpr const char* scaling_numbers = R"(  for (size_t j = 0; j < {count}; ++j) {{
    const double x = {value}, *own = {constants} + 4 * j;
    row->scaled[j] = isnan(x) ? 0 : (float)((@_clamp(x, own[2], own[3]) - own[0]) * own[1]);
    row->places[j] = isnan(x) ? -1 : {place};
  }}
)";

constexpr const char* projecting = R"(  {{
    uint32_t all[{count}];
    for (uint32_t j = 0; j < {count}; ++j) all[j] = j;
    @_sum_rows({zeros}, {basis}, {width}, all, row->scaled, {count}, row->projected);
  }}
)";

std::size_t at_least_one(std::size_t count) { return std::max<std::size_t>(count, 1); }

}  // namespace

CRow::CRow(CFile& file, const CColumns& columns, const model::Model& model)
    : file_(file),
      columns_(columns),
      spec_(model.spec),
      encoder_(model.encoder),
      levels_(file, columns, model.encoder),
      has_codes_(!gap_codes(spec_).empty()),
      vocabularies_(add_vocabularies(file, encoder_.words)) {
  std::string body = code_numbers(model.wanted());
  body += code_levels();
  body += code_words();
  body += code_bins();
  const std::string imputed = impute();
  const std::string cells = read_cells();
  const std::size_t numbers = at_least_one(encoder_.numbers.size());
  const std::string projected =
      body.find("row->projected") == std::string::npos
          ? ""
          : fmt::format("  @_ALIGNED float projected[{}];\n",
                        round_up(encoder_.basis.columns(), vector_floats));
  file_.add(fmt::format(
      "\ntypedef struct {{\n{0}  float scaled[{1}], places[{1}], lengths[{2}];\n"
      "  uint32_t levels[{3}];\n  uint8_t bins[{4}];\n  const char *texts[{2}];\n"
      "  const double *numbers;\n}} @_row;\n\n"
      "static void @_read_row({5}, @_row *row) {{\n  (void)texts;\n  row->numbers = numbers;\n"
      "{6}{7}{8}}}\n",
      projected, numbers, at_least_one(encoder_.words.size()),
      at_least_one(encoder_.categories.size()), at_least_one(encoder_.binning.codes.size()),
      columns_parameters, cells, imputed, body));
}

std::string CRow::number_at(std::string_view cell) const {
  std::string text(cell);
  for (const double code : gap_codes(spec_))
    text = fmt::format("({} == {} ? (double)NAN : {})", cell, c_number(code), text);
  return text;
}

std::string CRow::number(std::size_t input, std::string_view numbers) const {
  const std::string cell = fmt::format("{}[{}]", numbers, columns_.positions[input]);
  return spec_.input(input).kind == table::Kind::number ? number_at(cell) : cell;
}

std::string CRow::is_gap(std::size_t input) {
  return spec_.input(input).kind == table::Kind::text ? levels_.is_gap(input)
                                                      : fmt::format("isnan({})", number(input));
}

std::string CRow::terms_loop(std::size_t code) const {
  return fmt::format(
      "  for (@_terms terms = {{0, 0, {{0}}, {{0}}}}; @_next_terms(&{}, row->texts[{}], &terms);)\n"
      "    for (size_t i = 0; i < terms.count; ++i)",
      vocabularies_[code], code);
}

std::size_t CRow::cell(std::size_t input) {
  return cells_.try_emplace(input, cells_.size()).first->second;
}

std::string CRow::part(std::size_t input, encode::Part part) {
  std::string value = fmt::format("cells[{}]", cell(input));
  if (part == encode::Part::value) return value;
  file_.use(date_piece);
  return fmt::format("@_date_part({}, {})", static_cast<int>(part), value);
}

// It comes last, when all the inputs that are wanted are known.
std::string CRow::read_cells() {
  if (cells_.empty()) return {};
  std::vector<std::uint32_t> sources(cells_.size());
  std::string dates;
  for (const auto& [input, place] : cells_) {
    sources[place] = static_cast<std::uint32_t>(columns_.positions[input]);
    if (has_codes_ && spec_.input(input).kind == table::Kind::date)
      dates += fmt::format("  cells[{}] = {};\n", place, number(input));
  }
  std::string text =
      fmt::format("  double cells[{0}];\n  for (size_t j = 0; j < {0}; ++j) cells[j] = {1};\n{2}",
                  cells_.size(),
                  number_at(fmt::format("numbers[{}[j]]", file_.table("sources", sources))), dates);
  for (const auto& [input, low, high] : spec_.fences) {
    if (cells_.contains(input))
      text += fmt::format("  if (cells[{0}] < {1} || cells[{0}] > {2}) cells[{0}] = (double)NAN;\n",
                          cells_[input], c_number(low), c_number(high));
  }
  return text;
}

std::string CRow::impute() {
  const encode::Imputer& imputer = encoder_.imputer;
  if (imputer.columns.empty()) return {};
  std::vector<std::uint32_t> cells;
  std::vector<std::uint8_t> filled;
  std::vector<double> constants;
  for (const encode::Imputer::Column& own : imputer.columns) {
    cells.push_back(static_cast<std::uint32_t>(cell(own.input)));
    filled.push_back(own.filled ? 1 : 0);
    constants.insert(constants.end(), {own.center, own.factor, own.lowest, own.highest});
  }
  file_.use(clamp_piece);
  const std::array tables{file_.table("cells", cells), file_.table("filled", filled),
                          file_.table("constants", constants),
                          file_.table("precision", imputer.precision)};
  file_.add(fmt::format(imputing, fmt::arg("count", cells.size()), fmt::arg("cells", tables[0]),
                        fmt::arg("filled", tables[1]), fmt::arg("constants", tables[2]),
                        fmt::arg("precision", tables[3]), fmt::arg("steps", encode::Imputer::steps),
                        fmt::arg("least", encode::Imputer::least_divisor)));
  return "  @_impute(cells);\n";
}

std::string CRow::code_numbers(const encode::Wanted& wanted) {
  const std::size_t count = encoder_.numbers.size();
  if (count == 0 || !(wanted.numbers || wanted.projected)) return {};
  std::vector<std::uint32_t> cells;
  std::vector<std::uint8_t> parts;
  std::vector<double> constants;
  std::vector<double> knots;
  std::vector<std::uint32_t> starts{0};
  for (const encode::NumberCode& code : encoder_.numbers) {
    cells.push_back(static_cast<std::uint32_t>(cell(code.input)));
    parts.push_back(static_cast<std::uint8_t>(code.part));
    constants.insert(constants.end(), {code.center, code.factor, code.lowest, code.highest});
    if (wanted.ramps) knots.insert(knots.end(), code.knots.begin(), code.knots.end());
    starts.push_back(static_cast<std::uint32_t>(knots.size()));
  }
  file_.use(clamp_piece);
  std::string value = fmt::format("cells[{}[j]]", file_.table("cells", cells));
  if (std::ranges::max(parts) > 0) {
    file_.use(date_piece);
    value = fmt::format("{0}[j] > 0 ? @_date_part({0}[j], {1}) : {1}", file_.table("parts", parts),
                        value);
  }
  std::string place = "0";
  if (!knots.empty()) {
    file_.use(place_piece);
    const std::string firsts = file_.table("starts", starts);
    place = fmt::format("@_place(x, {0} + {1}[j], {1}[j + 1] - {1}[j])",
                        file_.table("knots", knots), firsts);
  }
  std::string text = fmt::format(
      scaling_numbers, fmt::arg("count", count), fmt::arg("value", value),
      fmt::arg("constants", file_.table("constants", constants)), fmt::arg("place", place));
  if (!wanted.projected) return text;
  const std::string zeros = add_padded(file_, "zeros", FloatMatrix(1, encoder_.basis.columns()));
  return text + fmt::format(projecting, fmt::arg("count", count), fmt::arg("zeros", zeros),
                            fmt::arg("basis", add_padded(file_, "basis", encoder_.basis)),
                            fmt::arg("width", round_up(encoder_.basis.columns(), vector_floats)));
}

std::string CRow::code_levels() {
  std::string text;
  for (std::size_t c = 0; const encode::CategoryCode& code : encoder_.categories) {
    std::string level;
    if (code.keys.empty()) {
      level = levels_.level(code);
    } else {
      file_.use(find_piece);
      level =
          fmt::format("isnan(cells[{}]) ? {} : (uint32_t)@_find({}, {}, {}{})", cell(code.input),
                      code.find(NAN), file_.table("keys", code.keys), code.keys.size(),
                      code.float_keys ? "(double)(float)" : "", part(code.input, code.part));
    }
    text += fmt::format("  row->levels[{}] = {};\n", c++, level);
  }
  return text;
}

}  // namespace rankstream::exporting
