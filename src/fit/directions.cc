#include "fit/directions.h"

#include <utility>

#include "core/random.h"
#include "linalg/factorize.h"
#include "nets/stream/basis.h"

namespace rankstream::fitting {
namespace {

// About their means, since a median may lie far from one.
FloatMatrix centered_sample(const FitData& data, std::size_t count, std::uint64_t seed) {
  RowList sample = Random(seed, Stream::samples).sample(data.rows.size(), count);
  std::ranges::sort(sample);
  encode::CodedRows coded;
  data.coder->code(data.table_rows(sample), {false, false}, coded);
  FloatMatrix mean(1, coded.numbers.columns());
  kernels::sum_rows(coded.numbers, mean.view().data, false);
  blend(1, coded.numbers, -1 / static_cast<float>(count),
        {mean.view().data, count, mean.columns(), 0});
  return std::move(coded.numbers);
}

Matrix in_doubles(ConstView floats) {
  Matrix matrix{floats.rows, floats.columns};
  for (std::size_t i = 0; i < floats.rows; ++i)
    std::copy_n(floats.row(i), floats.columns, &matrix(i, 0));
  return matrix;
}

}  // namespace

// The streamed trainer's search finds the subspace. Whitening also needs each faint direction and
// its variance exactly, so the subspace is then diagonalised in double precision.
void add_directions(const FitData& data, std::size_t rank, std::uint64_t seed,
                    encode::Encoder& encoder) {
  const std::size_t count = std::min(data.rows.size(), sample_rows(encoder.numbers.size(), rank));
  const FloatMatrix sample = centered_sample(data, count, seed);
  const encode::MatrixSource source(sample.view());
  ThreadPool one_thread(1);  // So that the sums do not depend on the machine.
  Communicator alone;
  const stream::TrainContext context(one_thread, alone, {&source},
                                     {.batch_size = 1, .rank = rank, .seed = seed},
                                     {{FloatMatrix(source.features() + 1, 1)}});
  const FloatMatrix rough = stream::principal_directions(context, rank, 2).basis;
  const linalg::Eigensystem exact =
      linalg::eigensystem(linalg::gram(in_doubles(stream::project_rows(context, rough))));
  const Matrix basis = linalg::multiply(in_doubles(rough), linalg::Block(exact.vectors).t());
  encoder.basis = FloatMatrix(basis.rows, rank);
  for (std::size_t j = 0; j < basis.rows; ++j)
    std::ranges::copy(linalg::row(basis, j), encoder.basis.view().row(j));
  for (const double value : exact.values)
    encoder.variances.push_back(std::max(value, 0.0) / static_cast<double>(count));
}

}  // namespace rankstream::fitting
