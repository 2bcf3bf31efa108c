#include "infer/relations.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>

#include "core/random.h"
#include "infer/column_names.h"

namespace rankstream::infer {
namespace {

using table::Kind;

// A gap is a value of its own, and comes last.
double sortable(double cell) {
  return std::isnan(cell) ? std::numeric_limits<double>::max() : cell;
}

// Whether most texts do, as codes and addresses do.
bool has_digits(const std::vector<std::string>& texts) {
  return 2 * std::ranges::count_if(texts,
                                   [](const std::string& text) {
                                     return text.find_first_of("0123456789@") != std::string::npos;
                                   }) >
         std::ssize(texts);
}

}  // namespace

struct Relations::Entry {
  double level;
  double order;
  std::uint32_t luck;  // It breaks ties, which the file's order must not.
  std::uint32_t position;
  float target;  // A class, or a rank. NaN if there is none.

  [[nodiscard]] auto key() const { return std::tie(level, order, luck); }
};

// The distances of targets in pairs of rows that are near, and in as many pairs that are not.
struct Relations::Contrast {
  void add(double near_one, double far_one) {
    if (std::isnan(near_one + far_one)) return;
    near += near_one;
    far += far_one;
    squares += (far_one - near_one) * (far_one - near_one);
  }
  // Like a correlation. It is 0 unless it lies several standard errors above that.
  [[nodiscard]] double likeness() const {
    return far - near > 4 * std::sqrt(squares) ? 1 - near / far : 0;
  }

  double near = 0;
  double far = 0;
  double squares = 0;
};

Relations::Relations(const Dataset::Contents& data, const RowList& rows,
                     const objective::Targets& targets)
    : data_(data), table_(data.table), rows_(rows), targets_(targets) {
  const std::size_t count = targets.labels.empty() ? std::min<std::size_t>(rows.size(), 1000) : 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (const float y = targets.values(i * rows.size() / count, 0); !std::isnan(y))
      quantiles_.push_back(y);
  }
  std::ranges::sort(quantiles_);
}

// Ranks keep a few wild targets from deciding.
Relations::Entry Relations::entry(std::size_t position, double level, double order) const {
  float target = targets_.labels.empty() ? targets_.values(position, 0)
                                         : static_cast<float>(targets_.labels[position]);
  if (targets_.labels.empty() && !std::isnan(target))
    target = static_cast<float>(std::ranges::lower_bound(quantiles_, target) - quantiles_.begin());
  return {sortable(level), sortable(order), static_cast<std::uint32_t>(scramble(0, position)),
          static_cast<std::uint32_t>(position), target};
}

double Relations::distance(const Entry& one, const Entry& other) const {
  const double apart = one.target - other.target;
  return targets_.labels.empty() ? apart * apart : static_cast<double>(apart != 0);
}

// Sorts the entries, and sets neighbours against any two rows of their level.
Relations::Contrast Relations::contrast_within(std::vector<Entry>& entries) const {
  std::ranges::sort(entries, {}, &Entry::key);
  Contrast contrast;
  for (std::size_t first = 0, end = 0; first < entries.size(); first = end) {
    end = first + 1;
    while (end < entries.size() && entries[end].level == entries[first].level) ++end;
    for (std::size_t i = first + 1; i < end; ++i) {
      const std::size_t count = end - first;
      const std::size_t other = first + (i - first + 1 + scramble(1, i) % (count - 1)) % count;
      contrast.add(distance(entries[i], entries[i - 1]), distance(entries[i], entries[other]));
    }
  }
  return contrast;
}

// Rows may run backwards, or start again for each series. An hour that starts again is no time.
bool Relations::is_followed(std::size_t column) const {
  constexpr std::size_t enough = 500;
  std::size_t rises = 0;
  std::size_t falls = 0;
  double before = NAN;
  for (std::size_t i = 0; i < rows_.size() && rises + falls < enough; ++i) {
    const double time = cell(i, column);
    if (std::isnan(time)) continue;
    rises += time > before ? 1 : 0;
    falls += time < before ? 1 : 0;
    before = time;
  }
  const std::size_t most = std::max(rises, falls);
  if (most == rises + falls) return most >= (rows_.size() < 50 ? 7 : 2);
  const std::string& name = table_.columns[column].name;
  return most >= 30 && 4 * most >= 3 * (rises + falls) &&
         (table_.columns[column].kind == Kind::date || !names_cycle(name));
}

std::optional<std::size_t> Relations::find_time(const std::vector<std::size_t>& columns) const {
  constexpr std::size_t most_series = 12;
  constexpr double least_likeness = 0.1;
  std::vector<std::size_t> times;
  std::vector<std::size_t> series{absent};
  for (const std::size_t j : columns) {
    const table::Column& about = table_.columns[j];
    if (about.kind == Kind::date || (about.kind == Kind::number && names_time(about.name))) {
      times.push_back(j);
    } else if (series.size() <= most_series && !about.name.empty() &&
               (about.kind == Kind::text || names_identifier(about.name) ||
                names_fixture(about.name) || names_individual(about.name))) {
      series.push_back(j);
    }
  }
  std::ranges::sort(
      times, {}, [&](std::size_t j) { return std::pair(table_.columns[j].kind != Kind::date, j); });
  for (const std::size_t time : times) {
    const auto is_alike = [&](std::size_t j) {
      return likeness_in_time(time, j) >= least_likeness;
    };
    if (is_followed(time) && (std::ranges::any_of(series, is_alike) || is_alike(time))) return time;
  }
  return std::nullopt;
}

