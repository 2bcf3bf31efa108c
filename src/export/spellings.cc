#include "export/spellings.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "io/letter_case.h"
#include "io/number.h"
#include "io/unicode.h"
#include "io/unicode_tables.h"
#include "table/csv_cell.h"

namespace rankstream::exporting {
namespace {

void add_equal_values(const std::string& level, std::vector<std::string>& texts) {
  if (const auto number = io::parse_plain_number(level); number && std::isfinite(*number)) {
    const std::string plain = table::spell_number(*number);
    texts.insert(texts.end(), {plain, "0" + plain, "00" + plain, "+" + plain});
    for (const int digits : {1, 2, 3, 6}) texts.push_back(fmt::format("{:.{}f}", *number, digits));
  } else if (level.size() > 15 && level[4] == '-' && level[13] == ':') {
    for (const char between : {' ', 'T'}) {
      const std::string time = level.substr(0, 10) + between + level.substr(11, 8);
      for (const char* end : {"", "Z", "+00:00", ":00", ".000"}) texts.push_back(time + end);
    }
  }
}

// Every mixture of the cases of its letters beyond ASCII, or if those are many, the usual ones.
std::vector<std::string> cases_of(const std::string& text) {
  constexpr std::size_t most_mixtures = 32;
  std::vector<std::string> mixtures{""};
  std::string swapped;
  for (std::string_view rest = text; !rest.empty();) {
    std::size_t length = 1;
    while (length < rest.size() && (static_cast<unsigned char>(rest[length]) & 0xC0U) == 0x80U)
      ++length;
    const std::string letter(rest.substr(0, length));
    rest.remove_prefix(length);
    const std::string upper = io::upper_case(letter, false);
    const std::string other = upper != letter || length == 1 ? upper : io::fold(letter);
    swapped += other;
    const std::size_t count = mixtures.size();
    for (std::size_t k = 0; k < count; ++k) {
      if (length > 1 && other != letter && count < most_mixtures)
        mixtures.push_back(mixtures[k] + other);
      mixtures[k] += letter;
    }
  }
  mixtures.insert(mixtures.end(),
                  {swapped, io::fold(text), io::upper_case(text, false), io::upper_case(text, true),
                   io::from_code_points(io::decomposed(text, false))});
  return mixtures;
}

}  // namespace

Spellings::Spellings(const encode::CategoryCode& code, const spec::DataSpec& spec)
    : code_(code), spec_(spec), finder_(code.levels) {}

std::size_t Spellings::level_of(const std::string& text, bool stray) const {
  const bool gap = spec_.input(code_.input).reading->literal
                       ? trim(text).empty()
                       : table::is_missing(trim(text), {.missing = spec_.missing});
  return gap ? code_.find(NAN)
             : std::min(stray ? finder_.find_stray(text) : finder_.find(text), code_.listed());
}

std::vector<std::string> Spellings::plain() const {
  std::vector<std::string> texts{"True", "TRUE", "true", "False", "FALSE", "false", "0", "1"};
  texts.insert(texts.end(), usual_gaps.begin(), usual_gaps.end());
  if (spec_.missing) texts.insert(texts.end(), spec_.missing->begin(), spec_.missing->end());
  for (const std::string& level : code_.levels) {
    texts.push_back(level);
    add_equal_values(level, texts);
  }
  return texts;
}

std::vector<std::string> Spellings::untidy() const {
  std::vector<std::string> texts = code_.variants;
  // Databases pad a column's texts to one width, and spreadsheets leave other blanks around them.
  constexpr std::size_t most_padded = 300;
  constexpr std::size_t widest = 40;
  std::vector<std::string> padded(usual_gaps.begin(), usual_gaps.end());
  if (spec_.missing) padded.insert(padded.end(), spec_.missing->begin(), spec_.missing->end());
  std::ranges::copy(code_.levels | std::views::take(most_padded), std::back_inserter(padded));
  for (const std::string& level : padded) {
    for (std::size_t count = 2; count + level.size() <= widest; ++count)
      texts.push_back(level + std::string(count, ' '));
    for (const char* blank : {"   ", "\t", "\n", "\xC2\xA0"})
      texts.insert(texts.end(), {blank + level, level + blank});
  }
  for (const std::string& text : plain()) {
    std::vector<std::string> cases = cases_of(text);
    std::ranges::sort(cases);
    cases.erase(std::ranges::unique(cases).begin(), cases.end());
    for (const std::string& own : cases)
      texts.insert(texts.end(), {own, " " + own, own + " ", " " + own + " ", "  " + own});
  }
  return texts;
}

}  // namespace rankstream::exporting
