#include "encode/audit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "io/date.h"

namespace rankstream::encode {
namespace {

constexpr std::size_t most_reported = 10;

template <class Code>
const Code* code_of(const std::vector<Code>& codes, std::size_t input) {
  const auto found = std::ranges::find(codes, input, &Code::input);
  return found != codes.end() ? &*found : nullptr;
}

}  // namespace

std::vector<table::Fence> Audit::usual_values() const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const spec::DataSpec& spec = coder_.spec();
  std::vector<table::Fence> usual(spec.inputs.size(), {0, -infinity, infinity});
  // New values may well lie somewhat outside, as those of a trend or a long tail do.
  for (std::size_t i = 0; i < spec.extents.size(); ++i) {
    constexpr double widths = 5;
    const auto [lowest, highest] = spec.extents[i];
    const double width = highest > lowest ? highest - lowest : std::max(std::abs(lowest), 1.0);
    if (spec.input(i).kind != table::Kind::text)
      usual[i] = {0, lowest - widths * width, highest + widths * width};
  }
  for (const table::Fence& fence : spec.fences) usual[fence.column] = fence;
  return usual;
}

std::vector<table::Fence> Audit::unclamped_values() const {
  const spec::DataSpec& spec = coder_.spec();
  std::vector<table::Fence> usual = usual_;
  if (learning_) return usual;
  for (const NumberCode& code : coder_.encoder().numbers) {
    if (code.part != Part::value || code.lowest == code.highest) continue;
    const spec::Extent met =
        spec.extents.empty() ? spec::Extent{code.lowest, code.highest} : spec.extents[code.input];
    // A compressed model stops at its last knot, which new values often pass by a little.
    const bool tight = !code.knots.empty() && code.highest == code.knots.back();
    const double slack = tight ? (code.highest - code.lowest) / 2 : 0;
    table::Fence& own = usual[code.input];
    own.low = std::max(own.low, std::min(code.lowest - slack, met.lowest));
    own.high = std::min(own.high, std::max(code.highest + slack, met.highest));
  }
  for (const auto& [input, factor] : coder_.encoder().sparse)
    usual[input] = {0, -farthest_entry / factor, farthest_entry / factor};
  return usual;
}

bool Audit::shows(Finding finding, std::size_t input, double cell) const {
  if (finding == gap) return std::isnan(cell);
  return usual_[input].excludes(cell) ? finding == far
                                      : finding == clamped && unclamped_[input].excludes(cell);
}

// Gaps past those that are reported are not counted.
Audit::Watched Audit::watch(const RowList& rows, const std::vector<spec::Summary>& summaries) {
  Watched watched;
  std::size_t with_gaps = 0;
  for (std::size_t i = 0; i < usual_.size(); ++i) {
    const std::size_t column = coder_.columns()[i];
    if (column == absent) continue;
    const spec::Summary& summary = summaries[column];
    spec::require_within({table_, rows}, column, summary, spec::largest_input);
    for (const auto& [finding, fence] : {std::pair{far, usual_[i]}, {clamped, unclamped_[i]}}) {
      if (!summary.empty && (fence.excludes(summary.lowest) || fence.excludes(summary.highest)))
        watched.emplace_back(i * findings + finding, column);
    }
    if ((!summary.gaps && seen_[i * findings + gap].count == 0) || gap_treatment(i).empty())
      continue;
    if (++with_gaps <= most_reported) watched.emplace_back(i * findings + gap, column);
    if (with_gaps > most_reported) seen_[i * findings + gap].add(rows[0]);
  }
  return watched;
}

void Audit::add(const RowList& rows, const std::vector<spec::Summary>& summaries) {
  if (rows.empty()) return;
  const Encoder& encoder = coder_.encoder();
  const Watched watched = watch(rows, summaries);
  std::vector<std::size_t> categories;
  for (std::size_t c = 0; c < encoder.categories.size() && !learning_; ++c) {
    const CategoryCode& code = encoder.categories[c];
    if (code.keys.empty() && !code.pruned && coder_.columns()[code.input] != absent &&
        code_of(encoder.words, code.input) == nullptr && !coder_.knows_every_text(c))
      categories.push_back(c);
  }
  for (std::size_t k = 0; k < rows.size() && watched.size() + categories.size() > 0; ++k) {
    for (const auto& [place, column] : watched) {
      if (shows(static_cast<Finding>(place % findings), place / findings,
                table_.at(rows[k], column)))
        seen_[place].add(rows[k]);
    }
    for (const std::size_t c : categories) {
      if (coder_.level_at(c, rows[k]) == encoder.categories[c].listed())
        seen_[encoder.categories[c].input * findings + unknown].add(rows[k]);
    }
  }
}

