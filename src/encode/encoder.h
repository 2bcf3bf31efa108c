#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "encode/bins.h"
#include "encode/imputer.h"

/// How the columns of a table become the features of a model's members. In every code, `input` is a
/// position in the spec's inputs.
namespace rankstream::encode {

/// A number, as (x - center) * factor once it is clamped to its limits, and as a place among knots.
struct NumberCode {
  std::size_t input = 0;
  Part part = Part::value;
  double center = 0;
  double factor = 1;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();
  std::vector<double> knots = {};  ///< Distinct quantiles, ascending; or none, for no ramps.
  bool gaps = false;               ///< Training had some, so a gap has an indicator.

  double fill = center;  ///< What a gap counts as.
  int direction = 0;     ///< As in the spec.

  /// From 0 at the first knot to 1 at the last, in equal steps from knot to knot.
  [[nodiscard]] double place(double x) const;
};

/// Levels that are texts, or else numbers. After those that are listed come two more: any other,
/// and a gap.
struct CategoryCode {
  std::size_t input = 0;
  Part part = Part::value;
  std::vector<std::string> levels = {};
  /// Other spellings of them that training met. An export cannot fold texts, so it lists these.
  std::vector<std::string> variants = {};
  std::vector<double> keys = {};   ///< Ascending.
  bool float_keys = false;         ///< A number is rounded to a float before it is looked up.
  std::size_t indicators = 0;      ///< The first so many levels have one each.
  bool pooled = false;             ///< One more follows, for all other levels.
  bool gaps = false;               ///< A gap has one too.
  std::size_t gap_level = absent;  ///< If set, a gap counts as this level.
  bool pruned = false;             ///< Training had levels that are not listed, so one is no news.
  bool has_statistics = false;
  /// For each level, the smoothed means of the targets and a measure of its number of rows.
  FloatMatrix statistics = {};

  [[nodiscard]] std::size_t listed() const { return levels.size() + keys.size(); }
  [[nodiscard]] std::size_t width() const { return indicators + (pooled ? 1 : 0) + (gaps ? 1 : 0); }
  /// The level of a number.
  [[nodiscard]] std::size_t find(double x) const;
  /// A level's indicator, or `absent`.
  [[nodiscard]] std::size_t indicator(std::size_t level) const;
};

/// Free text, as the hashes of its words and word pairs, or of the runs of letters in its words.
struct WordCode {
  std::size_t input = 0;
  std::vector<float> buckets = {};  ///< Those that training met, ascending. They have 24 bits.
  std::vector<float> weights = {};  ///< Their inverse document frequencies.
  bool grams = false;
};

/// A sparse column was within 1 in training, and is clamped to this.
inline constexpr double farthest_entry = 10;

/// A column that is nearly all zeros, and keeps them.
struct SparseCode {
  std::size_t input = 0;
  float factor = 1;
};

/// All that is learned about the columns. Only the statistics depend on the targets.
struct Encoder {
  /// The recipe of one network: each input has one code, and its features stand in the order of the
  /// inputs. The indicators of gaps in numbers come last.
  bool plain = false;
  Scale scale =
      Scale::none;  ///< By which rule the plain recipe scaled. Else `shared` for one unit.
  std::vector<NumberCode> numbers =
      {};  ///< Those of one column are neighbours, its plain value first.
  std::vector<CategoryCode> categories = {};
  std::vector<WordCode> words = {};
  std::vector<SparseCode> sparse = {};
  std::size_t statistics_width = 0;  ///< Of each category that has any.
  FloatMatrix basis = {};            ///< Numbers x rank: their principal directions, or empty.
  std::vector<double> variances = {};
  Binning binning = {};
  Imputer imputer = {};

  [[nodiscard]] std::size_t statistics() const;
  /// The sparse columns, and then the buckets of each text.
  [[nodiscard]] std::size_t sparse_features() const;
  /// The inputs that a code of the binning comes from.
  [[nodiscard]] std::vector<std::size_t> inputs_of_bins(std::size_t code) const;
};

/// For each of so many inputs, whether it is a number that float32 would blur: a long code, or one
/// that varies little beside its size.
[[nodiscard]] std::vector<bool> needs_doubles(const Encoder& encoder, std::size_t inputs);

/// Takes so many numbers as they are.
[[nodiscard]] Encoder identity_encoder(std::size_t inputs);

/// The features of the plain recipe. Feature j is (x - offset[j]) * factor[j], and a gap counts as
/// fill[j].
struct PlainLayout {
  explicit PlainLayout(const Encoder& encoder);
  [[nodiscard]] std::size_t features() const { return offset.size(); }
  /// Those that an export is given. It works out the indicators of gaps itself.
  [[nodiscard]] std::size_t given_features() const { return features() - flagged.size(); }

  std::vector<std::size_t> firsts;   ///< For each input, its first feature.
  std::vector<std::size_t> flagged;  ///< The inputs whose gaps have an indicator.
  std::vector<double> fill;
  std::vector<double> offset;
  std::vector<double> factor;
};

/// Whether each feature of the plain recipe is a column's number, scaled, or else its mean.
[[nodiscard]] bool is_affine(const spec::DataSpec& spec, const Encoder& encoder);

/// A name for each of them, such as "width" or "site=north".
[[nodiscard]] std::vector<std::string> feature_names(const spec::DataSpec& spec,
                                                     const Encoder& encoder);

}  // namespace rankstream::encode
