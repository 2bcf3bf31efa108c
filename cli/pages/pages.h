#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>
#include <vector>

#include "numerics/approximate/profile.h"
#include "pages/chart.h"
#include "pages/page.h"
#include "rankstream/approximate.h"
#include "rankstream/convert.h"
#include "rankstream/decompose.h"

#include "rankstream/train.h"
#include "rankstream/ulra.h"

/// Each command's verdict and plots.
namespace rankstream::cli {

using pages::against;
using pages::Axis;
using pages::Chart;
using pages::Colour;
using pages::Page;
using pages::Series;

/// The warnings given so far come with it.
void write_page(const Page& page, const std::filesystem::path& path, std::string_view title,
                std::string_view summary);

/// The progress of a training run, in bounded memory.
class History {
 public:
  void add(const TrainProgress& progress);

  [[nodiscard]] const std::vector<TrainProgress>& steps() const { return steps_; }
  /// Those after a check whose steps were kept.
  [[nodiscard]] const std::vector<TrainProgress>& checks() const { return checks_; }

 private:
  std::vector<TrainProgress> steps_;
  std::vector<TrainProgress> checks_;
  std::optional<TrainProgress> last_;
  std::size_t stride_ = 1;
};

struct TrainedRun {
  TrainReport report;
  History history;
};

[[nodiscard]] Page train_page(const TrainedRun& run, const std::optional<TrainedRun>& dense);

[[nodiscard]] Page ulra_page(const UlraReport& report);
[[nodiscard]] Page decompose_page(const DecomposeReport& report, const DecomposeOptions& options);
[[nodiscard]] Page convert_page(const LowRankOperator& converted);
[[nodiscard]] Page approximate_page(const ApproximateReport& report, const Claim& claim,
                                    const approximation::Profile& profile);

}  // namespace rankstream::cli
