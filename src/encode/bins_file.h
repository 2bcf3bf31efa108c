#pragma once

#include "encode/encoder.h"
#include "io/file_reader.h"

namespace rankstream::encode {

[[nodiscard]] io::Json describe(const Binning& binning);
void add_tensors(const Binning& binning, io::TensorFile& file);

/// `encoder` has all its other codes.
[[nodiscard]] Binning read_binning(const io::Json& json, const spec::DataSpec& spec,
                                   const Encoder& encoder, const io::FileReader& file);

}  // namespace rankstream::encode
