#include "io/unicode.h"

#include <iconv.h>
#include <uchardet/uchardet.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "io/json.h"
#include "io/spool.h"
#include "io/unicode_tables.h"

namespace rankstream::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t piece_bytes = mebibyte;

std::size_t line_at(const Bytes& text, std::size_t position) {
  std::size_t line = 1;
  for (std::size_t done = 0; done < position; done += piece_bytes) {
    text.reached(done);
    const std::string_view piece = text.view().substr(done, std::min(piece_bytes, position - done));
    line += static_cast<std::size_t>(std::ranges::count(piece, '\n'));
  }
  return line;
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;
  for (const unsigned char byte : text) bits |= byte;
  return bits < 0x80;
}

// Converts the bytes into `out`, or only checks them if that is null. Returns the
// position of the first that is not in the encoding, or else their size.
std::size_t convert(const Bytes& bytes, const std::string& encoding, Spool* out) {
  // Only on the way to UTF-32 does iconv refuse characters past the last of Unicode.
  iconv_t handle = iconv_open(out != nullptr ? "UTF-8" : "UTF-32LE", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) {
    refuse("The encoding {} is unknown. Give `encoding` a name that `iconv -l` shows.",
           in_quotes(encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(handle, iconv_close);
  std::string piece;
  std::size_t start = 0;
  std::string converted(4 * std::min(piece_bytes / 8, bytes.size()) + 16, '\0');
  while (start < bytes.size()) {
    piece.resize(std::min(piece_bytes / 8, bytes.size() - start));
    if (out == nullptr && bytes.in_memory() && is_ascii(bytes.view().substr(start, piece.size()))) {
      start += piece.size();
      continue;
    }
    bytes.copy(start, piece);
    char* in = piece.data();
    char* end = converted.data();
    std::size_t unread = out == nullptr && is_ascii(piece) ? 0 : piece.size();
    std::size_t room = converted.size();
    const bool stopped = iconv(handle, &in, &unread, &end, &room) == static_cast<std::size_t>(-1);
    // A character may be cut by the end of a piece, and then starts the next.
    const bool invalid = stopped && (errno == EILSEQ || unread == piece.size());
    if (out != nullptr) out->append({converted.data(), end});
    start += piece.size() - unread;
    if (invalid) break;
  }
  return start;
}

// uchardet reads only a few megabytes a second, so it gets the first cells that are not ASCII.
std::string foreign_cells(const Bytes& file, std::size_t start) {
  constexpr std::size_t enough = mebibyte / 4;
  std::string sample;
  for (std::string_view rest = file.view().substr(start);
       !rest.empty() && sample.size() < enough;) {
    file.reached(file.size() - rest.size());
    const std::string_view ahead = rest.substr(0, enough);
    const auto ends_cell = [](char c) { return c == ',' || c == ';' || (c >= 0 && c < ' '); };
    const std::string_view cell(ahead.begin(), std::ranges::find_if(ahead, ends_cell));
    rest.remove_prefix(std::min(cell.size() + 1, rest.size()));
    if (!is_ascii(cell)) sample.append(cell) += ' ';
  }
  return sample;
}

std::string legacy_encoding(std::string_view sample, std::string_view source) {
  const std::unique_ptr<uchardet, void (*)(uchardet_t)> detector(uchardet_new(), uchardet_delete);
  if (uchardet_handle_data(detector.get(), sample.data(), sample.size()) != 0)
    throw std::bad_alloc();
  uchardet_data_end(detector.get());
  const std::string name = uchardet_get_charset(detector.get());
  if (name.empty())
    refuse("{}: is not UTF-8, and its encoding is not clear. Name it with `encoding`.", source);
  // Windows extends the first four, and other rows of the same writer may use the extension. The
  // last two are out of use, and are what uchardet makes of Western text with few accents.
  static const std::map<std::string, std::string> meant{
      {"ISO-8859-1", "WINDOWS-1252"}, {"ISO-8859-9", "WINDOWS-1254"},
      {"SHIFT_JIS", "CP932"},         {"TIS-620", "CP874"},
      {"IBM852", "WINDOWS-1252"},     {"MAC-CENTRALEUROPE", "WINDOWS-1252"}};
  return meant.contains(name) ? meant.at(name) : name;
}

std::string detect(const Bytes& file, const std::string& usual, std::string_view source) {
  const std::string_view bytes = file.view();
  constexpr std::array marks{
      std::pair{"\xFF\xFE\0\0"sv, "UTF-32LE"}, std::pair{"\0\0\xFE\xFF"sv, "UTF-32BE"},
      std::pair{"\xFF\xFE"sv, "UTF-16LE"}, std::pair{"\xFE\xFF"sv, "UTF-16BE"}};
  for (const auto& [mark, name] : marks) {
    if (bytes.starts_with(mark)) return name;
  }
  const std::string_view start = bytes.substr(0, 4096);
  const auto controls = std::ranges::count_if(
      start, [](unsigned char byte) { return byte < '\t' || (byte > '\r' && byte < 0x1A); });
  if (controls > 2 && controls * 25 > std::ssize(start)) {
    refuse(
        "{}: is binary data of an unknown kind. Give CSV, xlsx, Parquet, ARFF, LIBSVM, npy or IDX. "
        "If it is UTF-16 without a byte-order mark, give `encoding=UTF-16LE` or UTF-16BE.",
        source);
  }
  const std::size_t valid = convert(file, "UTF-8", nullptr);
  if (valid == bytes.size()) return "UTF-8";
  const bool marked = bytes.starts_with("\xEF\xBB\xBF");
  if (!usual.empty() && !marked) return usual;
  // A character of East Asia's encodings may pass for UTF-8, but whole lines of them rarely do.
  const std::string_view lines = bytes.substr(0, bytes.find_last_of("\r\n", valid) + 1);
  for (std::size_t done = 0; done <= lines.size(); done += piece_bytes) {
    file.reached(done);
    if (!marked && is_ascii(lines.substr(done, piece_bytes))) continue;
    refuse(
        "{}, line {}: the text is UTF-8 up to here, and then is not. Save the file again in one "
        "encoding, or name it with `encoding`.",
        source, line_at(file, valid));
  }
  return legacy_encoding(foreign_cells(file, lines.size()), source);
}

bool has_returns(const Bytes& text) {
  for (std::size_t done = 0; done < text.size(); done += piece_bytes) {
    text.reached(done);
    if (text.view().substr(done, piece_bytes).find('\r') != std::string_view::npos) return true;
  }
  return false;
}

// Drops the byte-order mark and DOS's end-of-file mark, and turns CRLF and CR into LF. Text in
// memory is changed in place.
void straighten(Text& text) {
  Bytes& bytes = text.bytes;
  std::string_view rest = bytes.view();
  if (take_prefix(rest, "\xEF\xBB\xBF") && !text.legacy) text.encoding += " with a BOM";
  take_suffix(rest, "\x1A");
  text.line_ends = "LF";
  if (rest.size() == bytes.size() && !has_returns(bytes)) return;
  Spool copy(bytes.room(), bytes.in_memory() ? 0 : bytes.size());
  std::size_t used = 0;
  while (!rest.empty()) {
    bytes.reached(bytes.size() - rest.size());
    const std::string_view run =
        rest.substr(0, std::min(rest.substr(0, piece_bytes).find('\r'), piece_bytes));
    rest.remove_prefix(run.size());
    const bool both = take_prefix(rest, "\r\n");
    const bool ended = both || take_prefix(rest, "\r");
    if (ended) text.line_ends = both ? "CRLF" : "CR";
    const std::size_t size = run.size() + (ended ? 1 : 0);
    char* out = bytes.in_memory() ? bytes.data() + used : copy.extend(size).data();
    std::memmove(out, std::to_address(run.begin()), run.size());
    if (ended) out[run.size()] = '\n';
    used += size;
  }
  if (bytes.in_memory()) {
    bytes.resize(used);
  } else {
    bytes = std::move(copy).finish();
  }
}

std::string normalize(std::string_view text, bool fold_case) {
  text = trim(text);
  std::string result(text);
  if (is_ascii(text)) {
    for (char& c : result) {
      if (fold_case && c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
    }
    return result;
  }
  const int options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold_case ? UTF8PROC_CASEFOLD : 0);
  utf8proc_uint8_t* mapped = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  if (length >= 0) result.assign(mapped, mapped + length);
  return result;
}

}  // namespace

Text decode(Bytes bytes, const std::optional<std::string>& encoding, std::string_view source,
            const std::string& usual) {
  Text text;
  text.encoding = encoding ? *encoding : detect(bytes, usual, source);
  const std::string family = fold(text.encoding.substr(0, 3));
  text.legacy = family != "utf" && family != "ucs";
  if (encoding || text.encoding != "UTF-8") {
    Spool converted(bytes.room(), bytes.size());
    const bool whole = convert(bytes, text.encoding, &converted) == bytes.size();
    bytes = std::move(converted).finish();
    if (!whole) {
      refuse("{}, line {}: the bytes here are not {}. Name the file's encoding with `encoding`.",
             source, line_at(bytes, bytes.size()), text.encoding);
    }
  }
  text.bytes = std::move(bytes);
  straighten(text);
  return text;
}

bool is_utf8(std::string_view text) {
  return is_ascii(text) || convert(Bytes(text), "UTF-8", nullptr) == text.size();
}

std::string to_utf8(std::string_view bytes) {
  return Json::parse(Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::string from_code_points(std::span<const std::uint32_t> points) {
  while (!points.empty() && points.back() == 0) points = points.first(points.size() - 1);
  std::string text;
  for (const std::uint32_t bits : points) {
    const auto point = static_cast<utf8proc_int32_t>(bits);
    std::array<utf8proc_uint8_t, 4> bytes{};
    text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(
                                                   utf8proc_codepoint_valid(point) ? point : 0xFFFD,
                                                   bytes.data()));
  }
  return text;
}

void require_utf8(std::string_view name, std::size_t place, const Message& names) {
  if (!is_utf8(name))
    refuse("Name {} of {} is not UTF-8. Write it in UTF-8 or ASCII.", place + 1, names);
}

std::string fold(std::string_view text) { return normalize(text, true); }

std::vector<std::string> split_words(std::string_view text) {
  const std::string folded = fold(text);
  std::vector<std::string> words;
  bool open = false;
  for (std::string_view rest = folded; !rest.empty();) {
    utf8proc_int32_t point = 0;
    const auto length = static_cast<std::size_t>(std::max<utf8proc_ssize_t>(
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), std::ssize(rest),
                         &point),
        1));
    const WordRole role = word_role(static_cast<std::uint32_t>(point));
    if (role == WordRole::word || (role == WordRole::letter && !open)) words.emplace_back();
    if (role != WordRole::parts) words.back() += rest.substr(0, length);
    open = role == WordRole::letter;
    rest.remove_prefix(length);
  }
  return words;
}

std::string tidy(std::string_view text) { return normalize(text, false); }

}  // namespace rankstream::io
