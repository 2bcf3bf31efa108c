#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cstdint>
#include <span>
#include "core/message.h"
#include "io/bytes.h"

namespace rankstream::io {

struct Text {
  Bytes bytes;            ///< UTF-8 without a byte-order mark; every line ends in a line feed.
  std::string encoding;   ///< What the file was in.
  std::string line_ends;  ///< "LF", "CRLF" or "CR".
  bool legacy = false;    ///< The encoding is none of Unicode's, and iconv knows it by that name.
};

/// Without `encoding`, a byte-order mark decides, and valid UTF-8 is UTF-8. Other text is in the
/// `usual` encoding, or if that is empty, in the one that uchardet finds.
[[nodiscard]] Text decode(Bytes bytes, const std::optional<std::string>& encoding,
                          std::string_view source, const std::string& usual = {});

[[nodiscard]] bool is_utf8(std::string_view text);
/// With U+FFFD for each sequence that is not UTF-8.
[[nodiscard]] std::string to_utf8(std::string_view bytes);

/// A text of code points, without any zeros at its end. One that is invalid becomes U+FFFD.
[[nodiscard]] std::string from_code_points(std::span<const std::uint32_t> points);

/// Refuses a name that a model file could not hold. `place` counts from 0 among the `names`.
void require_utf8(std::string_view name, std::size_t place, const Message& names);

/// The key under which names and labels are compared: trimmed, case-folded and composed (NFC).
[[nodiscard]] std::string fold(std::string_view text);

/// The runs of letters, digits and marks in a text, folded. A wide character, as in Chinese, where
/// no spaces part the words, is a word by itself.
[[nodiscard]] std::vector<std::string> split_words(std::string_view text);

/// Trimmed and composed, with its case kept.
[[nodiscard]] std::string tidy(std::string_view text);

}  // namespace rankstream::io
