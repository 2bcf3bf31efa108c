#pragma once

#include <string_view>

#include "encodings/encoder.h"
#include "kernels/sparse.h"

namespace rankstream::encodings {

/// `rows[k]` is the number of training rows whose cell is `texts[k]`.
[[nodiscard]] WordCode fit_words(std::size_t input, const std::vector<std::string>& texts,
                                 const std::vector<std::size_t>& rows);

/// Appends a text's TF-IDF weights, at length 1. The first bucket is the feature `first`.
void append_words(const WordCode& code, std::string_view text, std::size_t first,
                  std::vector<kernels::Entry>& entries);

}  // namespace rankstream::encodings
