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
// so one tile serves a and a' alike. An entry is 32 bits, which `Terms` may read as two numbers.
struct Operands {
  const float* a;
  std::size_t row_step;
  std::size_t depth_step;
  ConstView b;
  View c;
  const float* scales = nullptr;      // One row, which turns sums of whole numbers into floats.
  const float* row_scales = nullptr;  // If set, they are times these too.
};

inline constexpr bool many_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;

// How a tile multiplies. Its sums, one row of b and one broadcast must all stay in registers.
struct FloatTerms {
  static constexpr std::size_t widest = many_registers ? 4 : 3;
  static constexpr bool whole = false;
  static HWY_INLINE Vector add(Vector a, Vector b, Vector sum) { return hn::MulAdd(a, b, sum); }
};

constexpr std::size_t tallest_tile(std::size_t vectors) {
  return std::min<std::size_t>((many_registers ? 24 : 12) / vectors, vectors == 1 ? 10 : 8);
}

// A few vectors' worth of columns of a product. Every view starts at its first column.
struct Strip {
  Operands in;
  ConstView start;  // The sums so far. With a stride of 0, one row serves all.
  Epilogue last;
};

// Calls body(i, j) for every register of a tile, unrolled so that the indices are constants.
#define RANKSTREAM_FOR_TILE(i, j)                                     \
  _Pragma("GCC unroll 16") for (std::size_t i = 0; (i) < Rows; ++(i)) \
      _Pragma("GCC unroll 4") for (std::size_t j = 0; (j) < Vectors; ++(j))

