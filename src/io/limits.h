#pragma once

#include <cstddef>

#include "core/memory.h"

namespace rankstream::io {

// docs/developers/formats.md states these limits to users.

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
// One line of coordinates may rightly ask for gigabytes, which a fuzzer would report.
inline constexpr std::size_t max_file_bytes = 64 * mebibyte;
#else
inline constexpr std::size_t max_file_bytes = 65536 * mebibyte;  ///< In memory, after unpacking.
#endif
inline constexpr std::size_t max_rows = 4'000'000'000;  ///< Row numbers have 32 bits.
inline constexpr std::size_t max_columns = 1'000'000;
inline constexpr std::size_t max_sparse_columns = 4'000'000'000;  ///< Of which few are seen.
inline constexpr std::size_t max_held_columns = std::size_t{1} << 25U;
inline constexpr std::size_t max_record_bytes = 64 * mebibyte;
inline constexpr std::size_t max_axes = 32;

/// Compressed data may expand to any size up to `free_unpacked_bytes`, and by this factor beyond
/// it.
inline constexpr std::size_t max_expansion = 500;
inline constexpr std::size_t free_unpacked_bytes = 256 * mebibyte;

/// The same for each part of a workbook. XML is slow to read, and real sheets expand 5 to 30 times.
inline constexpr std::size_t max_workbook_expansion = 200;
inline constexpr std::size_t free_workbook_bytes = 64 * mebibyte;
inline constexpr std::size_t max_sheet_rows = 1'048'576;  ///< These two are Excel's own.
inline constexpr std::size_t max_sheet_columns = 16'384;
inline constexpr std::size_t max_number_formats = 10'000;
inline constexpr std::size_t max_zip_members = 10'000;

/// Parquet and Arrow files may have any number of cells up to `free_cells`, and beyond it so many
/// for each byte of the file.
inline constexpr std::size_t max_cells_per_byte = 2000;
inline constexpr std::size_t free_cells = 256 * mebibyte;

inline constexpr std::size_t max_classes = 10'000;

inline constexpr std::size_t max_header_bytes = 100'000'000;  ///< As in the safetensors library.
inline constexpr std::size_t max_json_depth = 32;

}  // namespace rankstream::io