// Empty if a gap needs no word. An ensemble has learned what to do with those that training had.
std::string Audit::gap_treatment(std::size_t input) const {
  const Encoder& encoder = coder_.encoder();
  if (learning_ && !encoder.plain) return {};
  if (coder_.spec().input(input).kind != table::Kind::text) {
    const auto code = std::ranges::lower_bound(encoder.numbers, input, {}, &NumberCode::input);
    if (code == encoder.numbers.end() || code->input != input) return {};
    if (encoder.imputer.fills(input))
      return "Training had no gap in this column, so it is estimated from the other numbers.";
    if (!encoder.plain)
      return code->gaps ? ""
                        : "Training had no gap in this column, so it counts as a typical value.";
    return code->gaps
               ? "The mean of the training rows is used instead, and an indicator marks the gap."
               : "The mean of the training rows is used instead.";
  }
  const CategoryCode* code = code_of(encoder.categories, input);
  if (code == nullptr || code->gaps) return {};
  if (code->gap_level >= code->levels.size())
    return code->pooled ? "A gap counts as a rare level."
                        : "A gap counts as none of the known levels.";
  const std::string& level = code->levels[code->gap_level];
  return level.empty()
             ? "A gap counts as a level of its own."
             : fmt::format("Training had no gap in this column, so it counts as the level {}.",
                           in_quotes(level));
}

Message Audit::describe(Finding finding, std::size_t input, Occurrences seen) const {
  const std::size_t column = coder_.columns()[input];
  const std::string place = table_.place(seen.first, column);
  const double cell = table_.at(seen.first, column);
  if (finding == gap)
    return message("{}: the cell is missing{}. {}", place,
                   seen.count > 1 ? fmt::format(", like {} more below it", seen.count - 1) : "",
                   gap_treatment(input));
  if (finding == unknown) {
    return message("{}: the category {} was {} ({} like this in the column).", place,
                   in_quotes(table_.columns[column].levels[static_cast<std::size_t>(cell)]),
                   code_of(coder_.encoder().categories, input)->pooled
                       ? "rare or not seen in training, so it counts as a rare one"
                       : "not seen in training, so it counts as none of the known levels",
                   counted(seen.count, "row"));
  }
  const spec::DataSpec& spec = coder_.spec();
  const auto spell = [&](double value) {
    return spec.input(input).kind == table::Kind::date ? io::format_date(value)
                                                       : fmt::format("{:.7g}", value);
  };
  Message outcome =
      coder_.encoder().plain
          ? "The answers for such rows are guesses. Check the cells and their units."
          : "Such values are clamped, so the answers are guesses. Check the cells and their units.";
  if (spec.inputs[input] == spec.exposure)
    outcome = "Answers are proportional to it, so check its unit.";
  if (std::ranges::any_of(spec.fences, [&](const table::Fence& fence) {
        return fence.column == input && fence.excludes(cell);
      }))
    outcome =
        learning_
            ? "Such cells count as missing. To use them as they are, give the column to `keep`."
            : "Such cells count as missing, as they did in training.";
  const std::string range = spec.extents.empty() ? ""
                                                 : fmt::format(", which run from {} to {}",
                                                               spell(spec.extents[input].lowest),
                                                               spell(spec.extents[input].highest));
  return message("{}: {} lies {}outside the training values{} ({} like this). {}", place,
                 spell(cell), finding == far ? "far " : "", range, counted(seen.count, "cell"),
                 outcome);
}

void Audit::warn(Communicator& processes, Warnings& warnings) {
  processes.merge(seen_);
  if (!coder_.doubt().text.empty()) warnings.add("{}", coder_.doubt());
  for (const auto& [finding, others] : {std::pair{far, "cells far outside the training values"},
                                        {clamped, "cells that are clamped"},
                                        {gap, "missing cells, which are filled likewise"},
                                        {unknown, "categories that training did not see"}}) {
    std::size_t reported = 0;
    for (std::size_t i = 0; i < usual_.size(); ++i) {
      const Occurrences& seen = seen_[i * findings + finding];
      if (seen.count > 0 && ++reported <= most_reported)
        warnings.add("{}", describe(finding, i, seen));
    }
    if (reported > most_reported)
      warnings.add("{}: {} more columns have {}.", table_.source, reported - most_reported, others);
  }
  std::size_t mentioned = 0;
  for (const std::size_t column : coder_.columns()) mentioned = std::max(mentioned, column + 1);
  if (table_.open_ended && !learning_ && mentioned + 1 < table_.columns.size()) {
    warnings.add("{}: its feature indices go up to {}. Those that the model lacks are left out.",
                 table_.source, table_.columns[table_.columns.size() - 2].name);
  }
}

}  // namespace rankstream::encode
