#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "encode/encoder.h"
#include "kernels/sparse.h"
#include "spec/levels.h"

namespace rankstream::encode {

[[nodiscard]] WordCode fit_words(std::size_t input, const std::vector<spec::Level>& texts,
                                 bool grams);

/// Appends a text's TF-IDF weights, at length 1. The first bucket is the feature `first`.
void append_words(const WordCode& code, std::string_view text, std::size_t first,
                  std::vector<kernels::Entry>& entries);

}  // namespace rankstream::encode
