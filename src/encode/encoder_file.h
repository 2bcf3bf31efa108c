#pragma once

#include "encode/encoder.h"
#include "io/file_reader.h"

/// An encoder as it is saved. docs/developers/formats.md describes the keys.
namespace rankstream::encode {

[[nodiscard]] io::Json describe(const Encoder& encoder);
void add_tensors(const Encoder& encoder, io::TensorFile& file);

/// The reverse of both, for an encoder that is `plain` or not.
[[nodiscard]] Encoder read_encoder(const io::Json& json, bool plain, const spec::DataSpec& spec,
                                   const io::FileReader& file);

}  // namespace rankstream::encode
