#include "formats/unicode.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <utility>

#include "core/text.h"

namespace rankstream::formats {
namespace {

using namespace std::string_view_literals;

std::size_t line_at(std::string_view text, std::size_t position) {
  return 1 + static_cast<std::size_t>(std::ranges::count(text.substr(0, position), '\n'));
}

std::size_t skip_ascii(std::string_view text, std::size_t position) {
  for (std::uint64_t word = 0; position + sizeof word <= text.size(); position += sizeof word) {
    std::memcpy(&word, text.data() + position, sizeof word);
    if ((word & 0x8080808080808080U) != 0) break;
  }
  while (position < text.size() && static_cast<unsigned char>(text[position]) < 0x80) ++position;
  return position;
}

// The length of the longest prefix that is valid UTF-8.
std::size_t valid_prefix(std::string_view text) {
  std::size_t position = skip_ascii(text, 0);
  while (position < text.size()) {
    utf8proc_int32_t character = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + position),
                         static_cast<utf8proc_ssize_t>(text.size() - position), &character);
    if (length <= 0) break;
    position = skip_ascii(text, position + static_cast<std::size_t>(length));
  }
  return position;
}

std::string detect(std::string_view bytes, std::string_view source) {
  constexpr std::array marks{
      std::pair{"\xFF\xFE\0\0"sv, "UTF-32LE"}, std::pair{"\0\0\xFE\xFF"sv, "UTF-32BE"},
      std::pair{"\xFF\xFE"sv, "UTF-16LE"}, std::pair{"\xFE\xFF"sv, "UTF-16BE"}};
  for (const auto& [mark, name] : marks) {
    if (bytes.starts_with(mark)) return name;
  }
  const std::string_view start = bytes.substr(0, 4096);
  std::array<std::size_t, 2> zeros{};
  std::size_t controls = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    const auto byte = static_cast<unsigned char>(start[i]);
    zeros[i % 2] += byte == 0 ? 1 : 0;
    controls += byte < '\t' || (byte > '\r' && byte < 0x1A) ? 1 : 0;
  }
  if (zeros[1] * 5 > start.size() && zeros[0] * 10 < zeros[1]) return "UTF-16LE";
  if (zeros[0] * 5 > start.size() && zeros[1] * 10 < zeros[0]) return "UTF-16BE";
  if (controls > 2 && controls * 25 > start.size()) {
    refuse("{}: is binary data of an unknown kind. Give CSV, LIBSVM, npy or IDX.", source);
  }
  const std::size_t valid = valid_prefix(bytes);
  if (valid == bytes.size()) return "UTF-8";
  if (skip_ascii(bytes, 0) < valid) {
    refuse(
        "{}, line {}: the text is UTF-8 up to here, and then is not. Save the file again in one "
        "encoding, or name it with --encoding.",
        source, line_at(bytes, valid));
  }
  return "Windows-1252";
}

Bytes convert(Bytes bytes, const std::string& encoding, std::string_view source) {
  iconv_t handle = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(handle) == -1) {
    refuse("The encoding {} is unknown. `iconv --list` shows the names for --encoding.",
           in_quotes(encoding));
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(handle, iconv_close);
  Bytes text(bytes.size() + 16);
  char* in = bytes.data();
  std::size_t unread = bytes.size();
  std::size_t used = 0;
  while (unread > 0) {
    char* out = text.data() + used;
    std::size_t room = text.size() - used;
    const bool stopped = iconv(handle, &in, &unread, &out, &room) == static_cast<std::size_t>(-1);
    used = text.size() - room;
    if (stopped && errno != E2BIG) {
      refuse("{}, line {}: the bytes here are not {}. Name the file's encoding with --encoding.",
             source, line_at(text.view(), used), encoding);
    }
    if (stopped) text.resize(text.size() + text.size() / 2 + 16);
  }
  text.resize(used);
  return text;
}

// Drops the byte-order mark and DOS's end-of-file mark, and turns CRLF and CR into LF, in place.
void straighten(Text& text) {
  std::string_view rest = text.bytes.view();
  if (take_prefix(rest, "\xEF\xBB\xBF")) text.encoding += " with a BOM";
  take_suffix(rest, "\x1A");
  text.line_ends = "LF";
  char* out = text.bytes.data();
  while (!rest.empty()) {
    const std::string_view run = rest.substr(0, rest.find('\r'));
    if (out != run.data()) std::memmove(out, run.data(), run.size());
    out += run.size();
    rest.remove_prefix(run.size());
    if (rest.empty()) break;
    text.line_ends = rest.starts_with("\r\n") ? "CRLF" : "CR";
    rest.remove_prefix(text.line_ends == "CRLF" ? 2 : 1);
    *out++ = '\n';
  }
  text.bytes.resize(static_cast<std::size_t>(out - text.bytes.data()));
}

std::string normalize(std::string_view text, bool fold_case) {
  text = trim(text);
  std::string result(text);
  if (skip_ascii(text, 0) == text.size()) {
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

Text decode(Bytes bytes, const std::optional<std::string>& encoding, std::string_view source) {
  Text text;
  text.encoding = encoding ? *encoding : detect(bytes.view(), source);
  text.bytes = !encoding && text.encoding == "UTF-8"
                   ? std::move(bytes)
                   : convert(std::move(bytes), text.encoding, source);
  straighten(text);
  return text;
}

std::string fold(std::string_view text) { return normalize(text, true); }

std::string tidy(std::string_view text) { return normalize(text, false); }

}  // namespace rankstream::formats
