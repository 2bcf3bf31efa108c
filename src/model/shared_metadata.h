#pragma once

#include <string>

#include "features/preprocessing.h"
#include "io/envelope.h"

/// What the files of networks and of ensembles both say: their columns, levels and targets.
namespace rankstream::model {

[[nodiscard]] io::Json describe_columns(const features::Schema& schema);
[[nodiscard]] io::Json describe_levels(const features::Categories& categories);
/// Adds the classes, or the spellings of several labels.
void describe_labels(const features::TargetEncoding& targets, io::Json& metadata);

/// Reads those back, and refuses what does not fit together.
class MetadataReader {
 public:
  explicit MetadataReader(std::string source) : source_(std::move(source)) {}

  void require(bool holds, std::string_view what) const;
  template <class Enum>
  [[nodiscard]] Enum word(const io::Json& name) const {
    return io::word_from<Enum>(name, source_);
  }

  [[nodiscard]] features::Schema read_columns(const io::Json& columns) const;
  [[nodiscard]] static features::Categories read_levels(const io::Json& column);
  /// `targets` already says whether there are classes.
  static void read_labels(const io::Json& metadata, features::Schema& schema,
                          features::TargetEncoding& targets);
  void check_targets(const features::Schema& schema, const features::TargetEncoding& targets,
                     std::size_t outputs) const;

 private:
  void read_bounds(const io::Json& columns, features::Schema& schema) const;

  std::string source_;
};

}  // namespace rankstream::model
