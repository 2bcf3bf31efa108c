#include "export/c_levels.h"

#include <bit>
#include <cmath>
#include <map>

#include "export/c_unicode.h"
#include "export/spellings.h"
#include "io/number.h"
#include "io/unicode_tables.h"

namespace rankstream::exporting {

const CPiece find_piece{R"(
static size_t @_find(const double *keys, size_t count, double key) {
  const double *first = keys;
  for (size_t left = count; left > 1; left -= left / 2) first += first[left / 2] <= key ? left / 2 : 0;
  return count > 0 && *first <= key && *first >= key ? (size_t)(first - keys) : count;
}
)"};

namespace {

// The three forms of a text start their hashes differently, so that one table holds them all.
enum class Form : std::uint64_t { written = 1, tidy = 2, folded = 3 };

const CPiece level_piece{R"(
/* A hash table of a column's spellings, and the values of its levels that are numbers. */
typedef struct {
  size_t mask, numeric;
  uint32_t other;
  const uint64_t *hashes;
  const uint32_t *levels;
  const double *numbers;
  const uint32_t *number_levels;
  const @_alphabet *alphabets[2];
} @_levels;

static uint64_t @_mix(uint64_t hash, uint32_t point) {
  return ((hash << 23 | hash >> 41) ^ point) * UINT64_C(0x9E3779B97F4A7C15);
}

/* The slot that holds the hash, or else a free one, which holds 0. */
static size_t @_slot(const @_levels *known, uint64_t hash) {
  size_t slot = (size_t)(hash >> 40) & known->mask;
  while (known->hashes[slot] != (hash | 1) && known->hashes[slot] != 0) slot = (slot + 1) & known->mask;
  return slot;
}

/* A decimal number that fills the text, or else NAN. */
static double @_number(const unsigned char *text, const unsigned char *end) {
  const double sign = text < end && *text == '-' ? -1 : 1;
  double digits = 0, power = 0, exponent = 0;
  int pointed = 0, counted = 0;
  if (text < end && (*text == '-' || *text == '+')) ++text;
  for (; text < end && ((*text >= '0' && *text <= '9') || (*text == '.' && !pointed)); ++text) {
    if (*text == '.') { pointed = 1; continue; }
    digits = 10 * digits + (*text - '0');
    power -= pointed;
    counted = 1;
  }
  if (end - text > 1 && (*text == 'e' || *text == 'E')) {
    const double way = *++text == '-' ? -1 : 1;
    if (end - text > 1 && (*text == '-' || *text == '+')) ++text;
    for (; text < end && *text >= '0' && *text <= '9'; ++text) exponent = 10 * exponent + (*text - '0');
    power += way * exponent;
  }
  if (!counted || text != end) return (double)NAN;
  return sign * (power < 0 ? digits / pow(10, -power) : digits * pow(10, power));
}

/* Without the spaces around it, with its case and then without, and at last by its number. */
static uint32_t @_stray_level(const @_levels *known, const unsigned char *text) {
  const unsigned char *end = text;
  while (*text == ' ' || *text == '\t' || *text == '\n' || (*text == 0xC2 && text[1] == 0xA0))
    end = text += *text == 0xC2 ? 2 : 1;
  for (const unsigned char *next = text; *next != 0; ++next) {
    if (*next == 0xC2 && next[1] == 0xA0) ++next;
    else if (*next != ' ' && *next != '\t' && *next != '\n') end = next + 1;
  }
  for (unsigned form = 0; form < 2; ++form) {
    uint64_t hash = (uint64_t)(2 + form) << 32, trimmed = hash;
    for (const unsigned char *next = text; next < end;) {
      uint32_t run[@_run_room];
      const size_t count = @_next_run(known->alphabets[form], &next, run);
      for (size_t i = 0; i < count; ++i) {
        hash = @_mix(hash, run[i]);
        if (run[i] != 0xA0) trimmed = hash;
      }
    }
    const size_t slot = @_slot(known, trimmed);
    if (known->hashes[slot] != 0) return known->levels[slot];
  }
  const double x = known->numeric > 0 ? @_number(text, end) : (double)NAN;
  if (!(fabs(x) < 9007199254740992.0)) return known->other;
  const size_t k = @_find(known->numbers, known->numeric, x > floor(x) ? (double)(float)x : x);
  return k < known->numeric ? known->number_levels[k] : known->other;
}

static uint32_t @_level(const @_levels *known, const char *given) {
  const unsigned char *text = (const unsigned char *)(given != NULL ? given : "");
  uint64_t hash = UINT64_C(1) << 32;
  for (const unsigned char *next = text; *next != 0; ++next) hash = @_mix(hash, *next);
  const size_t slot = @_slot(known, hash);
  return known->hashes[slot] != 0 ? known->levels[slot] : @_stray_level(known, text);
}
)",
                         {&run_piece, &find_piece}};

std::uint64_t hash_of(const std::string& text, Form form) {
  io::CodePoints points;
  if (form == Form::written) {
    for (const unsigned char byte : text) points.push_back(byte);
  } else {
    points = io::decomposed(trim(text), form == Form::folded);
  }
  std::uint64_t hash = static_cast<std::uint64_t>(form) << 32U;
  for (const std::uint32_t point : points)
    hash = (std::rotl(hash, 23) ^ point) * 0x9E3779B97F4A7C15U;
  return hash | 1U;
}

// A tidy form is listed only where the folded one would give another level.
std::map<std::uint64_t, std::size_t> hash_spellings(const encode::CategoryCode& code,
                                                    const spec::DataSpec& spec) {
  const Spellings spellings(code, spec);
  std::map<std::uint64_t, std::size_t> levels{{hash_of("", Form::written), code.find(NAN)}};
  const auto add_folded = [&](const std::string& text, std::size_t level) {
    if (level != code.listed()) levels.emplace(hash_of(text, Form::folded), level);
  };
  // Only the usual words for a gap count in any case.
  for (std::size_t k = 0; k < (spec.missing ? 1 : usual_gaps.size()); ++k)
    add_folded(usual_gaps.at(k), spellings.level_of(usual_gaps.at(k), true));
  for (const std::string& level : code.levels) {
    levels.emplace(hash_of(level, Form::written), spellings.level_of(level));
    add_folded(level, spellings.finder().find_stray(level));
  }
  for (const std::string& text : spellings.plain()) {
    const std::size_t level = spellings.level_of(text);
    const auto found = levels.find(hash_of(text, Form::folded));
    const auto number = io::parse_plain_number(text);
    const std::size_t by_number = number ? spellings.finder().find(*number) : absent;
    if (level != (found != levels.end() ? found->second : std::min(by_number, code.listed())))
      levels.emplace(hash_of(text, Form::tidy), level);
  }
  return levels;
}

}  // namespace

