#include "spec/match.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/text.h"
#include "io/unicode.h"
#include "spec/columns.h"
#include "spec/index_base.h"
#include "spec/targets.h"

namespace rankstream::spec {
namespace {

using Places = std::vector<std::size_t>;

Places sequence(std::size_t first, std::size_t count) {
  Places places(count);
  std::iota(places.begin(), places.end(), first);
  return places;
}

// Exact names first, then names in any case. Repeated names pair off in their order. A data frame
// without names calls its columns 0, 1, 2 and so on.
Places places_by_name(const DataSpec& spec, const Table& table) {
  Places places(spec.fields.size(), absent);
  std::size_t in_order = 0;
  for (std::size_t field = 0; field < places.size() && spec.named && table.named; ++field) {
    if (table.columns[in_order].name == spec.fields[field].name) places[field] = in_order++;
    if (in_order == table.columns.size()) return places;
  }
  std::ranges::fill(places, absent);
  std::vector<bool> taken(table.columns.size());
  for (const auto key : {io::tidy, io::fold}) {
    std::multimap<std::string, std::size_t> free;
    for (std::size_t j = 0; j < taken.size(); ++j) {
      if (!taken[j]) free.emplace(table.named ? key(table.columns[j].name) : std::to_string(j), j);
    }
    for (std::size_t field = 0; field < places.size(); ++field) {
      if (places[field] != absent) continue;
      const std::string name = spec.named ? key(spec.fields[field].name) : std::to_string(field);
      const auto found = free.lower_bound(name);
      if (found == free.end() || found->first != name) continue;
      places[field] = found->second;
      taken[found->second] = true;
      free.erase(found);
    }
  }
  return places;
}

Match match_names(const DataSpec& spec, const Table& table) {
  const Places places = places_by_name(spec, table);
  Match match;
  match.inputs.reserve(spec.inputs.size());
  for (const std::size_t field : spec.inputs) match.inputs.push_back(places[field]);
  for (const std::size_t field : spec.targets) match.targets.push_back(places[field]);
  if (std::ranges::count(match.targets, absent) > 0) match.targets.clear();
  if (spec.weights != absent) match.weights = places[spec.weights];
  return match;
}

// Rows that hold the fields in order, apart from those that are left out. This gives places among
// all of a table's columns, which `held` turns into its own.
Match match_positions(const DataSpec& spec, bool with_targets, bool with_unused) {
  std::vector<bool> is_input(spec.fields.size());
  for (const std::size_t field : spec.inputs) is_input[field] = true;
  std::vector<bool> is_target(spec.fields.size());
  for (const std::size_t field : spec.targets) is_target[field] = true;
  Places places(spec.fields.size(), absent);
  Match match;
  for (std::size_t field = 0, left_out = 0; field < places.size(); ++field) {
    const bool input = is_input[field];
    if (!input && !(is_target[field] ? with_targets : with_unused)) {
      ++left_out;
      continue;
    }
    places[field] = spec.place_of(field) - left_out;
    if (!input && spec.fields[field].kind != Kind::text)
      match.others.emplace_back(field, places[field]);
  }
  for (const std::size_t field : spec.inputs) match.inputs.push_back(places[field]);
  for (const std::size_t field : with_targets ? spec.targets : Places())
    match.targets.push_back(places[field]);
  if (spec.weights != absent) match.weights = places[spec.weights];
  return match;
}

std::vector<Match> layouts_of_width(const DataSpec& spec, std::size_t width) {
  const std::size_t inputs = spec.inputs.size();
  if (width == spec.width()) return {match_positions(spec, true, true)};
  std::vector<Match> layouts;
  if (width + spec.targets.size() == spec.width())
    layouts.push_back(match_positions(spec, false, true));
  // The columns that a sparse table happened to use are no layout that a user would give.
  if (spec.places.empty() && width == inputs && layouts.empty())
    layouts.push_back(match_positions(spec, false, false));
  if (spec.places.empty() && width == inputs + spec.target.names.size()) {
    Match last{sequence(0, inputs), sequence(inputs, width - inputs)};
    for (std::size_t k = 0; k < spec.targets.size(); ++k)
      last.others.emplace_back(spec.targets[k], inputs + k);
    layouts.push_back(last);
    const Match in_place = match_positions(spec, true, false);
    if (!spec.targets.empty() && in_place.inputs != last.inputs) layouts.push_back(in_place);
  }
  if (layouts.empty()) layouts.push_back({.inputs = Places(inputs, absent)});
  if (!spec.checks_layout) layouts.resize(1);
  return layouts;
}

// The share of some rows whose cell is odd.
template <class Test>
double share_of_odd(const Table& table, std::size_t column, const Test& is_odd) {
  const std::size_t rows = std::min<std::size_t>(table.rows(), 200);
  double odd = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    const double cell = table.at(i * table.rows() / rows, column);
    odd += !std::isnan(cell) && is_odd(cell) ? 1 : 0;
  }
  return odd / static_cast<double>(rows);
}

Match held(const Table& table, Match match, std::size_t shift = 0) {
  match.has_zeros = match.has_zeros || std::ranges::count(match.inputs, absent) == 0;
  for (Places* places : {&match.inputs, &match.targets}) {
    for (std::size_t& place : *places) {
      if (place != absent) place = table.column_at(place + shift).value_or(absent);
    }
  }
  if (match.weights != absent)
    match.weights = table.column_at(match.weights + shift).value_or(absent);
  for (auto& [field, place] : match.others) place = table.column_at(place + shift).value_or(absent);
  if (std::ranges::count(match.targets, absent) > 0) match.targets.clear();
  return match;
}

// A CSV file may have such a first and last name too, and others in between.
bool came_from_libsvm(const DataSpec& spec) {
  const std::size_t label = spec.fields.size() - 1;
  if (!spec.named || label == 0 || spec.fields[label].name != "label") return false;
  const std::size_t first = spec.fields[0].name == "0" ? 0 : 1;
  for (std::size_t field = 0; field < label; ++field) {
    if (spec.fields[field].name != std::to_string(spec.place_of(field) + first)) return false;
  }
  return spec.targets.empty() || spec.targets == Places{label};
}

// A header that counts from 0 gives places, which need not be the model's indices.
bool goes_by_index(const DataSpec& spec, const Table& table) {
  return table.open_ended || !table.named ||
         (table.columns[0].name == "0" && spec.fields[0].name == "1");
}

// The place of each input in rows that hold the inputs alone.
Places feature_places(const DataSpec& spec) {
  return spec.places.empty() ? sequence(0, spec.inputs.size())
                             : match_positions(spec, false, true).inputs;
}

bool is_indexed_by_name(const DataSpec& spec) {
  return spec.named && spec.fields.back().name == "label" &&
         (spec.fields[0].name == "0" || spec.fields[0].name == "1");
}

}  // namespace

