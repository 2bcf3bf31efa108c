#pragma once

#include "encode/table_coder.h"
#include "model/background.h"

namespace rankstream::explaining {

/// Makes rows whose columns have the data's own distributions and about its rank correlations, by
/// the method of Iman and Conover. Fewer columns get more rows, so that reasons cost about the
/// same. Data of very many columns gets none.
[[nodiscard]] model::Background make_background(const encode::TableCoder& coder,
                                                const RowList& rows,
                                                std::size_t most_rows = absent);

}  // namespace rankstream::explaining
