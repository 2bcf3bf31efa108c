#include "nets/stream/basis.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "core/random.h"
#include "kernels/product.h"
#include "linalg/subspace.h"

namespace rankstream::stream {
namespace {

// A few spare directions let the last wanted ones converge.
std::size_t sketch_width(const Workload& context, std::size_t rank) {
  return std::min(round_up(rank + 4, vector_floats), context.features());
}

std::size_t sample_size(const Workload& context, std::size_t rank, std::size_t per_direction = 32,
                        std::size_t fewest = 2048) {
  return std::min(std::max(per_direction * rank, fewest), context.total_rows);
}

// The early passes only find the neighbourhood, for which a part of the sample is enough.
std::size_t rough_size(const Workload& context, std::size_t rank) {
  return context.settings.rank ? sample_size(context, rank) : sample_size(context, rank, 8, 1024);
}

struct Image {
  FloatMatrix product;  // X'X q, over the squared length of X.
  double energy = 0;
};

// Dividing by the energy on the way keeps inputs of any size within the range of a float.
// Only the last product decides whether the basis lies among the rows, so it alone must be exact.
Image apply_gram(const TrainContext& context, Rows rows, ConstView q, bool last) {
  const std::size_t parts = context.pool.parts_for(
      static_cast<double>(rows.count) * context.costs.product(q.columns), rows.count);
  std::vector<Image> images(parts);
  context.pool.run(parts, [&](std::size_t part) {
    const std::size_t capacity = context.source().block_rows();
    const auto block = context.source().open(capacity);
    FloatMatrix projected(capacity, q.columns);
    Image image{FloatMatrix(q.rows, q.columns)};
    in_blocks(rows.slice(share(rows.count, parts, part)), capacity, [&](Rows some) {
      const View z = projected.view().row_range(0, some.count);
      block->load(some);
      block->multiply_in(sampling_precision(context.settings));
      block->multiply(q, z, {});
      if (last) block->multiply_in(StepPrecision::float32);
      block->multiply_transposed(z, image.product, true);
      for (std::size_t i = 0; i < some.count; ++i) image.energy += block->squared_length(i);
    });
    images[part] = std::move(image);
  });
  Image& total = images[0];
  for (std::size_t part = 1; part < parts; ++part) {
    blend(1, total.product, 1, images[part].product);
    total.energy += images[part].energy;
  }
  context.processes.sum_matrices({&total.product, 1});
  total.energy = context.processes.total(total.energy);
  if (total.energy > 1e-30 && std::isfinite(total.energy + norm(total.product))) {
    blend(static_cast<float>(1 / total.energy), total.product, 0, total.product);
  } else {
    total.product =
        FloatMatrix(q.rows, q.columns);  // No direction stands out, so any basis will do.
  }
  return std::move(total);
}

}  // namespace

FloatMatrix coordinates(ConstView basis, ConstView weights) {
  FloatMatrix coefficients(basis.columns, weights.columns);
  kernels::multiply_transposed(basis, weights, coefficients);
  return coefficients;
}

void add_expansion(ConstView basis, ConstView coefficients, float scale, View weights) {
  FloatMatrix scaled(coefficients.rows, coefficients.columns);
  blend(0, scaled, scale, coefficients);
  kernels::multiply(basis, scaled, weights, kernels::onto(weights));
}

FloatMatrix split_off(ConstView basis, View weights) {
  FloatMatrix coefficients = coordinates(basis, weights);
  add_expansion(basis, coefficients, -1, weights);
  return coefficients;
}

encode::RowProduct row_product(const TrainContext& context, ConstView m, bool exact) {
  const encode::RowSource& source = context.source();
  if (!exact && context.costs.in_integers()) return source.integer_product(m);
  return [&source, m](Rows all, View out) {
    const auto block = source.open(source.block_rows());
    in_blocks(all, source.block_rows(), [&](Rows rows) {
      block->load(rows);
      block->multiply(m, out.row_range(rows.first - all.first, rows.count), {});
    });
  };
}

void for_each_part(const TrainContext& context, std::size_t columns,
                   const std::function<void(Rows)>& action) {
  const Rows all = context.source().all();
  const std::size_t parts = context.pool.parts_for(
      static_cast<double>(all.count) * context.costs.product(columns), all.count);
  // Fresh pages can cost one thread far more than another, so each takes a piece when it is free.
  constexpr std::size_t piece_rows = 4096;
  const std::size_t pieces = round_up(divide_up(all.count, piece_rows), parts);
  std::atomic<std::size_t> next = 0;
  context.pool.run(parts, [&](std::size_t /*part*/) {
    for (std::size_t piece = next++; piece < pieces; piece = next++)
      action(all.slice(share(all.count, pieces, piece)));
  });
}

void project_rows(const TrainContext& context, ConstView m, View out, bool exact) {
  const encode::RowProduct product = row_product(context, m, exact);
  for_each_part(context, m.columns,
                [&](Rows rows) { product(rows, out.row_range(rows.first, rows.count)); });
}

FloatMatrix project_rows(const TrainContext& context, ConstView m, bool exact) {
  FloatMatrix projected = FloatMatrix::for_overwrite(context.source().rows(), m.columns);
  project_rows(context, m, projected, exact);
  return projected;
}

Principal principal_directions(const TrainContext& context, std::size_t rank, std::size_t passes) {
  Random random(context.settings.seed, Stream::basis, 0);
  FloatMatrix q(context.features(), sketch_width(context, rank));
  for (std::size_t i = 0; i < q.rows(); ++i) {
    for (std::size_t j = 0; j < q.columns(); ++j) q(i, j) = random.symmetric();
  }
  const std::vector<std::uint32_t> order =
      Random(context.settings.seed, Stream::basis, 1)
          .sample(context.total_rows, sample_size(context, rank));
  std::vector<std::uint32_t> sample = context.data.own_among(order);
  std::vector<std::uint32_t> rough =
      context.data.own_among(std::span(order).first(rough_size(context, rank)));
  std::ranges::sort(sample);
  std::ranges::sort(rough);
  const Rows rough_rows{0, rough.size(), rough.data()};
  const Rows rows{0, sample.size(), sample.data()};

  for (std::size_t pass = 1; pass < passes; ++pass) {
    const Image image = apply_gram(context, rough_rows, q, false);
    q = context.processes.from_root(linalg::orthonormalize(image.product));
  }
  linalg::Directions found =
      linalg::leading_directions(apply_gram(context, rows, q, true).product, rank);
  Principal principal{context.processes.from_root(std::move(found.vectors)), {1}};
  for (std::size_t k = 0; k < rank; ++k) {
    principal.outside.push_back(std::max(principal.outside.back() - found.values[k], 0.0));
  }
  context.processes.broadcast(std::as_writable_bytes(std::span(principal.outside)));
  return principal;
}

FloatMatrix leading_basis(const TrainContext& context, std::size_t rank, std::size_t passes) {
  const Projection* shared = context.data.projection.get();
  if (shared != nullptr && rank <= shared->basis.columns())
    return FloatMatrix(shared->basis.view().column_range(0, rank));
  return principal_directions(context, rank, passes).basis;
}

PreparedData with_projection(const TrainContext& context, std::size_t rank, std::size_t passes) {
  TrainContext all = context;
  all.data.rows = context.data.whole;
  FloatMatrix basis = principal_directions(context, rank, passes).basis;
  FloatMatrix rows = project_rows(all, basis);
  PreparedData data = context.data;
  data.projection =
      std::make_shared<const Projection>(Projection{std::move(basis), std::move(rows)});
  return data;
}

double principal_cost(const Workload& context, std::size_t rank, std::size_t passes) {
  const std::size_t width = sketch_width(context, rank);
  constexpr double per_factored_entry = 20;  // LAPACK runs on one thread, and far below the peak.
  const std::size_t rows = sample_size(context, rank) + (passes - 1) * rough_size(context, rank);
  return 2 * static_cast<double>(rows) * context.costs.product(width) +
         per_factored_entry * static_cast<double>(passes * context.features() * width * width);
}

}  // namespace rankstream::stream