std::vector<Match> find_layouts(const DataSpec& spec, const Table& table) {
  if (came_from_libsvm(spec) && goes_by_index(spec, table))
    return {held(table, match_to_libsvm_model(spec, table))};
  if (table.open_ended && !is_indexed_by_name(spec))
    return {held(table, match_libsvm_rows(spec, feature_places(spec), table))};
  const bool both_named = spec.named && table.named;
  if (both_named || (spec.named && table.numbered) || (spec.numbered && table.named)) {
    Match match = match_names(spec, table);
    match.has_zeros = table.open_ended;
    const auto lacking = static_cast<std::size_t>(std::ranges::count(match.inputs, absent));
    // Integers may be names, or only have counted the columns of another frame.
    const bool unrelated = (spec.numbered || table.numbered) && lacking == match.inputs.size();
    if (lacking == 0 || (both_named && !unrelated)) return {match};
  }
  // pandas writes its index as a first column without a name.
  const std::size_t index =
      table.named && table.columns.size() > 1 && table.columns[0].name.empty() ? 1 : 0;
  std::vector<Match> layouts = layouts_of_width(spec, table.width() - index);
  for (Match& match : layouts) {
    match = held(table, std::move(match), index);
    if (both_named)
      match.doubt = message(
          "{}: has none of the names of the training columns, so its columns are taken in their "
          "order. Rename them if that is wrong.",
          table.source);
  }
  return layouts;
}

