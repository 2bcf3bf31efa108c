#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

namespace rankstream {

/// Floats in the widest vector of any kernel target.
inline constexpr std::size_t vector_floats = 16;

constexpr std::size_t divide_up(std::size_t count, std::size_t unit) {
  return (count + unit - 1) / unit;
}

constexpr std::size_t round_up(std::size_t count, std::size_t unit) {
  return divide_up(count, unit) * unit;
}

/// A window on row-major floats.
template <class T>
struct BasicView {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  [[nodiscard]] T* row(std::size_t i) const { return data + i * stride; }
  [[nodiscard]] T& operator()(std::size_t i, std::size_t j) const { return row(i)[j]; }
  [[nodiscard]] BasicView row_range(std::size_t first, std::size_t count) const {
    return {row(first), count, columns, stride};
  }
  [[nodiscard]] BasicView column_range(std::size_t first, std::size_t count) const {
    return {data + first, rows, count, stride};
  }
  operator BasicView<const T>() const requires(!std::is_const_v<T>) {
    return {data, rows, columns, stride};
  }
};

using View = BasicView<float>;
using ConstView = BasicView<const float>;

/// Row-major floats, each row aligned and padded to whole vectors. Kernels read and write the
/// padding, which spares them a loop for the last columns.
class FloatMatrix {
 public:
  FloatMatrix() = default;
  /// All zeros.
  FloatMatrix(std::size_t rows, std::size_t columns);
  explicit FloatMatrix(ConstView values);
  FloatMatrix(const FloatMatrix& other);
  FloatMatrix(FloatMatrix&& other) noexcept;
  FloatMatrix& operator=(const FloatMatrix& other);
  FloatMatrix& operator=(FloatMatrix&& other) noexcept;
  ~FloatMatrix() = default;

  /// Leaves the memory untouched, so that the threads that fill it share the page faults.
  [[nodiscard]] static FloatMatrix for_overwrite(std::size_t rows, std::size_t columns);

  /// Zeros in one column, padded only at its end. Kernels may read it, but not write it.
  [[nodiscard]] static FloatMatrix column(std::size_t rows);

  [[nodiscard]] static std::size_t stride_for(std::size_t columns);
  [[nodiscard]] static std::size_t bytes_for(std::size_t rows, std::size_t columns);

  [[nodiscard]] std::size_t rows() const { return view_.rows; }
  [[nodiscard]] std::size_t columns() const { return view_.columns; }
  [[nodiscard]] bool empty() const { return view_.rows == 0 || view_.columns == 0; }
  [[nodiscard]] View view() { return view_; }
  [[nodiscard]] ConstView view() const { return view_; }
  operator View() { return view_; }
  operator ConstView() const { return view_; }
  [[nodiscard]] float& operator()(std::size_t i, std::size_t j) { return view_(i, j); }
  [[nodiscard]] float operator()(std::size_t i, std::size_t j) const { return view_(i, j); }

  /// The entries in row-major order, without the padding.
  [[nodiscard]] std::vector<float> flat() const;

  /// Every float, padding included.
  // NOLINTNEXTLINE(readability-make-member-function-const): it gives write access.
  [[nodiscard]] std::span<float> storage() { return {view_.data, view_.rows * view_.stride}; }
  [[nodiscard]] std::span<const float> storage() const {
    return {view_.data, view_.rows * view_.stride};
  }

 private:
  struct Release {
    void operator()(float* memory) const;
  };

  void allocate(std::size_t rows, std::size_t columns, bool zeros);

  std::unique_ptr<float, Release> memory_;
  View view_;
};

void copy(ConstView from, View to);
void fill(View values, float value);
/// to = keep * to + weight * from.
void blend(float keep, View to, float weight, ConstView from);
/// The sum of the products of matching entries, in double precision.
[[nodiscard]] double dot(ConstView a, ConstView b);
[[nodiscard]] double norm(ConstView values);

}  // namespace rankstream
