#include "train/room.h"

#include "core/matrix.h"

namespace rankstream::training {

std::size_t Room::roomy(std::size_t rank) const { return may_grow ? rank * 11 / 8 : rank; }

std::size_t Room::bytes_for(std::size_t columns, bool rounded) const {
  return FloatMatrix::bytes_for(rows, rounded ? divide_up(columns, 2) : columns) +
         FloatMatrix::bytes_for(rows, offsets);
}

// The other half of the limit is left to the system's cache of the file, which a cgroup counts too.
bool Room::must_round(std::size_t rank) const {
  const std::size_t exact = bytes_for(roomy(rank), false);
  return may_round && (exact > bytes || exact > limit / 2);
}

std::size_t Room::capacity_for(std::size_t rank) const {
  return bytes_for(roomy(rank), must_round(rank)) <= bytes ? roomy(rank) : rank;
}

std::size_t Room::least_for(std::size_t rank) const {
  return rank == 0 ? 0 : bytes_for(roomy(rank), may_round);
}

bool Room::holds(std::size_t rank) const { return bytes_for(rank, may_round) <= bytes; }

}  // namespace rankstream::training
