#include "export/c_words.h"

#include "export/c_unicode.h"
#include "io/unicode_tables.h"

namespace rankstream::exporting {
namespace {

constexpr const char* composing = R"(
/* What two characters compose to, or else 0. Hangul syllables follow a rule. */
static uint32_t @_composed(uint32_t first, uint32_t second) {{
  if (first - 0x1100 < 19 && second - 0x1161 < 21)
    return 0xAC00 + ((first - 0x1100) * 21 + second - 0x1161) * 28;
  if (first - 0xAC00 < 11172 && (first - 0xAC00) % 28 == 0 && second - 0x11A8 < 27)
    return first + second - 0x11A7;
  for (size_t k = @_rank({firsts}, {pairs}, first); k > 0 && {firsts}[k - 1] == first; --k) {{
    if ({seconds}[k - 1] == second) return {composites}[k - 1];
  }}
  return 0;
}}

/* The next few characters, folded and composed. */
static size_t @_next_letters(const unsigned char **text, uint32_t run[@_run_room]) {{
  const size_t count = @_next_run(&{alphabet}, text, run);
  size_t kept = 0, starter = count;
  unsigned last = 0;
  for (size_t i = 0; i < count; ++i) {{
    const unsigned own = @_class(&{alphabet}, run[i]);
    const int meets = starter < count && (starter + 1 == kept || last < own);
    const uint32_t both = meets ? @_composed(run[starter], run[i]) : 0;
    if (both != 0) {{
      run[starter] = both;
      continue;
    }}
    if (own == 0) starter = kept;
    last = own;
    run[kept++] = run[i];
  }}
  return kept;
}}

/* 0 parts words, 1 is a letter, and 2 is a word by itself. */
static unsigned @_role(uint32_t point) {{ return {roles}[@_rank({starts}, {runs}, point) - 1]; }}
)";

constexpr const char* scanning = R"(
typedef struct {
  int grams;
  size_t count;
  const uint32_t *buckets;
  const float *weights;
} @_vocabulary;

/* A text is read again for each batch of its terms, so that its length needs no memory. */
enum { @_term_room = 192 };
typedef struct {
  size_t count, first;
  uint32_t places[@_term_room];
  float weights[@_term_room];
} @_terms;

static uint64_t @_scramble(uint64_t key, uint64_t position) {
  uint64_t x = key + (position + 1) * UINT64_C(0x9E3779B97F4A7C15);
  x = (x ^ x >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  x = (x ^ x >> 27) * UINT64_C(0x94D049BB133111EB);
  return x ^ x >> 31;
}

/* Counts a term, if it is among the lowest that no earlier batch had. */
static void @_count(const @_vocabulary *known, uint64_t hash, @_terms *terms) {
  const size_t after = @_rank(known->buckets, known->count, (uint32_t)(hash >> 40));
  if (after <= terms->first || known->buckets[after - 1] != hash >> 40) return;
  const uint32_t place = (uint32_t)(after - 1);
  const size_t k = @_rank(terms->places, terms->count, place);
  if (k > 0 && terms->places[k - 1] == place) {
    terms->weights[k - 1] += 1;
  } else if (k < @_term_room) {
    if (terms->count < @_term_room) ++terms->count;
    for (size_t i = terms->count - 1; i > k; --i) {
      terms->places[i] = terms->places[i - 1];
      terms->weights[i] = terms->weights[i - 1];
    }
    terms->places[k] = place;
    terms->weights[k] = 1;
  }
}

/* The word so far: its CRC-32, and its last two characters as the bytes of their UTF-8. */
typedef struct {
  size_t letters, earlier;
  uint32_t crc, last[2];
  uint64_t before;
} @_word;

static void @_add_letter(const @_vocabulary *known, uint32_t point, @_word *word, @_terms *terms) {
  const unsigned more = point < 0x80 ? 0u : point < 0x800 ? 1u : point < 0x10000 ? 2u : 3u;
  uint32_t bytes = 0;
  if (word->letters == 0) word->crc = 0xFFFFFFFF;
  for (unsigned k = 0; k <= more; ++k) {
    const uint32_t bits = point >> 6 * (more - k);
    const uint32_t byte = k > 0 ? 0x80 | (bits & 0x3F) : more > 0 ? (0xFF80u >> more & 0xFF) | bits : bits;
    bytes = bytes << 8 | byte;
    word->crc ^= byte;
    for (int bit = 0; bit < 8 && !known->grams; ++bit)
      word->crc = word->crc >> 1 ^ (word->crc & 1 ? 0xEDB88320 : 0);
  }
  if (known->grams && word->letters > 0)
    @_count(known, @_scramble(@_scramble(@_scramble(0, word->last[0]), word->last[1]), bytes), terms);
  word->last[0] = word->letters++ > 0 ? word->last[1] : ' ';
  word->last[1] = bytes;
}

static void @_end_word(const @_vocabulary *known, @_word *word, @_terms *terms) {
  if (word->letters == 0) return;
  if (known->grams) {
    @_add_letter(known, ' ', word, terms);
  } else {
    const uint64_t hash = @_scramble(0, word->crc ^ 0xFFFFFFFF);
    if (word->earlier++ > 0) @_count(known, @_scramble(word->before, hash), terms);
    @_count(known, word->before = hash, terms);
  }
  word->letters = 0;
}

static int @_next_terms(const @_vocabulary *known, const char *given, @_terms *terms) {
  @_word word = {0, 0, 0, {0, 0}, 0};
  if (terms->count > 0 && terms->count < @_term_room) return 0;
  if (terms->count > 0) terms->first = (size_t)terms->places[terms->count - 1] + 1;
  terms->count = 0;
  for (const unsigned char *text = (const unsigned char *)given; *text != 0;) {
    uint32_t run[@_run_room];
    const size_t count = @_next_letters(&text, run);
    for (size_t i = 0; i < count; ++i) {
      const unsigned role = @_role(run[i]);
      if (role != 1) @_end_word(known, &word, terms);
      if (role != 0) @_add_letter(known, run[i], &word, terms);
      if (role == 2) @_end_word(known, &word, terms);
    }
  }
  @_end_word(known, &word, terms);
  for (size_t i = 0; i < terms->count; ++i)
    terms->weights[i] = (1 + logf(terms->weights[i])) * known->weights[terms->places[i]];
  return terms->count > 0;
}
)";

void add_letters(CFile& file) {
  const std::string alphabet = add_alphabet(file, true, std::nullopt);
  std::array<io::CodePoints, 3> pairs;
  for (const auto& entry : io::compositions()) {
    for (std::size_t k = 0; k < pairs.size(); ++k) pairs.at(k).push_back(entry.at(k));
  }
  io::CodePoints starts;
  std::vector<std::uint8_t> roles;
  for (std::uint32_t point = 0; point <= 0x110000; ++point) {
    const auto role = static_cast<std::uint8_t>(io::word_role(point));
    if (!roles.empty() && roles.back() == role) continue;
    starts.push_back(point);
    roles.push_back(role);
  }
  const std::array tables{file.table("firsts", pairs[0]), file.table("seconds", pairs[1]),
                          file.table("composites", pairs[2]), file.table("starts", starts),
                          file.table("roles", roles)};
  file.add(fmt::format(composing, fmt::arg("alphabet", alphabet),
                       fmt::arg("pairs", pairs[0].size()), fmt::arg("firsts", tables[0]),
                       fmt::arg("seconds", tables[1]), fmt::arg("composites", tables[2]),
                       fmt::arg("starts", tables[3]), fmt::arg("roles", tables[4]),
                       fmt::arg("runs", starts.size())));
}

}  // namespace

std::vector<std::string> add_vocabularies(CFile& file, const std::vector<encode::WordCode>& codes) {
  if (codes.empty()) return {};
  add_letters(file);
  file.add(scanning);
  std::vector<std::string> names;
  for (const encode::WordCode& code : codes) {
    io::CodePoints hashes;
    for (const float bucket : code.buckets)
      hashes.push_back(static_cast<std::uint32_t>(std::clamp(bucket, 0.0F, 0x1p24F)));
    const std::string buckets = file.table("buckets", hashes);
    const std::string weights = file.table("rarities", code.weights);
    file.add(fmt::format("static const @_vocabulary {} = {{{:d}, {}, {}, {}}};\n",
                         names.emplace_back(buckets + "_vocabulary"), code.grams, hashes.size(),
                         buckets, weights));
  }
  return names;
}

}  // namespace rankstream::exporting
