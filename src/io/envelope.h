#pragma once

#include <string_view>

#include "core/names.h"
#include "io/json.h"
#include "io/safetensors.h"

namespace rankstream::io {

/// The version of everything that this program saves.
inline constexpr std::size_t current_format = 1;

/// Parses a saved file's metadata, and refuses another `kind` (unless that is empty) or a format
/// that is newer than this program, or contents that do not match their checksum.
inline Json open_envelope(const TensorFile& file, std::string_view kind, std::string_view source) {
  if (file.metadata.empty())
    refuse("{}: has no rankstream metadata. Give a file that rankstream wrote.", source);
  Json envelope = parse_json(file.metadata, source);
  const std::size_t format = count_from(envelope.at("format"));
  if (format == 0 || format > current_format) {
    refuse(
        "{}: is in format {}, but this version of rankstream reads format {}. Upgrade rankstream.",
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
    refuse("{}: is of the kind {}, but the kind {} is needed.{}", source, printable(found), kind,
           Message(found == "checkpoint" ? " Finish its training with `resume=true`."
                                         : " Check the path."));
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

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// The four keys that every approximate result has.
template <class Report>
Json verdict_json(const Report& report) {
  return {{"tolerance", or_null(report.tolerance)},
          {"error", report.error},
          {"tolerance_met", or_null(report.tolerance_met)},
          {"evidence", name_of(report.evidence)}};
}

}  // namespace rankstream::io
