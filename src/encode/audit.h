#pragma once

#include <cstddef>
#include <vector>

#include "core/warnings.h"
#include "encode/encoder_file.h"
#include "encode/table_coder.h"
#include "spec/summary.h"

namespace rankstream::encode {

/// What a user should hear about the cells that a coder reads: gaps, unknown levels, and numbers
/// that are fenced off, clamped, or far outside what training showed.
class Audit {
 public:
  /// With `learning`, the spec and the encoder come from this very table.
  Audit(const TableCoder& coder, bool learning)
      : coder_(coder), table_(coder.table()), learning_(learning) {}

  /// Also refuses infinite cells. `summaries` cover `rows`, without regard to fences.
  void add(const RowList& rows, const std::vector<spec::Summary>& summaries);
  void warn(Communicator& processes, Warnings& warnings);

 private:
  enum Finding { gap, unknown, far, clamped, findings };

  /// Pairs of a place in `seen_` and a column.
  using Watched = std::vector<std::pair<std::size_t, std::size_t>>;

  [[nodiscard]] Watched watch(const RowList& rows, const std::vector<spec::Summary>& summaries);
  /// For each input, the values that need no warning.
  [[nodiscard]] std::vector<table::Fence> usual_values() const;
  /// Those among them that are not clamped, or that training clamped too.
  [[nodiscard]] std::vector<table::Fence> unclamped_values() const;
  [[nodiscard]] bool shows(Finding finding, std::size_t input, double cell) const;
  [[nodiscard]] Message describe(Finding finding, std::size_t input, Occurrences seen) const;
  [[nodiscard]] std::string gap_treatment(std::size_t input) const;

  const TableCoder& coder_;
  const table::Table& table_;
  bool learning_;
  std::vector<table::Fence> usual_ = usual_values();
  std::vector<table::Fence> unclamped_ = unclamped_values();
  std::vector<Occurrences> seen_ =
      std::vector<Occurrences>(findings * usual_.size());  ///< By input.
};

}  // namespace rankstream::encode
