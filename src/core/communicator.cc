#include "core/communicator.h"

#include <algorithm>

namespace rankstream {

double Communicator::total(double value) {
  sum(std::span(&value, 1));
  return value;
}

std::size_t Communicator::total(std::size_t value) {
  return static_cast<std::size_t>(total(static_cast<double>(value)));
}

std::size_t Communicator::most(std::size_t value) {
  auto real = static_cast<double>(value);
  maximum(std::span(&real, 1));
  return static_cast<std::size_t>(real);
}

std::size_t Communicator::least(std::size_t value) {
  constexpr std::size_t top = std::size_t{1} << 53U;  // Doubles count exactly up to here.
  const std::size_t gap = most(top - std::min(value, top));
  return gap == 0 ? value : top - gap;
}

void Communicator::sum_matrices(std::span<FloatMatrix> matrices) {
  if (count() == 1) return;
  std::size_t size = 0;
  for (const FloatMatrix& matrix : matrices) size += matrix.rows() * matrix.columns();
  packed_.resize(size);
  const auto for_each_place = [&](const auto& action) {
    float* next = packed_.data();
    for (FloatMatrix& matrix : matrices) {
      action(matrix, View{next, matrix.rows(), matrix.columns(), matrix.columns()});
      next += matrix.rows() * matrix.columns();
    }
  };
  for_each_place([](View matrix, View place) { copy(matrix, place); });
  sum(packed_);
  for_each_place([](View matrix, View place) { copy(place, matrix); });
}

std::vector<double> Communicator::concatenate(std::span<const double> own) {
  std::vector<double> ends(count());
  std::fill(ends.begin() + static_cast<std::ptrdiff_t>(number()), ends.end(), own.size());
  sum(ends);
  std::vector<double> all(static_cast<std::size_t>(ends.back()));
  std::ranges::copy_backward(own, all.begin() + static_cast<std::ptrdiff_t>(ends[number()]));
  sum(all);
  return all;
}

double Communicator::from_root(double value) {
  broadcast(std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

FloatMatrix Communicator::from_root(FloatMatrix matrix) {
  const auto columns = static_cast<std::size_t>(from_root(static_cast<double>(matrix.columns())));
  if (columns != matrix.columns()) matrix = FloatMatrix(matrix.rows(), columns);
  broadcast(std::as_writable_bytes(matrix.storage()));
  return matrix;
}

std::string Communicator::from_root(std::string text) {
  text.resize(static_cast<std::size_t>(from_root(static_cast<double>(text.size()))));
  broadcast(std::as_writable_bytes(std::span(text)));
  return text;
}

void Communicator::merge(std::span<Occurrences> occurrences) {
  if (count() == 1) return;
  std::vector<double> counts;
  std::vector<double> firsts;
  for (const Occurrences& seen : occurrences) {
    counts.push_back(static_cast<double>(seen.count));
    firsts.push_back(-static_cast<double>(seen.first));
  }
  sum(counts);
  maximum(firsts);
  for (std::size_t i = 0; i < occurrences.size(); ++i) {
    if (counts[i] > 0)
      occurrences[i] = {static_cast<std::size_t>(counts[i]), static_cast<std::size_t>(-firsts[i])};
  }
}

}  // namespace rankstream