double misfit(const DataSpec& spec, const Table& table, const Match& layout) {
  double worst = 0;
  const auto check = [&](const Field& field, std::size_t column, Extent usual) {
    if (column == absent) return;
    const table::Column& read = table.columns[column];
    if (!read.remarks->problem.text.empty() ||
        (read.kind == Kind::text) != (field.kind == Kind::text))
      worst = 1;
    // New values may lie somewhat outside the old ones. Where text is expected, any cell passes.
    const double slack = (usual.highest - usual.lowest) / 4;
    worst = std::max(
        worst, share_of_odd(table, column, [&](double cell) {
          return field.kind != Kind::text &&
                 ((field.whole && cell != std::floor(cell)) ||
                  (slack > 0 && (cell < usual.lowest - slack || cell > usual.highest + slack)));
        }));
  };
  for (std::size_t i = 0; i < spec.inputs.size(); ++i) {
    const bool ranged = !spec.extents.empty() && spec.input(i).kind == Kind::number;
    check(spec.input(i), layout.inputs[i], ranged ? spec.extents[i] : Extent());
  }
  for (const auto& [field, column] : layout.others) {
    Extent usual;
    if (spec.targets == Places{field} && spec.target.task == Task::regress &&
        spec.target.factor.size() == 1 && spec.target.factor[0] != 1 &&
        spec.target.link() == Activation::identity && spec.exposure == absent)
      usual = {spec.target.offset[0] - 4 / spec.target.factor[0],
               spec.target.offset[0] + 4 / spec.target.factor[0]};
    check(spec.fields[field], column, usual);
  }
  if (spec.target.classes.empty() || layout.targets.empty()) return worst;
  const TargetColumns targets{&table, layout.targets};
  const LevelFinder classes(spec.target.output_names());
  return std::max(worst, share_of_odd(table, layout.targets[0], [&](double cell) {
                    return classes.find(targets.spell(cell)) == absent;
                  }));
}

std::size_t choose_layout(const std::vector<double>& misfits, const std::vector<Match>& layouts,
                          bool from_file) {
  constexpr double clear = 0.25;
  std::size_t best = 0;
  for (std::size_t k = 1; k < misfits.size(); ++k)
    best = misfits[k] + clear < misfits[best] ? k : best;
  for (std::size_t k = 0; k < misfits.size() && from_file; ++k) {
    if (layouts[k].inputs != layouts[best].inputs && misfits[k] <= misfits[best] + clear)
      return absent;
  }
  return best;
}

Match match_columns(const DataSpec& spec, const Table& table) {
  std::vector<Match> layouts = find_layouts(spec, table);
  if (layouts.size() == 1) return std::move(layouts[0]);
  std::vector<double> misfits;
  for (std::size_t k = 0; k < layouts.size() && !table.layout; ++k)
    misfits.push_back(misfit(spec, table, layouts[k]));
  const std::size_t chosen = table.layout ? *table.layout : choose_layout(misfits, layouts, false);
  if (chosen < layouts.size()) return std::move(layouts[chosen]);
  layouts[0].problem = message(
      "{}: has no header, and its {} may be those of training without the target, or without the "
      "columns that were not used. Add a header.",
      table.source, counted(table.width(), "column"));
  return std::move(layouts[0]);
}

void require_inputs(const DataSpec& spec, const Table& table, const Match& match) {
  if (!match.problem.text.empty()) refuse("{}", match.problem);
  std::vector<std::string> lacking;
  for (std::size_t i = 0; i < match.inputs.size(); ++i) {
    const Field& field = spec.input(i);
    const std::size_t place = match.inputs[i];
    if (place == absent) {
      if (!match.has_zeros) lacking.push_back(in_quotes(spec.input_name(i)));
    } else if (!table.columns[place].remarks->problem.text.empty()) {
      refuse("{}", table.columns[place].remarks->problem);
    } else if ((table.columns[place].kind == Kind::text) != (field.kind == Kind::text)) {
      refuse("{}, {}: holds {}, but held {} in training. Give the columns as they were then.",
             table.source, table.column_name(place), field.kind == Kind::text ? "numbers" : "text",
             field.kind == Kind::text ? "text" : "numbers");
    }
  }
  if (lacking.empty()) return;
  if (spec.named && table.named) {
    refuse("{}: lacks {} that the model needs: {}. It has {}. Add or rename them.", table.source,
           counted(lacking.size(), "column"), some_of(lacking), name_list(table));
  }
  refuse(
      "{}: has {}, but the model takes {} and was trained on a table of {}. Give the same columns "
      "in the same order, with or without the target.",
      table.source, counted(table.width(), "column"),
      counted(spec.inputs.size() + spec.width() - spec.fields.size(), "input"),
      counted(spec.width(), "column"));
}

}  // namespace rankstream::spec
