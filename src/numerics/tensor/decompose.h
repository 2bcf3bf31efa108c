#pragma once

#include <string_view>

#include "core/monitor.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "rankstream/decompose.h"

namespace rankstream::tensor {

/// Refuses an empty tensor, and names the first entry that is infinite or, unless `gaps`, NaN.
void require_finite(const TensorView& x, std::string_view source, bool gaps = false,
                    const Message& nan_remedy = "");

/// For callers that have threads and a monitor of their own. Messages call the tensor `source`.
[[nodiscard]] DecomposeReport decompose(const TensorView& x, const DecomposeOptions& options,
                                        std::string_view source, Monitor& monitor);
[[nodiscard]] DecomposeReport decompose(const SparseTensor& x, const DecomposeOptions& options,
                                        std::string_view source, Monitor& monitor);

/// What is saved with the model, which has no times.
[[nodiscard]] io::Json lasting_report(const DecomposeReport& report);

[[nodiscard]] CpModel cp_from_file(io::TensorFile file, const std::string& source);
[[nodiscard]] io::TensorFile to_file(const CpModel& model, const io::Json& report);

}  // namespace rankstream::tensor
