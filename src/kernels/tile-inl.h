// Products in tiles of registers. Highway includes this once per target.
#if defined(RANKSTREAM_KERNELS_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef RANKSTREAM_KERNELS_TILE_INL_H
#undef RANKSTREAM_KERNELS_TILE_INL_H
#else
#define RANKSTREAM_KERNELS_TILE_INL_H
#endif

#include <algorithm>

#include "kernels/product.h"
#include "kernels/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace rankstream::kernels::HWY_NAMESPACE {

// Entry (i, k) of the left factor is a[i * row_step + k * depth_step]. It is only ever broadcast,
// so one tile serves a and a' alike, and neither factor needs packing.
struct Operands {
  const float* a;
  std::size_t row_step;
  std::size_t depth_step;
  ConstView b;
  View c;
};

// A tile's sums, one row of b and one broadcast must all stay in registers.
inline constexpr bool many_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
inline constexpr std::size_t widest_tile = many_registers ? 4 : 3;
constexpr std::size_t tallest_tile(std::size_t vectors) {
  return std::min<std::size_t>((many_registers ? 24 : 12) / vectors, vectors == 1 ? 10 : 8);
}

// Calls body(i, j) for every register of a tile, unrolled so that the indices are constants.
#define RANKSTREAM_FOR_TILE(i, j)                                     \
  _Pragma("GCC unroll 16") for (std::size_t i = 0; (i) < Rows; ++(i)) \
      _Pragma("GCC unroll 4") for (std::size_t j = 0; (j) < Vectors; ++(j))

template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void tile(const Operands& in, const Epilogue& last, std::size_t row,
                     std::size_t column) {
  const Floats d;
  Vector sums[Rows][Vectors];
  RANKSTREAM_FOR_TILE(i, j) {
    sums[i][j] = last.bias != nullptr ? hn::LoadU(d, last.bias + column + j * lanes) : hn::Zero(d);
  }

  const float* a = in.a + row * in.row_step;
  const float* b = in.b.data + column;
  for (std::size_t k = in.b.rows; k > 0; --k, a += in.depth_step, b += in.b.stride) {
    RANKSTREAM_FOR_TILE(i, j) {
      sums[i][j] =
          hn::MulAdd(hn::Set(d, a[i * in.row_step]), hn::LoadU(d, b + j * lanes), sums[i][j]);
    }
  }

  if (last.addend.data != nullptr) {
    const Vector scale = hn::Set(d, last.addend_scale);
    const float* addend = last.addend.row(row) + column;
    RANKSTREAM_FOR_TILE(i, j) {
      const Vector value = hn::LoadU(d, addend + i * last.addend.stride + j * lanes);
      sums[i][j] = hn::MulAdd(scale, value, sums[i][j]);
    }
  }
  if (last.finish == Finish::relu) {
    RANKSTREAM_FOR_TILE(i, j) sums[i][j] = relu(sums[i][j]);
  } else if (last.finish != Finish::none) {
    const float* factor = last.factor.row(row) + column;
    const std::size_t stride = last.factor.stride;
    if (last.finish == Finish::gate) {
      RANKSTREAM_FOR_TILE(i, j) {
        sums[i][j] = gate(sums[i][j], hn::LoadU(d, factor + i * stride + j * lanes));
      }
    } else {
      RANKSTREAM_FOR_TILE(i, j) {
        sums[i][j] = hn::Mul(sums[i][j], hn::LoadU(d, factor + i * stride + j * lanes));
      }
    }
  }
  float* c = in.c.row(row) + column;
  const std::size_t c_stride = in.c.stride;
  RANKSTREAM_FOR_TILE(i, j) hn::StoreU(sums[i][j], d, c + i * c_stride + j * lanes);
}

#undef RANKSTREAM_FOR_TILE

// Runs `count` tiles of `rows` rows each, one below the other.
template <std::size_t Vectors, std::size_t Rows = tallest_tile(Vectors)>
HWY_NOINLINE void tiles(const Operands& in, const Epilogue& last, std::size_t rows,
                        std::size_t count, std::size_t row, std::size_t column) {
  if (rows == Rows) {
    for (; count > 0; --count, row += Rows) tile<Rows, Vectors>(in, last, row, column);
  } else if constexpr (Rows > 1) {
    tiles<Vectors, Rows - 1>(in, last, rows, count, row, column);
  }
}

// Covers a strip of `vectors` vectors with tiles of nearly equal height: a short tile at the end
// would have too few sums to hide the latency of a multiply-add.
template <std::size_t Vectors = widest_tile>
void strip(const Operands& in, const Epilogue& last, std::size_t vectors, std::size_t column) {
  if (vectors == Vectors) {
    const std::size_t count = divide_up(in.c.rows, tallest_tile(Vectors));
    const std::size_t height = in.c.rows / count;
    const std::size_t taller = in.c.rows % count;
    if (taller > 0) tiles<Vectors>(in, last, height + 1, taller, 0, column);
    tiles<Vectors>(in, last, height, count - taller, taller * (height + 1), column);
  } else if constexpr (Vectors > 1) {
    strip<Vectors - 1>(in, last, vectors, column);
  }
}

// The first `vectors` vectors of each row, in strips of nearly equal width.
inline void strips(const Operands& in, const Epilogue& last, std::size_t vectors) {
  for (std::size_t column = 0; vectors > 0;) {
    const std::size_t width = divide_up(vectors, divide_up(vectors, widest_tile));
    strip(in, last, width, column);
    column += width * lanes;
    vectors -= width;
  }
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
