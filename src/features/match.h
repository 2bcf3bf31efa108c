#pragma once

#include <cstddef>
#include <vector>

#include "features/schema.h"

namespace rankstream::features {

/// Where the columns of a schema lie in another table.
struct Match {
  std::vector<std::size_t> inputs = {};   ///< One for each input, or `absent`.
  std::vector<std::size_t> targets = {};  ///< Empty unless all are there.
  bool has_zeros = false;  ///< The `absent` ones are columns of a sparse table without an entry.
  Message problem = {};    ///< For a refusal, if the columns could be matched in two ways.
  Message doubt = {};      ///< For a warning, if the match rests on a guess.
};

/// Matches by name if both have names, and else by position.
[[nodiscard]] Match match_columns(const Schema& schema, const Table& table);

/// Refuses a table that lacks an input or whose cells cannot be used for it.
void require_inputs(const Schema& schema, const Table& table, const Match& match);

/// Whether the table has an input as text that the schema has as numbers, or the reverse.
[[nodiscard]] bool differs_in_kind(const Schema& schema, const Table& table);

/// The schema's fences, on the table's `columns` of its inputs.
[[nodiscard]] std::vector<table::Fence> fences_on(const Schema& schema,
                                                  const std::vector<std::size_t>& columns);

}  // namespace rankstream::features
