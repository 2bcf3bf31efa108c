#pragma once

#include "compress/original.h"
#include "core/warnings.h"
#include "io/json.h"
#include "rankstream/compress.h"

namespace rankstream::compressing {

/// rankstream::compress for any original. Test rows are for our own models: compare() takes
/// another's.
[[nodiscard]] CompressReport compress(const Original& original, const Dataset& data,
                                      const CompressOptions& options);

/// `original` has the original's answers for the rows of `test`, and `error` is the bound.
[[nodiscard]] Comparison compare(const model::Model& compressed, const Dataset& test,
                                 const Matrix& original, double error, ThreadPool& pool,
                                 Warnings& warnings);

/// What is saved with the model: all that equal runs have in common, and no row of the data.
[[nodiscard]] io::Json lasting_report(const CompressReport& report);
[[nodiscard]] io::Json full_report(const CompressReport& report);
/// The keys of a full report that come from test rows.
[[nodiscard]] io::Json to_json(const std::optional<Comparison>& test);

}  // namespace rankstream::compressing
