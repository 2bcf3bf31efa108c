#pragma once

#include "core/warnings.h"
#include "features/levels.h"

/// Which columns a model may learn from.
namespace rankstream::features {

/// Whether a column must not be taken for an identifier. `kept` are those that the user named.
[[nodiscard]] bool is_kept(const Schema& schema, const std::vector<std::size_t>& kept,
                           std::size_t column);

/// Whether the first release would have used the column even if it looks like an identifier now.
[[nodiscard]] bool is_newly_suspect(const Table& table, std::size_t column);

/// Refuses a column that cannot be read. Warns and returns false if it is empty, or if its numbers
/// look like identifiers.
[[nodiscard]] bool admit_column(const Subset& training, std::size_t column, const Summary& summary,
                                bool kept, Warnings& warnings);

/// Whether over half of the rows with these `levels` have a text of their own.
[[nodiscard]] bool is_text_identifier(const Table& table, std::size_t column,
                                      const std::vector<Level>& levels);
void warn_of_text_identifier(const Table& table, std::size_t column,
                             const std::vector<Level>& levels, Warnings& warnings);

/// Whether its texts are many, and are phrases whose words recur.
[[nodiscard]] bool is_free_text(const Table& table, std::size_t column,
                                const std::vector<Level>& levels);

/// Refuses a column whose texts did not all fit in the memory limit.
void require_listed(const Table& table, std::size_t column);

[[noreturn]] void refuse_for_no_columns(const Table& table);

}  // namespace rankstream::features
