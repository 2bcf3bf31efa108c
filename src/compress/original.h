#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "compress/input_table.h"
#include "model/model.h"

namespace rankstream::compressing {

/// Rows for the original to answer. Each cell is that of some row of the user's, but for texts
/// whose words were mixed. So a caller can put them together again from its own data, in its own
/// types.
struct Question {
  Table table;
  /// Rows x inputs: the user's row that each cell came from. Empty if the rows are sparse, or if
  /// the original is our own.
  std::vector<std::uint32_t> donors = {};
  bool made = false;                        ///< Else they are the user's own rows.
  std::vector<std::size_t> rewritten = {};  ///< The inputs whose texts are in the table alone.
};

/// The model that is to be compressed.
struct Original {
  /// Of another library's model, it is that of the data, with a target that lacks its scale.
  spec::DataSpec spec;
  /// Gives rows x outputs: probabilities, or values in their own units.
  std::function<Matrix(const Question&, ThreadPool&)> answer;
  std::optional<std::size_t> bytes = {};
  const model::Model* model = nullptr;  ///< If it is one of ours.
  /// Empty, or a number for each input. Those with equal ones came in one cell, and are never
  /// parted.
  std::vector<std::size_t> origins = {};
  std::vector<std::size_t> closed = {};  ///< Inputs in which it takes no text that the data lacks.
};

/// The model must outlive the result.
[[nodiscard]] Original original_of(const model::Model& model);

/// Real rows, with the original's answers.
struct RealRows {
  RowList places;  ///< In the user's table.
  Table table;
  Matrix answers;
};

/// Refuses an answer that is not finite, or probabilities that are none.
[[nodiscard]] RealRows ask_about(const Original& original, const Table& data,
                                 const std::vector<std::size_t>& columns, RowList places,
                                 ThreadPool& pool);

/// Asks about some of the rows again, in another order and company, and refuses other answers.
void require_repeatable(const Original& original, const Table& data,
                        const std::vector<std::size_t>& columns, const RealRows& rows,
                        ThreadPool& pool);

}  // namespace rankstream::compressing
