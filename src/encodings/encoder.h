#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matrix.h"
#include "features/preprocessing.h"

/// How the columns of a table become the inputs of an ensemble's members. In every code, `input` is
/// a position in the schema's inputs.
namespace rankstream::encodings {

/// What is taken from a cell. All but the first are for dates.
enum class Part { value, season, month, day_of_month, weekday, hour, day, day_and_hour };

/// A date is first rounded to a float, as an exported model gets it. That moves it by up to 84
/// seconds until the year 2059, so a time this near the next hour counts as that hour.
inline constexpr double hour_slack = 0.025;
inline constexpr double era_days = 146097;    ///< The calendar repeats after these 400 years.
inline constexpr double first_day = -719162;  ///< Of the year 1. Dates are clamped to these two.
inline constexpr double last_day = 2932896;   ///< Of the year 9999.

/// NaN stays NaN.
[[nodiscard]] double part_of(Part part, double cell);

/// A number, as (x - center) * factor once it is clamped to its fences, and as a place among knots.
struct NumberCode {
  std::size_t input = 0;
  Part part = Part::value;
  double center = 0;
  double factor = 1;
  double lowest = 0;
  double highest = 0;
  std::vector<double> knots = {};  ///< Distinct quantiles, ascending; or none, for no ramps.
  bool gaps = false;               ///< Training had some, so a gap has an indicator.

  /// From 0 at the first knot to 1 at the last, in equal steps from knot to knot.
  [[nodiscard]] double place(double x) const;
};

/// Levels that are texts, or else numbers. After those that are listed come two more: any other,
/// and a gap.
struct CategoryCode {
  std::size_t input = 0;
  Part part = Part::value;
  features::Categories texts = {};  ///< The commonest first. `pooled` holds for numbers too.
  std::vector<float> keys = {};     ///< Ascending.
  std::size_t indicators = 0;       ///< The first so many levels have one each.
  bool gaps = false;                ///< A gap has one too.
  bool has_statistics = false;
  /// For each level, the smoothed means of the targets and a measure of its number of rows.
  FloatMatrix statistics = {};

  [[nodiscard]] std::size_t listed() const { return texts.levels.size() + keys.size(); }
  [[nodiscard]] std::size_t width() const {
    return indicators + (texts.pooled ? 1 : 0) + (gaps ? 1 : 0);
  }
  /// The level of a number.
  [[nodiscard]] std::size_t find(double x) const;
  /// A level's indicator, or `absent`.
  [[nodiscard]] std::size_t indicator(std::size_t level) const;
};

/// Free text, as the hashes of its words and word pairs.
struct WordCode {
  std::size_t input = 0;
  std::vector<float> buckets = {};  ///< Those that training met, ascending. They have 24 bits.
  std::vector<float> weights = {};  ///< Their inverse document frequencies.
};

/// A sparse column was within 1 in training, and is clamped to this.
inline constexpr double farthest_entry = 10;

/// A column that is nearly all zeros, and keeps them.
struct SparseCode {
  std::size_t input = 0;
  float factor = 1;
};

/// All that is learned about the columns. Only the categories' statistics depend on the targets.
struct Encoder {
  std::vector<NumberCode> numbers =
      {};  ///< Those of one column are neighbours, its plain value first.
  std::vector<CategoryCode> categories = {};
  std::vector<WordCode> words = {};
  std::vector<SparseCode> sparse = {};
  std::size_t statistics_width = 0;  ///< Of each category that has any.
  FloatMatrix basis = {};            ///< Numbers x rank: their principal directions, or empty.
  std::vector<double> variances = {};

  [[nodiscard]] std::size_t statistics() const;
  /// The sparse columns, and then the buckets of each text.
  [[nodiscard]] std::size_t sparse_features() const;
};

/// The schema, with what training showed of each input filled in.
[[nodiscard]] features::Schema schema_with_sizes(features::Schema schema, const Encoder& encoder,
                                                 const features::TargetEncoding& targets);

}  // namespace rankstream::encodings

namespace rankstream {
RANKSTREAM_NAMES(encodings::Part, "value", "season", "month", "day_of_month", "weekday", "hour",
                 "day", "day_and_hour");
}  // namespace rankstream
