#pragma once

#include <optional>
#include <set>
#include <string>

#include "export/c_file.h"

namespace rankstream::exporting {

/// It defines @_alphabet, and @_next_run, which decomposes the next few characters of a text.
extern const CPiece run_piece;

/// Adds an @_alphabet that decomposes as io::decomposed does, and returns its name. With `wanted`,
/// it knows only the characters that decompose into those.
[[nodiscard]] std::string add_alphabet(CFile& file, bool fold_case,
                                       const std::optional<std::set<std::uint32_t>>& wanted);

}  // namespace rankstream::exporting
