#include "features/fit_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "features/levels.h"
#include "features/placement.h"
#include "features/scaling.h"
#include "io/unicode.h"

namespace rankstream::features {
namespace {

// A column is taken for an identifier only if it has at least this many values.
constexpr std::size_t fewest_identifiers = 6;

bool has_identifier_name(const std::string& name) {
  const std::string key = io::fold(name);
  constexpr std::array whole{"", "id", "index", "idx", "row", "no", "no.", "#", "unnamed: 0"};
  constexpr std::array endings{"_id", " id", "-id", ".id"};
  return std::ranges::count(whole, key) > 0 || name.ends_with("Id") || key.starts_with("id_") ||
         (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] > 'Z') ||
         std::ranges::any_of(endings, [&](const char* ending) { return key.ends_with(ending); });
}

// Whole numbers that count the rows of a text file, or that are named and varied like identifiers.
bool is_numeric_identifier(const Table& table, std::size_t column) {
  if (table.lines.empty() || table.sparse || table.columns[column].kind != Kind::number ||
      table.rows() < fewest_identifiers) {
    return false;
  }
  const double first = table.at(0, column);
  std::size_t run = 0;
  while (run < table.rows() && table.at(run, column) == first + static_cast<double>(run)) ++run;
  const std::string& name = table.columns[column].name;
  if (run == table.rows() && (first == 0 || first == 1 || io::fold(name).ends_with("id")))
    return true;
  if (!table.named || !has_identifier_name(name)) return false;

  std::vector<double> values;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double value = table.at(row, column);
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return false;
    values.push_back(value);
  }
  std::ranges::sort(values);
  const std::size_t distinct = values.size() - std::ranges::unique(values).size();
  const bool index = column == 0 && name.empty();  // It repeats where tables were joined.
  return distinct >= fewest_identifiers && (index || distinct * 2 > values.size());
}

// An indicator that is set in a row or two can only memorise those rows.
Categories pool_rare(const std::vector<Level>& levels, std::size_t rows, std::size_t& commonest) {
  constexpr std::size_t most_levels = 1000;
  const auto size = [](const Level& level) {
    return std::max(static_cast<double>(level.rows), level.weight);
  };
  std::vector<double> sizes(levels.size());
  std::ranges::transform(levels, sizes.begin(), size);
  std::ranges::sort(sizes, std::greater());
  double least = std::clamp(static_cast<double>(rows) / 200, 2.0, 5.0);
  if (sizes.size() > most_levels)
    least = std::max(least, std::nextafter(sizes[most_levels], 1e300));
  if (std::ranges::count_if(sizes, [&](double s) { return s < least; }) < 2 ||
      (sizes[0] < least && sizes.size() <= most_levels)) {
    least = 0;
  }

  Categories categories;
  double most = 0;
  for (const Level& level : levels) {
    if (size(level) < least) {
      categories.pooled = true;
      continue;
    }
    if (level.weight > most) commonest = categories.levels.size();
    most = std::max(most, level.weight);
    categories.levels.push_back(level.spelling);
  }
  return categories;
}

class InputFitter {
 public:
  InputFitter(const Subset& training, Warnings& warnings)
      : training_(training), table_(training.table), warnings_(warnings) {}

  // Returns whether the column is used.
  bool add(std::size_t column, const Summary& summary, bool kept) {
    const table::Column& about = table_.columns[column];
    about.require_usable();
    if (!about.doubt.text.empty()) warnings_.add("{}", about.doubt);
    if (summary.empty) {
      warnings_.add("{}, {}: has no values, so it is left out.", table_.source,
                    table_.column_name(column));
      return false;
    }
    if (about.kind == Kind::text) return add_text(column, kept);
    if (!kept && is_numeric_identifier(table_, column)) {
      return leave_out(column, "its whole numbers tell the rows apart");
    }
    require_within(training_, column, summary, largest_input);
    features_.push_back(summary);
    if (!summary.indicator && summary.deviation > 0) measures_.push_back({column, summary});
    features_.back().mean = handy_mean(summary);
    return true;
  }

  InputEncoding finish(std::optional<Scale> scale, Communicator& processes) {
    for (const Summary& feature : features_) encoding_.fill.push_back(feature.mean);
    encoding_.scale = scale ? *scale : choose_scale(training_, measures_, processes);
    fit_scale(features_, encoding_.scale, encoding_.offset, encoding_.factor);
    return std::move(encoding_);
  }

 private:
  bool leave_out(std::size_t column, std::string_view reason) {
    warnings_.add("{}, {}: looks like an identifier ({}), so it is left out. `keep` would use it.",
                  table_.source, table_.column_name(column), reason);
    return false;
  }

  bool add_text(std::size_t column, bool kept) {
    const std::vector<Level> levels = find_levels(training_, column);
    std::size_t rows = 0;
    for (const Level& level : levels) rows += level.rows;
    const std::size_t unlisted = table_.columns[column].unlisted;
    const std::size_t distinct = levels.size() + table_.columns[column].unlisted_levels;
    // An estimate must be clear of the line, or the limit would decide what the model is.
    const std::size_t doubt = table_.columns[column].unlisted_levels / 4;
    if (!kept && distinct >= fewest_identifiers && distinct * 2 > rows + unlisted + doubt) {
      return leave_out(column,
                       fmt::format("{}{} distinct texts in {} rows", unlisted > 0 ? "about " : "",
                                   distinct, rows + unlisted));
    }
    if (unlisted > 0) {
      std::size_t bytes = 0;
      for (const table::Column& each : table_.columns) bytes += each.level_bytes;
      refuse(
          "{}, {}: has about {} distinct texts, more than the memory limit leaves room for. Give "
          "`memory_limit={}M`, or give the column to `ignore`.",
          table_.source, table_.column_name(column), distinct,
          memory_for_levels(bytes + bytes / 8) / mebibyte + 1);
    }
    std::size_t commonest = 0;
    const Categories categories = pool_rare(levels, rows, commonest);
    if (categories.pooled) {
      warnings_.add("{}, {}: {} rare levels of its {} share one indicator.", table_.source,
                    table_.column_name(column), levels.size() - categories.levels.size(),
                    levels.size());
    }
    for (std::size_t k = 0; k < categories.width(); ++k) {
      features_.push_back({.mean = k == commonest ? 1.0 : 0.0});
    }
    encoding_.categories.push_back(categories);
    return true;
  }

  const Subset& training_;
  const Table& table_;
  Warnings& warnings_;
  InputEncoding encoding_;
  std::vector<Summary> features_;
  std::vector<Measure> measures_;
};

}  // namespace

InputEncoding fit_inputs(const Subset& training, const std::vector<Summary>& summaries,
                         const std::vector<std::size_t>& kept, std::optional<Scale> scale,
                         Schema& schema, Communicator& processes, Warnings& warnings) {
  InputFitter fitter(training, warnings);
  std::vector<std::size_t> used;
  for (const std::size_t column : schema.inputs) {
    // A lone column of 1, 2, 3, ... is the variable of a curve.
    const bool keep = std::ranges::count(kept, column) > 0 ||
                      (schema.inputs.size() == 1 && schema.fields[column].kind != Kind::text);
    if (fitter.add(column, summaries[column], keep)) used.push_back(column);
  }
  if (used.empty()) {
    refuse(
        "{}: no column is left to learn from. If the file has several, name the separator with "
        "`separator`; if its labels are elsewhere, give `labels`.",
        training.table.source);
  }
  schema.inputs = std::move(used);
  return fitter.finish(scale, processes);
}

}  // namespace rankstream::features
