#pragma once

#include <string>

#include "encode/encoder.h"
#include "export/c_file.h"

namespace rankstream::exporting {

/// Adds an @_vocabulary for each of the codes, and returns their names. With one, a loop
///
///     for (@_terms terms = {0}; @_next_terms(&vocabulary, text, &terms);)
///
/// goes through the `places` and the `weights` that encode::append_words finds, `count` at a time.
/// The weights are not yet at length 1.
[[nodiscard]] std::vector<std::string> add_vocabularies(CFile& file,
                                                        const std::vector<encode::WordCode>& codes);

}  // namespace rankstream::exporting
