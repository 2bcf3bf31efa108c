#include "compress/packer.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "compress/bound.h"
#include "encode/dependence.h"
#include "explain/typical_rows.h"
#include "model/model_file.h"
#include "model/query.h"

namespace rankstream::compressing {

Predictions answers_for(const model::Model& model, const RealRows& rows, ThreadPool& pool) {
  const encode::TableCoder coder(rows.table, model.spec, model.encoder, in_order(rows.table));
  return model::evaluate(model, coder, table::every_row(rows.table), {}, pool);
}

Packer::Packer(const spec::DataSpec& spec, const encode::Encoder& codes, const RealRows& learned,
               const RealRows& choosing, std::string report, std::size_t limit)
    : spec_(spec),
      choosing_(choosing),
      sample_(input_table(learned.table, spec, in_order(learned.table).inputs,
                          rows_in({0, std::min<std::size_t>(learned.table.rows(), 1000)}))),
      report_(std::move(report)),
      limit_(limit),
      least_bytes_(bare_bytes(
          {{.numbers = {{.lowest = 0, .highest = 0}}},
           model::random_parameters(std::vector<std::size_t>{1, 1, 1, spec.target.outputs()}, 0)},
          1)) {
  const encode::TableCoder coder(learned.table, spec, codes, in_order(learned.table));
  imputer_ = encode::Dependence(coder, table::every_row(learned.table)).imputer();
}

model::Model Packer::rounded(Student student, std::size_t width) const {
  for (std::size_t layer = 0; layer < student.weights.layers.size(); ++layer) {
    // The last layer's few weights make every answer.
    const bool last = layer + 1 == student.weights.layers.size();
    io::quantize_rows(student.weights.weights(layer), last ? 2 : width);
  }
  for (encode::CategoryCode& code : student.encoder.categories) {
    FloatMatrix turned(code.statistics.columns(), code.statistics.rows());
    kernels::transpose(code.statistics, turned);
    io::quantize_rows(turned, width);
    kernels::transpose(turned, code.statistics);
  }
  const auto net = std::make_shared<const model::Net>(student.encoding(), student.weights,
                                                      student.activations());
  return {.spec = spec_,
          .encoder = std::move(student.encoder),
          .members = {{net}},
          .bias = std::vector<double>(spec_.target.outputs()),
          .report = report_,
          .source = "the compressed model",
          .compressed = true};
}

std::size_t Packer::bare_bytes(const Student& student, std::size_t width) const {
  return model::saved_bytes(rounded(student, width));
}

// Reasons start from the background, and the imputer fills gaps that the data never had. Each may
// add a small share to the file.
void Packer::add_extras(Packed& packed) const {
  model::Model& model = *packed.model;
  const auto fits = [&] {
    const std::size_t bytes = model::saved_bytes(model);
    if (bytes > std::min(packed.bytes + packed.bare_bytes / 6, limit_)) return false;
    packed.bytes = bytes;
    return true;
  };
  constexpr std::size_t cell_bytes = 6;
  const std::size_t room =
      std::min(packed.bare_bytes / 8, limit_ - std::min(packed.bare_bytes, limit_));
  for (std::size_t rows = room / cell_bytes / spec_.inputs.size(); rows > 1; rows /= 2) {
    const encode::TableCoder coder(sample_, model.spec, model.encoder, in_order(sample_));
    model.background = explaining::make_background(coder, table::every_row(sample_), rows);
    for (const encode::NumberCode& code : model.encoder.numbers) {
      for (std::size_t i = 0; i < model.background.cells.rows; ++i) {
        double& cell = model.background.cells(i, code.input);
        if (code.part == encode::Part::value && cell != std::floor(cell))
          cell = shortened(cell, 1e-3 / code.factor);
      }
    }
    if (model.background.cells.rows == 0 || fits()) break;
    model.background = {};
  }
  if (imputer_.columns.empty()) return;
  model.encoder.imputer = imputer_;
  if (!fits()) model.encoder.imputer = {};
}

Packed Packer::pack_in(const Student& student, std::size_t width, ThreadPool& pool) const {
  Packed packed{std::make_shared<model::Model>(rounded(student, width)), width};
  packed.bytes = packed.bare_bytes = model::saved_bytes(*packed.model);
  packed.deviations =
      deviations_of(choosing_.answers, answers_for(*packed.model, choosing_, pool).values);
  packed.rms = root_mean_square(packed.deviations);
  return packed;
}

Packed Packer::pack(const Student& student, ThreadPool& pool) const {
  Packed packed = pack_in(student, 1, pool);
  if (Packed wide = pack_in(student, 2, pool);
      wide.bytes <= limit_ && wide.rms < packed.rms * std::pow(static_cast<double>(packed.bytes) /
                                                                   static_cast<double>(wide.bytes),
                                                               0.25))
    packed = std::move(wide);
  add_extras(packed);
  return packed;
}

}  // namespace rankstream::compressing
