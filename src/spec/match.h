#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "core/message.h"
#include "spec/spec.h"

namespace rankstream::spec {

/// Where the columns of a spec lie in another table.
struct Match {
  std::vector<std::size_t> inputs = {};   ///< One for each input, or `absent`.
  std::vector<std::size_t> targets = {};  ///< Empty unless all are there.
  /// Where the numeric columns lie that are no inputs, as pairs of a field and a column.
  std::vector<std::pair<std::size_t, std::size_t>> others = {};
  bool has_zeros = false;  ///< The `absent` ones are columns of a sparse table without an entry.
  Message problem = {};    ///< For a refusal, if the columns could be matched in two ways.
  Message doubt = {};      ///< For a warning, if the match rests on a guess.
  std::size_t weights = absent;
};

/// By name if both have names, and else by position. Rows without names may lack the targets or the
/// unused columns, so there may be several layouts of their width. There is at least one.
[[nodiscard]] std::vector<Match> find_layouts(const DataSpec& spec, const Table& table);

/// How unlike training's the cells are in a layout: the largest share of a column's that are odd.
[[nodiscard]] double misfit(const DataSpec& spec, const Table& table, const Match& layout);

/// The layout that clearly fits best, or else `absent`. Only a file is likely to hold targets.
[[nodiscard]] std::size_t choose_layout(const std::vector<double>& misfits,
                                        const std::vector<Match>& layouts, bool from_file);

/// The layout in which the table was read, or else the likeliest.
[[nodiscard]] Match match_columns(const DataSpec& spec, const Table& table);

/// Refuses a table that lacks an input or whose cells cannot be used for it.
void require_inputs(const DataSpec& spec, const Table& table, const Match& match);

}  // namespace rankstream::spec
