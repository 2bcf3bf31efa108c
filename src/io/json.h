#pragma once

#include <nlohmann/json.hpp>
#include <string_view>

#include "core/text.h"
#include "io/limits.h"

namespace rankstream::io {

using Json = nlohmann::json;

/// Parses `text` within the limit on nesting. A syntax error is thrown as a Json::exception.
inline Json parse_json(std::string_view text, std::string_view source) {
  return Json::parse(text, [&](int depth, Json::parse_event_t, const Json&) {
    if (static_cast<std::size_t>(depth) > max_json_depth) {
      refuse("{}: its JSON nests deeper than the limit of {}. Save the file again.", source,
             max_json_depth);
    }
    return true;
  });
}

/// The library would turn a negative or fractional number into a count without complaint.
inline std::size_t count_from(const Json& value) {
  return value.get_ref<const Json::number_unsigned_t&>();
}

/// A list of objects as one object of lists, which spells each key once.
[[nodiscard]] inline Json by_keys(const Json& objects) {
  Json lists = Json::object();
  for (const Json& object : objects) {
    for (const auto& [key, value] : object.items()) lists[key].push_back(value);
  }
  return lists;
}

}  // namespace rankstream::io
