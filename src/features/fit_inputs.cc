#include "features/fit_inputs.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "features/admission.h"
#include "features/scaling.h"

namespace rankstream::features {
namespace {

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
    categories.variants.insert(categories.variants.end(), level.variants.begin(),
                               level.variants.end());
  }
  return categories;
}

class InputFitter {
 public:
  InputFitter(const Subset& training, const InputRules& rules, Warnings& warnings)
      : training_(training), table_(training.table), rules_(rules), warnings_(warnings) {}

  // Returns whether the column is used, as input number `input`.
  bool add(std::size_t column, std::size_t input, Summary summary, bool kept) {
    if (!admit_column(training_, column, summary,
                      kept || (rules_.plain && is_newly_suspect(table_, column)), warnings_))
      return false;
    if (table_.columns[column].kind == Kind::text) return add_text(column, kept, summary.gaps);
    if (!rules_.plain && summary.is_only_rounding()) {
      constants_.push_back(features_.size());
      summary.deviation = 0;
    }
    constexpr double fewest_gaps = 4.5;
    // That a cell is wild may be the very thing to learn from, however seldom it is.
    if (summary.missing * static_cast<double>(training_.rows.size()) > fewest_gaps ||
        std::ranges::count(training_.fences, column, &table::Fence::column) > 0)
      encoding_.flagged.push_back(input);
    features_.push_back(summary);
    if (!summary.indicator && summary.deviation > 0) measures_.push_back({column, summary});
    features_.back().mean = handy_mean(summary);
    return true;
  }

  InputEncoding finish(Communicator& processes) {
    // Where so many columns have gaps, the indicators would cost more than they tell.
    constexpr std::size_t most_flagged = 200;
    if (rules_.plain || !rules_.flag_gaps || encoding_.flagged.size() > most_flagged)
      encoding_.flagged.clear();
    features_.resize(features_.size() + encoding_.flagged.size());
    for (const Summary& feature : features_) encoding_.fill.push_back(feature.mean);
    encoding_.scale = rules_.scale ? *rules_.scale : choose_scale(training_, measures_, processes);
    fit_scale(features_, encoding_.scale, encoding_.offset, encoding_.factor);
    for (const std::size_t j : constants_) {
      if (encoding_.scale != Scale::none)
        encoding_.factor[j] =
            std::min(encoding_.factor[j], 1 / std::max(std::abs(features_[j].mean), 1.0));
    }
    return std::move(encoding_);
  }

  bool had_free_text = false;

 private:
  bool add_text(std::size_t column, bool kept, bool gaps) {
    const std::vector<Level> levels = find_levels(training_, column);
    std::size_t rows = 0;
    for (const Level& level : levels) rows += level.rows;
    if (!kept && is_text_identifier(table_, column, levels)) {
      if (is_free_text(table_, column, levels)) {
        warnings_.add(
            "{}, {}: holds free text, so it is left out. The command fit learns from its words.",
            table_.source, table_.column_name(column));
        had_free_text = true;
      } else {
        warn_of_text_identifier(table_, column, levels, warnings_);
      }
      return false;
    }
    require_listed(table_, column);
    std::size_t commonest = 0;
    Categories categories = pool_rare(levels, rows, commonest);
    if (categories.pooled) {
      warnings_.add("{}, {}: {} rare levels of its {} share one indicator.", table_.source,
                    table_.column_name(column), levels.size() - categories.levels.size(),
                    levels.size());
    }
    // A gap is a level of its own, or else like one that training never met.
    const std::size_t for_gap = rules_.plain ? commonest : categories.levels.size();
    if (gaps && !rules_.plain) categories.levels.emplace_back();
    for (std::size_t k = 0; k < categories.width(); ++k)
      features_.push_back({.mean = k == for_gap ? 1.0 : 0.0});
    encoding_.categories.push_back(categories);
    return true;
  }

  const Subset& training_;
  const Table& table_;
  const InputRules& rules_;
  Warnings& warnings_;
  InputEncoding encoding_;
  std::vector<Summary> features_;
  std::vector<Measure> measures_;
  std::vector<std::size_t> constants_;  // Features that vary only by rounding.
};

}  // namespace

InputEncoding fit_inputs(const Subset& training, const std::vector<Summary>& summaries,
                         const InputRules& rules, Schema& schema, Communicator& processes,
                         Warnings& warnings) {
  InputFitter fitter(training, rules, warnings);
  std::vector<std::size_t> used;
  for (const std::size_t column : schema.inputs) {
    if (fitter.add(column, used.size(), summaries[column], is_kept(schema, rules.kept, column)))
      used.push_back(column);
  }
  if (used.empty() && fitter.had_free_text)
    refuse("{}: has only free text, which train cannot learn from. Use fit.",
           training.table.source);
  if (used.empty()) refuse_for_no_columns(training.table);
  schema.inputs = std::move(used);
  return fitter.finish(processes);
}

}  // namespace rankstream::features
