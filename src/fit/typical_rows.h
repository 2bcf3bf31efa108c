#pragma once

#include "fit/fit_data.h"

namespace rankstream::fitting {

/// Makes rows whose columns have the data's own distributions and about its rank correlations, by
/// the method of Iman and Conover. Fewer columns get more rows, so that reasons cost about the
/// same. Data of very many columns gets none.
[[nodiscard]] model::Background make_background(const FitData& data);

}  // namespace rankstream::fitting
