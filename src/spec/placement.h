#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "spec/dataset.h"

/// Which tables are held in memory, and which stay in files.
namespace rankstream::spec {

/// The most that one process may use: the user's limit, or its share of the machine.
[[nodiscard]] std::size_t memory_for(std::optional<std::size_t> limit,
                                     const Communicator& processes);

/// The room for training data. Its file, its text and its cells may all be there at once.
[[nodiscard]] std::size_t main_room(std::size_t memory);
/// The memory under which distinct texts may take `bytes`: they get half of the main room.
[[nodiscard]] std::size_t memory_for_levels(std::size_t bytes);
/// The room for labels, for test data and for rows to predict.
[[nodiscard]] std::size_t side_room(std::optional<std::size_t> limit,
                                    const Communicator& processes);

/// What a data set holds, apart from the cells of its main table.
[[nodiscard]] std::size_t side_bytes(const Dataset::Contents& data);

/// Keeps whole columns of a table in memory, if its rows are not. Each process reads its own rows.
void pin_columns(Table& table, std::span<const std::size_t> columns, Communicator& processes);

/// Refuses a table whose shape is not that of the root's.
void require_same_shape(const Table& table, Communicator& processes);

}  // namespace rankstream::spec
