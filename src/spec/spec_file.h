#pragma once

#include "io/file_reader.h"
#include "spec/spec.h"

/// A spec as it is saved. docs/developers/formats.md describes the keys.
namespace rankstream::spec {

/// Adds the spec to a saved file's metadata, with the target's scaling in the object `scaling`.
void describe(const DataSpec& spec, io::Json& metadata, io::Json& scaling);

/// The classes as numbers, truth values or strings.
[[nodiscard]] io::Json typed_classes(const Target& target);

/// Reads what `describe` wrote over `spec`, whose target says whether there are classes. Whatever
/// the metadata lacks stays as it is.
void read_spec(const io::Json& metadata, const io::Json& scaling, const io::FileReader& file,
               DataSpec& spec);

}  // namespace rankstream::spec
