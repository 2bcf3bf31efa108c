#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "compress/student.h"

namespace rankstream::compressing {

/// A student as it would be saved, and how it does on the rows that choose among sizes.
struct Packed {
  std::shared_ptr<model::Model> model = {};
  std::size_t width = 1;       ///< The bytes of a weight.
  std::size_t bare_bytes = 0;  ///< Without the parts that it can answer without.
  std::size_t bytes = 0;
  std::vector<double> deviations = {};
  double rms = 0;
  std::size_t made_rows = 0;  ///< That it learned from.
};

/// The model's answers for real rows, as rows x outputs.
[[nodiscard]] Predictions answers_for(const model::Model& model, const RealRows& rows,
                                      ThreadPool& pool);

/// Turns students into models.
class Packer {
 public:
  /// `report` takes at least the room that the real one will. No file passes `limit` unless its
  /// bare form does. The spec and the rows must outlive the packer.
  Packer(const spec::DataSpec& spec, const encode::Encoder& codes, const RealRows& learned,
         const RealRows& choosing, std::string report, std::size_t limit);

  [[nodiscard]] std::size_t bare_bytes(const Student& student, std::size_t width) const;
  /// What the spec, the report and a network of one weight take.
  [[nodiscard]] std::size_t least_bytes() const { return least_bytes_; }
  /// Its weights have 8 bits, or 16 where that is worth twice their room.
  [[nodiscard]] Packed pack(const Student& student, ThreadPool& pool) const;

 private:
  [[nodiscard]] model::Model rounded(Student student, std::size_t width) const;
  [[nodiscard]] Packed pack_in(const Student& student, std::size_t width, ThreadPool& pool) const;
  void add_extras(Packed& packed) const;

  const spec::DataSpec& spec_;
  const RealRows& choosing_;
  Table sample_;
  encode::Imputer imputer_;
  std::string report_;
  std::size_t limit_;
  std::size_t least_bytes_;
};

}  // namespace rankstream::compressing