template <class Terms, std::size_t Rows, std::size_t Vectors>
HWY_INLINE void tile(const Strip& strip, std::size_t row) {
  const auto& [in, start, last] = strip;
  const Floats d;
  Vector sums[Rows][Vectors];
  if (start.data != nullptr) {
    RANKSTREAM_FOR_TILE(i, j) sums[i][j] = hn::LoadU(d, start.row(row + i) + j * lanes);
  } else {
    RANKSTREAM_FOR_TILE(i, j) sums[i][j] = hn::Zero(d);
  }

  const float* a = in.a + row * in.row_step;
  const float* b = in.b.data;
  for (std::size_t k = in.b.rows; k > 0; --k, a += in.depth_step, b += in.b.stride) {
    RANKSTREAM_FOR_TILE(i, j) {
      sums[i][j] =
          Terms::add(hn::Set(d, a[i * in.row_step]), hn::LoadU(d, b + j * lanes), sums[i][j]);
    }
  }

  if (Terms::whole && in.scales != nullptr) {
    RANKSTREAM_FOR_TILE(i, j) {
      sums[i][j] = hn::ConvertTo(d, hn::BitCast(hn::RebindToSigned<Floats>(), sums[i][j]));
    }
    if (in.row_scales != nullptr) {
      const float* scales = in.row_scales + row;
      RANKSTREAM_FOR_TILE(i, j) sums[i][j] = hn::Mul(sums[i][j], hn::Set(d, scales[i]));
    }
    HWY_ALIGN static constexpr float zeros[Vectors * lanes] = {};
    const float* bias = last.bias != nullptr ? last.bias : zeros;
    RANKSTREAM_FOR_TILE(i, j) {
      sums[i][j] = hn::MulAdd(sums[i][j], hn::LoadU(d, in.scales + j * lanes),
                              hn::LoadU(d, bias + j * lanes));
    }
  }
  if (last.addend.data != nullptr) {
    const Vector scale = hn::Set(d, last.addend_scale);
    const float* addend = last.addend.row(row);
    RANKSTREAM_FOR_TILE(i, j) {
      const Vector value = hn::LoadU(d, addend + i * last.addend.stride + j * lanes);
      sums[i][j] = hn::MulAdd(scale, value, sums[i][j]);
    }
  }
  if (last.finish == Finish::relu) {
    RANKSTREAM_FOR_TILE(i, j) sums[i][j] = relu(sums[i][j]);
  } else if (last.finish != Finish::none) {
    const float* factor = last.factor.row(row);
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
  float* c = in.c.row(row);
  const std::size_t c_stride = in.c.stride;
  RANKSTREAM_FOR_TILE(i, j) hn::StoreU(sums[i][j], d, c + i * c_stride + j * lanes);
}

#undef RANKSTREAM_FOR_TILE

// Runs `count` tiles of `rows` rows each, one below the other.
template <class Terms, std::size_t Vectors, std::size_t Rows = tallest_tile(Vectors)>
HWY_NOINLINE void tiles(const Strip& strip, std::size_t rows, std::size_t count, std::size_t row) {
  if (rows == Rows) {
    for (; count > 0; --count, row += Rows) tile<Terms, Rows, Vectors>(strip, row);
  } else if constexpr (Rows > 1) {
    tiles<Terms, Vectors, Rows - 1>(strip, rows, count, row);
  }
}

// Covers a strip of `vectors` vectors with tiles of nearly equal height: a short tile at the end
// would have too few sums to hide the latency of a multiply-add.
template <class Terms, std::size_t Vectors = Terms::widest>
void cover(const Strip& strip, std::size_t vectors) {
  if (vectors == Vectors) {
    const std::size_t count = divide_up(strip.in.c.rows, tallest_tile(Vectors));
    const std::size_t height = strip.in.c.rows / count;
    const std::size_t taller = strip.in.c.rows % count;
    if (taller > 0) tiles<Terms, Vectors>(strip, height + 1, taller, 0);
    tiles<Terms, Vectors>(strip, height, count - taller, taller * (height + 1));
  } else if constexpr (Vectors > 1) {
    cover<Terms, Vectors - 1>(strip, vectors);
  }
}

template <class T>
HWY_INLINE T* moved(T* data, std::size_t count) {
  return data != nullptr ? data + count : nullptr;
}

// The part of `whole` that starts at this row and column.
HWY_INLINE Strip corner(Strip whole, std::size_t row, std::size_t column) {
  whole.in.a += row * whole.in.row_step;
  whole.in.b.data += column;
  whole.in.c.data += row * whole.in.c.stride + column;
  whole.in.scales = moved(whole.in.scales, column);
  whole.in.row_scales = moved(whole.in.row_scales, row);
  whole.last.bias = moved(whole.last.bias, column);
  for (ConstView* view : {&whole.start, &whole.last.addend, &whole.last.factor})
    view->data = moved(view->data, row * view->stride + column);
  return whole;
}

inline constexpr std::size_t panel_floats = 4096;  // Half of the smallest usual first-level cache.
inline constexpr std::size_t panel_rows = 128;

// Every tile reads all of the strip's part of b. One that would not stay in the first-level cache
// is copied there a panel at a time, and the sums wait in between. They are added in the same
// order.
template <class Terms>
HWY_NOINLINE void cover_in_panels(const Strip& strip, std::size_t vectors) {
  const Floats d;
  const std::size_t width = vectors * lanes;
  const std::size_t depth = strip.in.b.rows;
  const std::size_t step = divide_up(depth, divide_up(depth, panel_floats / width));
  HWY_ALIGN_MAX float panel[panel_floats];
  HWY_ALIGN_MAX float waiting[panel_rows * Terms::widest * lanes];
  const View sums{waiting, strip.in.c.rows, width, width};
  for (std::size_t first = 0; first < depth; first += step) {
    const std::size_t count = std::min(step, depth - first);
    for (std::size_t k = 0; k < count; ++k) {
      const float* from = strip.in.b.row(first + k);
      for (std::size_t j = 0; j < width; j += lanes)
        hn::Store(hn::LoadU(d, from + j), d, panel + k * width + j);
    }
    Strip part = strip;
    part.in.a += first * part.in.depth_step;
    part.in.b = {panel, count, width, width};
    if (first > 0) part.start = sums;
    if (first + count < depth) {
      part.in.c = sums;
      part.in.scales = nullptr;
      part.last = {};
    }
    cover<Terms>(part, vectors);
  }
}

// The first `vectors` vectors of each row, in strips of nearly equal width.
template <class Terms>
void strips(const Operands& in, const Epilogue& last, std::size_t vectors) {
  constexpr std::size_t fewest_rows = 24;  // Fewer do not repay copying a panel.
  const Strip whole{in, {Terms::whole ? nullptr : last.bias}, last};
  const bool deep = in.c.rows >= fewest_rows && vectors > 0 &&
                    in.b.rows * std::min(vectors, Terms::widest) * lanes > panel_floats;
  const std::size_t height =
      deep ? divide_up(in.c.rows, divide_up(in.c.rows, panel_rows)) : in.c.rows;
  for (std::size_t row = 0; row < in.c.rows; row += height) {
    for (std::size_t column = 0, left = vectors; left > 0;) {
      const std::size_t width = divide_up(left, divide_up(left, Terms::widest));
      Strip strip = corner(whole, row, column);
      strip.in.c.rows = std::min(height, in.c.rows - row);
      if (deep) {
        cover_in_panels<Terms>(strip, width);
      } else {
        cover<Terms>(strip, width);
      }
      column += width * lanes;
      left -= width;
    }
  }
}

}  // namespace rankstream::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
