#include "export/c_row.h"

namespace rankstream::exporting {

const CPiece sum_piece{R"(
/* GCC and Clang get vectors as wide as the processor's. Other compilers get the same loops. */
#if defined(__GNUC__)
#if defined(__AVX512F__)
enum { @_lanes = 16 };
#elif defined(__AVX__)
enum { @_lanes = 8 };
#else
enum { @_lanes = 4 };
#endif
typedef float @_vector __attribute__((vector_size(4 * @_lanes), may_alias));
#define @_ALIGNED __attribute__((aligned(4 * @_lanes)))
#else
enum { @_lanes = 1 };
typedef float @_vector;
#define @_ALIGNED
#endif

#define @_EACH(n, step) \
  step(0); \
  if (n > 1) { step(1); } \
  if (n > 2) { step(2); step(3); } \
  if (n > 4) { step(4); step(5); step(6); step(7); }
#define @_LOAD(k) held[k] = from[j + k]
#define @_ADD(k) held[k] += values[i] * row[k]
#define @_STORE(k) to[j + k] = held[k]
#define @_PASS(n) \
  for (; j + n <= vectors; j += n) { \
    @_vector held[8]; \
    @_EACH(n, @_LOAD) \
    for (size_t i = 0; i < count; ++i) { \
      const @_vector *row = (const @_vector *)(const void *)table + rows[i] * vectors + j; \
      @_EACH(n, @_ADD) \
    } \
    @_EACH(n, @_STORE) \
  }

/* sums = start + values[i] * (row rows[i] of the table), for each i. */
static void @_sum_rows(const float *start, const float *table, size_t width, const uint32_t *rows,
                       const float *values, size_t count, float *sums) {
  const @_vector *from = (const @_vector *)(const void *)start;
  @_vector *to = (@_vector *)(void *)sums;
  const size_t vectors = width / @_lanes;
  size_t j = 0;
  @_PASS(8) @_PASS(4) @_PASS(2) @_PASS(1)
}
)"};

const CPiece bin_piece{R"(
static uint8_t @_bin(float x, const float *edges, size_t count, uint8_t gap) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = low + (count - low) / 2;
    if (edges[middle] < x) low = middle + 1; else count = middle;
  }
  return isnan(x) ? gap : (uint8_t)(low + 1);
}
)"};

std::string add_padded(CFile& file, std::string_view stem, const FloatMatrix& matrix) {
  file.use(sum_piece);
  const std::size_t width = round_up(matrix.columns(), vector_floats);
  std::vector<float> values(matrix.rows() * width);
  for (std::size_t i = 0; i < matrix.rows(); ++i)
    std::copy_n(matrix.view().row(i), matrix.columns(), &values[i * width]);
  return file.table(stem, std::move(values), "@_ALIGNED ");
}

}  // namespace rankstream::exporting
