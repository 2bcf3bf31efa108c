#pragma once

#include <cstddef>
#include <vector>

#include "core/warnings.h"
#include "encode/encoder.h"
#include "spec/profile.h"

namespace rankstream::encode {

/// Learns the plain recipe: scaled numbers, and an indicator for each level that is not rare.
/// `training` has the rows of all processes.
[[nodiscard]] Encoder fit_plain(const spec::Subset& training, const spec::DataSpec& spec,
                                const spec::Profile& profile, Warnings& warnings);

/// Learns every code from the rows' cells alone. Directions and statistics are left to be filled
/// in. `statistics_width` is 0 if the targets are too many to have statistics.
[[nodiscard]] Encoder fit_rich(const spec::Subset& training, const spec::DataSpec& spec,
                               const spec::Profile& profile, std::size_t statistics_width);

class TableCoder;

/// Which sparse features trees may split.
struct SparseBins {
  std::size_t most = 0;
  bool words = false;
};

/// A code for each number, for the commonest sparse features, and for the levels of each category.
/// They have no edges yet, and `gap` is 0 only where training had gaps.
[[nodiscard]] std::vector<BinCode> plain_bin_codes(const TableCoder& coder, const RowList& rows,
                                                   SparseBins sparse);

/// Gives each of the plain recipe's numbers its constants. `summaries` has one for each.
void fit_scale(const std::vector<spec::Summary>& summaries, Encoder& encoder);

/// Lists a level in its code. pandas reads a level such as None or NA as a gap, so in a column
/// without `gaps`, a gap counts as that level.
void add_level(const spec::Level& level, bool gaps, CategoryCode& code);

}  // namespace rankstream::encode
