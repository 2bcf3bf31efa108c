#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compress/distil.h"
#include "compress/packer.h"
#include "rankstream/compress.h"

namespace rankstream::compressing {

/// All that networks are made from. It has none of the rows of the bound.
struct Workshop {
  const Original& original;
  const spec::DataSpec& spec;
  const CompressOptions& options;
  const RealRows& learned;
  const RealRows& choosing;
  std::string report;  ///< As for a Packer.
  ThreadPool& pool;
  Monitor& monitor;
  Warnings& warnings;
};

/// A trained network, from which smaller ones can be made.
struct Rung {
  Student student;
  std::uint64_t seed = 0;
  Survey survey = {};
  Packed packed = {};
};

/// Makes networks of falling sizes, all within the limit on bytes. Each follows from the one that
/// it was pruned from, and not from what else was tried.
class Ladder : Immovable {
 public:
  /// Refuses a limit that no network keeps to.
  explicit Ladder(const Workshop& workshop);

  /// Trains a wide network on a new lesson, with so many times the usual work.
  [[nodiscard]] Rung top(double times);
  /// Prunes one of the latest top's to a `share` of its size, and trains on with a share of the
  /// top's work. Unset if that would free little: the names of the columns cannot be pruned.
  std::optional<Rung> below(const Rung& from, double share, double work = 0.3);

  /// Every network so far.
  [[nodiscard]] const std::vector<Packed>& tried() const { return tried_; }

 private:
  void require_room(std::size_t bytes) const;
  void teach(Rung& rung, const Course& course);
  [[nodiscard]] Student shrink(const Rung& from, std::size_t bytes, std::size_t width) const;
  [[nodiscard]] Rung finish(Rung rung, const Course& course);

  const Workshop& workshop_;
  std::size_t limit_;
  encode::Encoder codes_;
  encode::TableCoder coder_;
  Packer packer_;
  std::optional<Mixer> mixer_;
  std::optional<Lesson> lesson_;
  double work_ = 0;
  std::vector<Packed> tried_;
};

}  // namespace rankstream::compressing
