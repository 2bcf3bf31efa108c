#pragma once

#include <fmt/ranges.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "core/names.h"
#include "io/json.h"
#include "io/safetensors.h"

namespace rankstream::io {

inline constexpr std::size_t current_format = 3;

/// Parses a saved file's metadata, and refuses another `kind` (unless that is empty) or a format
/// that is newer than this program, or contents that do not match their checksum.
inline Json open_envelope(const TensorFile& file, std::string_view kind, std::string_view source) {
  if (file.metadata.empty())
    refuse("{}: has no rankstream metadata. Give a file that rankstream wrote.", source);
  Json envelope = parse_json(file.metadata, source);
  const std::size_t format = count_from(envelope.at("format"));
  if (format == 0 || format > current_format) {
    refuse(
        "{}: is in format {}, but this version of rankstream reads formats up to {}. Upgrade "
        "rankstream.",
        source, format, current_format);
  }
  if (file.altered) {
    refuse(
        "{}: is corrupt: its checksum does not match. Copy or make the file again. If you "
        "changed it on purpose, remove the key rankstream.crc32 from its metadata.",
        source);
  }
  const auto found = envelope.at("kind").get<std::string>();
  if (!kind.empty() && found != kind) {
    const char* remedy =
        found == "ensemble" && kind == "network" ? "Make one with train." : "Check the path.";
    refuse("{}: is of the kind {}, but the kind {} is needed. {}", source, printable(found), kind,
           Message(found == "checkpoint" ? "Finish its training with `resume=true`." : remedy));
  }
  return envelope;
}

/// The metadata for a file of `kind`.
inline std::string seal_envelope(std::string_view kind, Json contents) {
  contents.update({{"format", current_format}, {"kind", kind}});
  return contents.dump();
}

/// Runs `read`, and turns a JSON value that is absent or of the wrong type into a refusal.
template <class Read>
auto reading_metadata(std::string_view source, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& failure) {
    const std::string_view cause = failure.what();
    refuse("{}: its metadata is corrupt ({}). Copy or make the file again.", source,
           printable(cause.substr(cause.find(']') + 2)));
  }
}

template <class Enum>
Enum word_from(const Json& name, std::string_view source) {
  const auto value = value_named<Enum>(name.get<std::string>());
  if (!value) {
    refuse("{}: its metadata has {} where one of {} belongs. Upgrade rankstream.", source,
           in_quotes(name.get<std::string>()), fmt::join(names<Enum>, ", "));
  }
  return *value;
}

/// An unset optional becomes null, and an enumeration its word.
template <class T>
Json json_of(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? json_of(*value) : Json();
  } else {
    return value;
  }
}

template <class... Fields>
Json json_of_fields(std::string_view spelled, const Fields&... fields) {
  Json object;
  ((object[take_field_name(spelled)] = json_of(fields)), ...);
  return object;
}

/// An object with a key for each listed field, such as `report.rank`, under the field's name.
#define RANKSTREAM_JSON(...) ::rankstream::io::json_of_fields(#__VA_ARGS__, __VA_ARGS__)

template <class... Fields>
void fields_from_json(const Json& object, std::string_view spelled, Fields&... fields) {
  ((fields = object.value(take_field_name(spelled), fields)), ...);
}

/// The reverse. A field whose key is absent keeps its value.
#define RANKSTREAM_FROM_JSON(object, ...) \
  ::rankstream::io::fields_from_json(object, #__VA_ARGS__, __VA_ARGS__)

/// The four keys that every approximate result has.
template <class Report>
Json verdict_json(const Report& report) {
  return RANKSTREAM_JSON(report.tolerance, report.error, report.tolerance_met, report.evidence);
}

}  // namespace rankstream::io