// Within the levels of `series`, if there is one. The time itself stands for its rising runs.
double Relations::likeness_in_time(std::size_t time, std::size_t series) const {
  std::vector<Entry> entries(std::min<std::size_t>(rows_.size(), 20000));
  double runs = 0;
  for (std::size_t k = 0; k < entries.size(); ++k) {
    const std::size_t i = k * rows_.size() / entries.size();
    runs += k > 0 && cell(i, time) < entries[k - 1].order ? 1 : 0;
    const double level = series == absent ? 0 : cell(i, series);
    entries[k] = entry(i, series == time ? runs : level, cell(i, time));
  }
  return contrast_within(entries).likeness();
}

bool Relations::only_names(std::size_t column) const {
  const table::Column& about = table_.columns[column];
  if (about.kind != Kind::text) return names_identifier(about.name) || names_individual(about.name);
  std::size_t spaces = 0;
  for (const std::string& text : about.levels)
    spaces += static_cast<std::size_t>(std::ranges::count(text, ' ')) + text.size() / 48;
  return 2 * spaces < 3 * about.levels.size();
}

// Whole groups with about `wanted` rows in all, in order. Empty if one of them is far too large.
std::vector<Relations::Entry> Relations::some_groups(std::size_t column, std::size_t wanted) const {
  const std::uint64_t one_in = std::bit_ceil(divide_up(rows_.size(), wanted));
  std::vector<Entry> entries;
  for (std::size_t i = 0; i < rows_.size(); ++i) {
    const double value = cell(i, column);
    if (std::isnan(value) || (scramble(2, std::bit_cast<std::uint64_t>(value)) & (one_in - 1)) != 0)
      continue;
    entries.push_back(entry(i, value, 0));
    if (entries.size() > 2 * rows_.size() / one_in + 100) return {};
  }
  std::ranges::sort(entries, {}, &Entry::key);
  return entries;
}

// How alike the rows of a group are, or 0 if they need not share a fold.
double Relations::grouping(std::size_t column, const std::vector<double>& times) const {
  const table::Column& about = table_.columns[column];
  const bool individual = names_individual(about.name);
  const bool named = individual || (names_identifier(about.name) && !about.name.empty());
  // Words, such as the names of species, are categories that new rows will have too.
  if (!named && about.kind == Kind::text && only_names(column) && !has_digits(about.levels))
    return 0;
  const std::vector<Entry> entries = some_groups(column, named ? 20000 : 2000);
  Contrast within;
  Contrast across;
  std::size_t pairs = 0;
  double lasting = 0;
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const bool same = entries[i].level == entries[i - 1].level;
    (same ? within : across)
        .add(distance(entries[i], entries[i - 1]),
             distance(entries[i], entries[scramble(3, i) % entries.size()]));
    pairs += same ? 1 : 0;
    if (same && !times.empty())
      lasting += std::abs(times[entries[i].position] - times[entries[i - 1].position]);
  }
  const std::size_t groups = entries.size() - pairs;
  if (groups < 12 || 10 * pairs < entries.size() || pairs > groups * (named ? 500 : 30)) return 0;
  if (!times.empty()) {
    const auto [earliest, latest] = std::ranges::minmax(times);
    if (lasting > (latest - earliest) / 6 * static_cast<double>(pairs)) return 0;
  }

  // Where near numbers have near targets too, the column is a measure that explains them.
  if (about.kind != Kind::text && !named && 2 * across.near < across.far) return 0;
  const double for_any = targets_.labels.empty() ? 0.995 : 0.9;
  const double for_named = individual && !targets_.labels.empty() ? 0.55 : 0.8;
  if (within.likeness() < (named ? for_named : for_any)) return 0;
  return within.likeness() + (only_names(column) ? 1 : 0);
}

std::optional<std::size_t> Relations::find_groups(const std::vector<std::size_t>& columns,
                                                  const std::vector<double>& times) const {
  constexpr std::size_t most_cells = 5'000'000;
  const bool all_columns =
      columns.size() <= 100 && columns.size() * rows_.size() <= most_cells && !table_.sparse;
  std::optional<std::size_t> found;
  double best = 0;
  for (const std::size_t j : columns) {
    const table::Column& about = table_.columns[j];
    const bool text = about.kind == Kind::text;
    if (about.kind == Kind::date || names_fixture(about.name) ||
        (text && about.levels.size() < 12) ||
        (!text && !all_columns && (about.name.empty() || !only_names(j))) ||
        std::ranges::count(data_.kept, j) > 0)
      continue;
    Interrupt::poll();
    if (const double alike = grouping(j, times); alike > best)
      std::tie(best, found) = std::pair(alike, j);
  }
  return found;
}

std::vector<std::size_t> Relations::find_giveaways(const std::vector<std::size_t>& columns) const {
  const double least_likeness = targets_.labels.empty() ? 0.995 : 0.95;
  const std::size_t count =
      std::min(rows_.size(), std::clamp<std::size_t>(50000 / columns.size(), 200, 2000));
  std::vector<std::size_t> found;
  std::vector<Entry> entries(count);
  for (std::size_t k = 0; k < count; ++k) entries[k] = entry(k * rows_.size() / count, 0, 0);
  for (const std::size_t j : columns) {
    const table::Column& about = table_.columns[j];
    // Texts are numbered as they come, so the order of many would only be that of the rows.
    if (table_.sparse || columns.size() > 2000 || 4 * about.levels.size() > count) continue;
    for (Entry& each : entries) each.order = sortable(cell(each.position, j));
    if (contrast_within(entries).likeness() >= least_likeness) found.push_back(j);
  }
  return found;
}

}  // namespace rankstream::infer
