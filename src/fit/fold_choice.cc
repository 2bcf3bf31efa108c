#include "fit/fold_choice.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>
#include <utility>

#include "fit/roles.h"
#include "infer/copies.h"
#include "infer/levels.h"

namespace rankstream::fitting {
namespace {

// Texts that are one level are one group.
std::vector<double> read_groups(const Dataset::Contents& data, std::size_t column,
                                const RowList& rows) {
  const std::vector<std::string>& texts = data.table.columns[column].levels;
  std::map<std::string, double> group_of;
  for (const spec::Level& level :
       texts.empty() ? std::vector<spec::Level>()
                     : infer::find_levels({data.table, rows}, column,
                                          infer::case_of(data, data.table, column))) {
    const auto group = static_cast<double>(group_of.size());
    group_of.emplace(level.spelling, group);
    for (const std::string& variant : level.variants) group_of.emplace(variant, group);
  }
  // NA may be a region, whose rows must not be spread over the folds.
  const double gap = data.table.columns[column].remarks->marker.empty() ? NAN : -1;
  std::vector<double> groups;
  for (const std::size_t row : rows) {
    double cell = data.table.at(row, column);
    if (!texts.empty())
      cell = std::isnan(cell) ? gap : group_of.at(texts[static_cast<std::size_t>(cell)]);
    groups.push_back(cell);
  }
  return groups;
}

std::vector<double> read_times(const table::Table& table, std::size_t column, const RowList& rows) {
  if (table.columns[column].kind == table::Kind::text) {
    refuse("{}, {}: holds text, but `time_order` needs numbers or dates. Convert the column.",
           table.source, table.column_name(column));
  }
  std::vector<double> times;
  for (const std::size_t row : rows) {
    times.push_back(table.at(row, column));
    if (std::isfinite(times.back())) continue;
    refuse(
        "{}: the time is missing, so `time_order` cannot place this row. Fill it in, or drop the "
        "row.",
        table.place(row, column));
  }
  return times;
}

// A row without a time goes with its neighbour.
std::vector<double> filled_times(const table::Table& table, std::size_t column,
                                 const RowList& rows) {
  std::vector<double> times;
  for (const std::size_t row : rows) {
    const double time = table.at(row, column);
    times.push_back(std::isnan(time) && !times.empty() ? times.back() : time);
  }
  const auto first = std::ranges::find_if(times, [](double time) { return !std::isnan(time); });
  std::fill(times.begin(), first, *first);
  return times;
}

// Rows that share either a group or a first copy become one group.
std::vector<double> joined(const std::vector<double>& groups, RowList firsts) {
  const auto root = [&](std::uint32_t row) {
    while (firsts[row] != row) row = firsts[row] = firsts[firsts[row]];
    return row;
  };
  std::unordered_map<double, std::uint32_t> met;
  for (std::uint32_t row = 0; row < groups.size(); ++row) {
    if (!std::isnan(groups[row]))
      firsts[root(row)] = root(met.try_emplace(groups[row], row).first->second);
  }
  std::vector<double> all(firsts.size());
  for (std::uint32_t row = 0; row < all.size(); ++row) all[row] = root(row);
  return all;
}

}  // namespace

FoldChoice::FoldChoice(const Dataset::Contents& data, const RowList& rows,
                       const objective::Targets& targets, const FitOptions& options,
                       spec::DataSpec& spec, Warnings& warnings)
    : data_(data),
      rows_(rows),
      options_(options),
      warnings_(warnings),
      relations_(data, rows, targets),
      keys_{.strata = {targets.labels.begin(), targets.labels.end()}},
      fewest_(options.folds.value_or(5)) {
  keys_.strata.reserve(rows.size());
  for (std::size_t i = 0; i < targets.values.rows(); ++i)
    keys_.strata.push_back(targets.values(i, 0));
  // The exposure says nothing of how rows are related, and a column with a role stays an input.
  std::vector<std::size_t> free = spec.inputs;
  std::erase(free, spec.exposure);
  settle_times(free);
  settle_groups(free);
  std::erase_if(spec.inputs, [&](std::size_t j) {
    return !spec.has_role(j) && !std::ranges::binary_search(free, j);
  });
}

bool FoldChoice::is_off(const std::optional<std::string>& option) const {
  return option == "none" &&
         std::ranges::count(data_.table.columns, "none", &table::Column::name) == 0;
}

// Whoever names groups asks how a new group fares, at any time.
void FoldChoice::settle_times(const std::vector<std::size_t>& inputs) {
  const table::Table& table = data_.table;
  if (is_off(options_.time_order)) return;
  std::optional<std::size_t> column;
  if (options_.time_order) {
    column = one_column(data_, *options_.time_order, "`time_order`");
    keys_.times = read_times(table, *column, rows_);
  } else if (options_.group_values.empty() && (!options_.groups || is_off(options_.groups))) {
    column = relations_.find_time(inputs);
    if (!column) return;
    FoldKeys timed{.times = filled_times(table, *column, rows_)};
    // A few years say too little, but the rows of each are likely to be in order too.
    const bool rising = std::ranges::is_sorted(timed.times);
    if (most_folds(timed) < 2 * fewest_ &&
        (rising || std::ranges::is_sorted(timed.times, std::greater()))) {
      for (std::size_t i = 0; i < rows_.size(); ++i)
        timed.times[i] = static_cast<double>(rising ? i : rows_.size() - i);
    }
    if (most_folds(timed) < fewest_) return;
    keys_.times = std::move(timed.times);
    warnings_.add(
        "{}, {}: the rows follow this time and neighbours are alike, so each fold is scored on "
        "later "
        "rows than it learns from. `time_order=none` would mix them.",
        table.source, table.column_name(*column));
  }
  time_column_ = column.value_or(absent);
  if (column) rules_.push_back("scored on later rows by " + table.column_name(*column));
}

// A careful user leaves a patient's id out, and the patient's rows are no less related for that.
std::vector<std::size_t> FoldChoice::with_ignored_names(std::vector<std::size_t> inputs) const {
  for (std::size_t j = 0; j < data_.table.columns.size(); ++j) {
    const table::Column& about = data_.table.columns[j];
    if (!about.name.empty() && about.remarks->problem.text.empty() &&
        !std::ranges::binary_search(data_.spec.inputs, j) &&
        std::ranges::count(data_.spec.targets, j) == 0 && relations_.only_names(j))
      inputs.push_back(j);
  }
  return inputs;
}

void FoldChoice::settle_groups(std::vector<std::size_t>& inputs) {
  const table::Table& table = data_.table;
  if (is_off(options_.groups)) return;
  if (!options_.group_values.empty()) {
    if (options_.group_values.size() != table.rows()) {
      refuse("`groups` has {} values for {} rows. Give one for each.", options_.group_values.size(),
             table.rows());
    }
    for (const std::size_t row : rows_) keys_.groups.push_back(options_.group_values[row]);
    rules_.emplace_back("each of the given groups in one fold");
    return;
  }
  const std::optional<std::size_t> column =
      options_.groups ? one_column(data_, *options_.groups, "`groups`")
                      : relations_.find_groups(with_ignored_names(inputs), keys_.times);
  if (!column || (!options_.groups &&
                  (inputs == std::vector{*column} || table.columns[*column].remarks->unlisted > 0)))
    return;
  FoldKeys grouped{.groups = read_groups(data_, *column, rows_)};
  if (!options_.groups && most_folds(grouped) < fewest_) return;
  keys_.groups = std::move(grouped.groups);
  if (!options_.groups && !relations_.only_names(*column)) {
    group_column_ = *column;  // Its groups may turn out to be copies.
    return;
  }
  std::erase(inputs, naming_column_ = *column);
  rules_.push_back(fmt::format("rows with the same {} in one fold", table.column_name(*column)));
  if (options_.groups) return;
  warnings_.add(
      "{}, {}: rows with the same value have very similar targets, so they share a fold, and "
      "the column is no input. `groups=none` would use it.",
      table.source, table.column_name(*column));
}

// Equal rows at different times are no copies, and those at one time share a fold anyway.
void FoldChoice::join_copies(const std::vector<std::size_t>& inputs, const spec::Profile& profile,
                             ThreadPool& pool) {
  if (is_off(options_.groups) || !keys_.times.empty()) return;
  RowList firsts = infer::find_copies({data_.table, rows_}, inputs, pool);
  const bool exact = !firsts.empty();
  if (!exact) firsts = infer::find_near_copies({data_.table, rows_}, inputs, profile.summaries);
  if (firsts.empty()) return;
  std::size_t copies = 0;
  for (std::size_t i = 0; i < firsts.size(); ++i) copies += firsts[i] != i ? 1 : 0;
  const std::size_t before = keys_.groups.empty() ? rows_.size() : most_folds(keys_);
  FoldKeys together{.groups = joined(keys_.groups, std::move(firsts))};
  const std::size_t after = most_folds(together);
  // Copies that cross the user's own groups must not melt them into a few.
  if (after < fewest_ || (!keys_.groups.empty() && 2 * after < before)) {
    if (!keys_.groups.empty())
      warnings_.add(
          "{}: {} of the {} rows are copies of others, and lie in different groups. The score is "
          "too good, unless you remove them.",
          data_.table.source, copies, rows_.size());
    return;
  }
  if (10 * after >= 9 * (rows_.size() - copies)) group_column_ = absent;
  if (after == before && !rules_.empty()) return;
  keys_.groups = std::move(together.groups);
  rules_.emplace_back("copies of a row in one fold");
  warnings_.add(
      "{}: {} of the {} rows {}repeat the inputs of another, far more than chance explains, so "
      "copies "
      "share a fold. `groups=none` would part them.",
      data_.table.source, copies, rows_.size(), exact ? "" : "all but ");
}

void FoldChoice::warn_of_giveaways(const std::vector<std::size_t>& inputs) {
  if (inputs.size() < 2) return;
  std::vector<std::string> names;
  for (const std::size_t column : relations_.find_giveaways(inputs)) {
    if (std::ranges::count(data_.kept, column) == 0)
      names.push_back(data_.table.column_name(column));
  }
  if (names.empty() || 2 * names.size() > inputs.size() + 1) return;
  warnings_.add(
      "{}, {}: gives the target away, all but exactly. If it is known only after the target is, "
      "leave it out with `ignore`.",
      data_.table.source, some_of(names));
}

Folds FoldChoice::make(const spec::DataSpec& spec, const spec::Profile& profile, ThreadPool& pool) {
  join_copies(spec.inputs, profile, pool);
  if (group_column_ != absent) {
    const std::string name = data_.table.column_name(group_column_);
    rules_.push_back(fmt::format("rows with the same {} in one fold", name));
    warnings_.add(
        "{}, {}: rows with the same value have very similar targets, so they share a fold. "
        "`groups=none` would part them.",
        data_.table.source, name);
  }
  std::vector<std::size_t> seen = spec.inputs;
  std::erase(seen, spec.exposure);
  warn_of_giveaways(seen);
  const std::size_t most = most_folds(keys_);
  // Two thirds of a million rows teach about as much as four fifths.
  const std::size_t usual = rows_.size() > 1'000'000 ? 3 : 5;
  const std::size_t count = options_.folds.value_or(
      std::clamp<std::size_t>(most, 2, options_.effort == Effort::thorough ? 2 * usual : usual));
  if (count > most) {
    const char* unit = keys_.groups.empty() ? "row" : "group";
    refuse(
        "{}: has {}, too few for {} folds. {}", data_.table.source,
        keys_.times.empty() ? counted(most, unit) : counted(most + 1, "distinct time"), count,
        most >= 2 ? message("Give `folds={}`.", most) : Message("Give more data, or use train."));
  }
  // More rows than this would judge no better, and each candidate keeps their scores.
  const std::size_t most_held_out =
      std::clamp<std::size_t>(2'000'000 / spec.target.outputs(), 20'000, 100'000);
  Folds folds = make_folds(keys_, count, most_held_out, options_.seed);
  if (std::ranges::any_of(std::span(folds.all).first(count), [](const Fold& fold) {
        return fold.training.empty() || fold.held_out.empty();
      })) {
    refuse(
        "{}: has too few groups at some times for a fold to be scored on later rows of other "
        "groups. "
        "Give fewer `folds`, or only one of `groups` and `time_order`.",
        data_.table.source);
  }
  return folds;
}

std::string FoldChoice::description() const {
  return rules_.empty() ? "rows dealt at random" : fmt::format("{}", fmt::join(rules_, "; "));
}

}  // namespace rankstream::fitting