void CLevels::add_alphabets() {
  for (const bool fold_case : {false, true}) {
    std::set<std::uint32_t> wanted;
    const auto add = [&](const std::vector<std::string>& texts) {
      for (const std::string& text : texts) {
        for (const std::uint32_t point : io::decomposed(text, fold_case)) wanted.insert(point);
      }
    };
    for (const encode::CategoryCode& code : encoder_.categories) add(code.levels);
    if (columns_.spec.missing) add(*columns_.spec.missing);
    alphabets_.at(fold_case ? 1 : 0) = "&" + add_alphabet(file_, fold_case, wanted);
  }
}

std::string CLevels::level(const encode::CategoryCode& code) {
  if (file_.use(level_piece)) add_alphabets();
  const std::map<std::uint64_t, std::size_t> listed = hash_spellings(code, columns_.spec);
  std::vector<std::uint64_t> hashes(std::bit_ceil(listed.size() * 3 / 2 + 1));
  std::vector<std::uint32_t> levels(hashes.size());
  for (const auto& [hash, level] : listed) {
    std::size_t slot = (hash >> 40U) % hashes.size();
    while (hashes[slot] != 0) slot = (slot + 1) % hashes.size();
    hashes[slot] = hash;
    levels[slot] = static_cast<std::uint32_t>(level);
  }
  std::vector<double> numbers;
  std::vector<std::uint32_t> number_levels;
  const spec::LevelFinder finder(code.levels);
  for (const auto& [number, level] : finder.numbers()) {
    numbers.push_back(number);
    number_levels.push_back(static_cast<std::uint32_t>(level));
  }
  const std::vector tables{file_.table("hashes", hashes), file_.table("levels", levels),
                           file_.table("values", numbers), file_.table("levels", number_levels)};
  const std::string name = tables[0] + "_levels";
  file_.add(fmt::format("static const @_levels {} = {{\n    {}, {}, {}, {},\n    {{{}}}}};\n", name,
                        hashes.size() - 1, numbers.size(), code.listed(), fmt::join(tables, ", "),
                        fmt::join(alphabets_, ", ")));
  return fmt::format("@_level(&{}, {})", name, columns_.cell(code.input));
}

}  // namespace rankstream::exporting
