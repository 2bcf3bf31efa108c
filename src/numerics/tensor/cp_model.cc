#include <algorithm>

#include "io/atomic_file.h"
#include "io/bytes.h"
#include "io/envelope.h"
#include "io/stored_matrix.h"
#include "numerics/tensor/decompose.h"
#include "numerics/tensor/products.h"

namespace rankstream {
namespace tensor {

io::Json lasting_report(const DecomposeReport& report) {
  Shape shape(report.model.factors.size());
  std::ranges::transform(report.model.factors, shape.begin(), &Matrix::rows);
  io::Json json = io::verdict_json(report);
  json.update(
      {{"shape", shape},
       {"rank", report.model.rank()},
       {"rank_lower_bound", report.rank_lower_bound},
       {"fit", report.fit()},
       {"relative_error", report.relative_error},
       {"worst_slice_error", report.worst_slice_error},
       {"worst_slice", std::ranges::max_element(report.slice_errors) - report.slice_errors.begin()},
       {"missing", report.missing},
       {"iterations", report.iterations},
       {"stop", name_of(report.stop)}});
  return json;
}

CpModel cp_from_file(io::TensorFile file, const std::string& source) {
  io::reading_metadata(source, [&] { return io::open_envelope(file, "cp", source); });
  CpModel model{io::take_vector(file, "weights", source)};
  while (!file.tensors.empty() || model.factors.size() < 3) {
    model.factors.push_back(io::take_matrix(file, fmt::format("factors.{}", model.factors.size()),
                                            {}, model.rank(), source));
  }
  return model;
}

io::TensorFile to_file(const CpModel& model, const io::Json& report) {
  io::TensorFile file{.metadata = io::seal_envelope("cp", {{"report", report}})};
  file.tensors["weights"] = {{model.rank()}, model.weights};
  for (std::size_t axis = 0; axis < model.factors.size(); ++axis) {
    file.tensors[fmt::format("factors.{}", axis)] = io::stored(model.factors[axis]);
  }
  return file;
}

}  // namespace tensor

CpModel CpModel::load(const std::filesystem::path& path) {
  return tensor::cp_from_file(io::read_safetensors(path), io::source_name(path));
}

Tensor CpModel::full() const {
  Tensor whole;
  for (const Matrix& factor : factors) {
    if (factor.columns != rank() || factor.values.size() != factor.rows * factor.columns) {
      refuse("A factor has {} columns, but there are {} weights. Give one for each.",
             factor.columns, rank());
    }
    whole.shape.push_back(factor.rows);
  }
  if (factors.empty() || rank() == 0)
    refuse("The model has no terms. Give it weights and factors.");
  io::require_room(saturating_product(entries(whole.shape), sizeof(double)), "The full tensor");
  Matrix last = factors.back();
  linalg::scale_columns(last, weights);
  whole.values =
      linalg::multiply(tensor::khatri_rao(std::span(factors).first(factors.size() - 1), rank()),
                       linalg::Block(last).t())
          .values;
  return whole;
}

void DecomposeReport::save(const std::filesystem::path& path) const {
  io::write_file(path,
                 io::format_safetensors(tensor::to_file(model, tensor::lasting_report(*this))));
}

}  // namespace rankstream
