#pragma once

#include <string>

#include "export/c_row.h"

namespace rankstream::exporting {

/// Writes `void NAME(const @_row *row, double weight, double *scores)`, which adds a member's
/// scores times the weight.
void add_member(CFile& file, const CColumns& columns, const CRow& row, const model::Model& model,
                const model::Predictor& member, const std::string& name);

/// Writes `void NAME(const uint8_t *bins, double weight, double *scores)`, for so many outputs.
void add_tree_sum(CFile& file, const model::TreeSum& sum, std::size_t outputs,
                  const std::string& name);

}  // namespace rankstream::exporting
