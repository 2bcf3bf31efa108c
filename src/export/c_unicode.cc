#include "export/c_unicode.h"

#include <algorithm>

#include "io/unicode_tables.h"

namespace rankstream::exporting {

const CPiece run_piece{R"(
/* How many of some ascending keys are at most `key`. */
static size_t @_rank(const uint32_t *keys, size_t count, uint32_t key) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    if (keys[middle] <= key) low = middle + 1; else count = middle;
  }
  return low;
}

/* The characters that decompose, with where their parts start, and the combining marks. */
typedef struct {
  int folds;
  size_t changing, marking;
  const uint32_t *changed, *starts, *parts, *marks;
  const uint8_t *classes;
} @_alphabet;

enum { @_run_room = 72 };

static unsigned @_class(const @_alphabet *alphabet, uint32_t point) {
  const size_t k = point < 128 ? 0 : @_rank(alphabet->marks, alphabet->marking, point);
  return k > 0 && alphabet->marks[k - 1] == point ? alphabet->classes[k - 1] : 0u;
}

/* Reads one character of UTF-8. A stray byte is U+FFFD. */
static uint32_t @_decode(const unsigned char **text) {
  uint32_t point = *(*text)++;
  if (point < 128) return point;
  if (point < 0xC2 || point > 0xF4) return 0xFFFD;
  unsigned more = point < 0xE0 ? 1u : point < 0xF0 ? 2u : 3u;
  for (point &= 0x3Fu >> more; more > 0; --more) {
    if ((**text & 0xC0) != 0x80) return 0xFFFD;
    point = point << 6 | (*(*text)++ & 0x3Fu);
  }
  return point;
}

/* Decomposes a character and those after it that may combine with it. Returns how many came out. */
static size_t @_next_run(const @_alphabet *alphabet, const unsigned char **text,
                         uint32_t run[@_run_room]) {
  size_t count = 0;
  do {
    const unsigned char *before = *text;
    uint32_t point = @_decode(text);
    if (count >= 32 && @_class(alphabet, point) == 0 && (point < 0x1161 || point > 0x11C2)) {
      *text = before;
      break;
    }
    const size_t k = point < 128 ? 0 : @_rank(alphabet->changed, alphabet->changing, point);
    if (k > 0 && alphabet->changed[k - 1] == point) {
      for (size_t i = alphabet->starts[k - 1]; i < alphabet->starts[k]; ++i)
        run[count++] = alphabet->parts[i];
    } else {
      run[count++] = alphabet->folds && point >= 'A' && point <= 'Z' ? point + 32 : point;
    }
  } while (**text >= 128 && count + 8 < @_run_room);
  for (size_t i = 1; i < count; ++i) {
    const uint32_t point = run[i];
    const unsigned own = @_class(alphabet, point);
    size_t k = i;
    for (; own > 0 && k > 0 && @_class(alphabet, run[k - 1]) > own; --k) run[k] = run[k - 1];
    run[k] = point;
  }
  return count;
}
)"};

std::string add_alphabet(CFile& file, bool fold_case,
                         const std::optional<std::set<std::uint32_t>>& wanted) {
  file.use(run_piece);
  io::CodePoints changed;
  io::CodePoints starts{0};
  io::CodePoints parts;
  io::CodePoints marks;
  std::vector<std::uint8_t> classes;
  const auto is_wanted = [&](std::uint32_t point) { return !wanted || wanted->contains(point); };
  for (std::uint32_t point = 0x80; point < io::plain_points; ++point) {
    if (const std::uint32_t own = io::combining_class(point); own > 0 && is_wanted(point)) {
      marks.push_back(point);
      classes.push_back(static_cast<std::uint8_t>(own));
    }
    const io::CodePoints own = io::decomposed(point, fold_case);
    if ((own.size() == 1 && own[0] == point) || (!wanted && io::is_hangul_syllable(point)) ||
        !std::ranges::all_of(own, is_wanted))
      continue;
    changed.push_back(point);
    parts.insert(parts.end(), own.begin(), own.end());
    starts.push_back(static_cast<std::uint32_t>(parts.size()));
  }
  const std::vector tables{file.table("changed", changed), file.table("starts", starts),
                           file.table("parts", parts), file.table("marks", marks),
                           file.table("classes", classes)};
  std::string name = tables[0] + "_alphabet";
  file.add(fmt::format("static const @_alphabet {} = {{\n    {:d}, {}, {}, {}}};\n", name,
                       fold_case, changed.size(), marks.size(), fmt::join(tables, ", ")));
  return name;
}

}  // namespace rankstream::exporting
