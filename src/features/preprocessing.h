#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/thread_pool.h"
#include "core/warnings.h"
#include "features/schema.h"
#include "rankstream/dataset.h"

namespace rankstream::features {

/// Row numbers in a table, ascending.
using RowList = std::vector<std::uint32_t>;

struct TargetEncoding;

/// The indicators that a text column becomes.
struct Categories {
  std::vector<std::string> levels = {};  ///< An empty one stands for a gap.
  bool pooled = false;  ///< One more indicator follows, for rare and unseen levels.
  /// Other spellings of the levels that training met. An export cannot fold texts, so it lists
  /// them.
  std::vector<std::string> variants = {};

  [[nodiscard]] std::size_t width() const { return levels.size() + (pooled ? 1 : 0); }
};

/// Finds a cell's text among the levels of a column.
class LevelFinder {
 public:
  explicit LevelFinder(const Categories& categories);

  /// Its position, or `absent`.
  [[nodiscard]] std::size_t find(std::string_view text) const;

 private:
  std::map<std::string, std::size_t> known_;
  std::map<double, std::size_t> numbers_;
};

/// The number that a level or a label stands for, however a format spells it: 7, 07 and 7.0, or
/// True and 1.
[[nodiscard]] std::optional<double> number_of(std::string_view text);

/// Tells the schema which of its texts were learned as they are, though they look like gaps.
void mark_literal(const Categories& categories, const Dialect& spelling, Field& field);
void mark_literal(const TargetEncoding& targets, Schema& schema);

/// From the columns of a table to a network's inputs. A number or date is one feature; a text
/// column is one for each indicator. Feature j is (x - offset[j]) * factor[j], where a missing
/// cell counts as fill[j].
struct InputEncoding {
  std::vector<Categories> categories = {};  ///< One for each text input, in order.
  Scale scale = Scale::none;
  std::vector<double> fill = {};
  std::vector<double> offset = {};
  std::vector<double> factor = {};
  /// Numeric inputs whose gaps have an indicator each. These features come last.
  std::vector<std::size_t> flagged = {};
};

struct Label {
  std::string text = {};
  std::optional<double> number = {};
};

/// From targets to a network's outputs: a class's index, or (y - offset) * factor. Several labels
/// are 0 or 1, with an offset of 0 and a factor of 1.
struct TargetEncoding {
  Task task = Task::regress;
  std::vector<Label> classes = {};
  std::vector<double> offset = {};
  std::vector<double> factor = {};
  /// For each of several labels, how its "no" and its "yes" were spelled.
  std::vector<std::array<std::string, 2>> answers = {};

  [[nodiscard]] std::size_t outputs() const {
    return task == Task::classify ? classes.size() : offset.size();
  }
};

struct Preprocessing {
  Schema schema = {};
  InputEncoding inputs = {};
  TargetEncoding targets = {};

  [[nodiscard]] std::size_t features() const { return inputs.offset.size(); }
  /// Those that an export is given. It works out the indicators of gaps itself.
  [[nodiscard]] std::size_t given_features() const { return features() - inputs.flagged.size(); }
  [[nodiscard]] bool is_guarded() const {
    return !inputs.flagged.empty() || !schema.fences.empty();
  }
  /// Whether each feature is a column's number, scaled, or else its mean.
  [[nodiscard]] bool is_affine() const { return inputs.categories.empty() && !is_guarded(); }
  /// Gives the schema its means.
  void find_means();
  /// For each input, its first feature.
  [[nodiscard]] std::vector<std::size_t> first_features() const;
};

/// For a network that takes unnamed numbers as they are. Its classes are 0, 1, 2, ...
[[nodiscard]] Preprocessing no_preprocessing(std::size_t features, std::size_t outputs, Task task);

/// A name for each feature, such as "width" or "site=north".
[[nodiscard]] std::vector<std::string> feature_names(const Preprocessing& preprocessing);

/// The labels of the classes, or a name for each target.
[[nodiscard]] std::vector<std::string> output_names(const Schema& schema,
                                                    const TargetEncoding& targets);
[[nodiscard]] inline std::vector<std::string> output_names(const Preprocessing& preprocessing) {
  return output_names(preprocessing.schema, preprocessing.targets);
}

[[nodiscard]] RowList rows_in(Range range);
[[nodiscard]] inline RowList every_row(const Table& table) { return rows_in({0, table.rows()}); }

/// The schema, with what training showed of each input filled in.
[[nodiscard]] Schema schema_with_sizes(const Preprocessing& preprocessing);

}  // namespace rankstream::features
