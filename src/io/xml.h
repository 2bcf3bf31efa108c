#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "io/zip.h"

namespace rankstream::io {

/// An opening tag. All names are without their namespace's prefix.
struct XmlTag {
  std::string_view name;
  const char** attributes;

  /// An attribute's value; empty if it is absent.
  [[nodiscard]] std::string_view operator[](std::string_view attribute) const;
};

struct XmlListener {
  std::function<void(const XmlTag&)> open = {};
  /// Gets an element's name, and the text since the last tag.
  std::function<void(std::string_view, std::string_view)> close = {};
};

/// Parses a member of `zip` with Expat, in memory that does not grow with its size.
void parse_xml(const Zip& zip, const std::string& member, const XmlListener& listener);

}  // namespace rankstream::io
