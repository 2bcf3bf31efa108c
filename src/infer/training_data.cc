#include "infer/training_data.h"

#include <algorithm>
#include <utility>

#include "infer/types.h"
#include "spec/columns.h"
#include "spec/index_base.h"
#include "spec/new_rows.h"
#include "spec/placement.h"

namespace rankstream {

namespace infer {
namespace {

using table::Kind;
using table::Table;
using Positions = std::vector<std::size_t>;

struct Roles {
  bool labelled = false;  // By a second table.
  Positions targets = {};
  Positions ignored = {};
  Positions kept = {};
  Positions categorical = {};
  std::optional<std::size_t> weights = {};
};

Positions find_all(const Table& table, const std::vector<std::string>& choices,
                   const Message& option, bool may_be_empty = true) {
  Positions all;
  std::vector<bool> seen(table.columns.size());
  for (const std::string& choice : choices) {
    for (const std::size_t column : spec::find_columns(table, choice, option)) {
      if (column == absent && may_be_empty) continue;
      if (column == absent) {
        refuse("{}: no row has an entry in the column {} of {}. Name another.", table.source,
               in_quotes(choice.substr(choice.starts_with('\0') ? 1 : 0)), option);
      }
      if (!seen[column]) all.push_back(column);
      seen[column] = true;
    }
  }
  return all;
}

Roles assign_roles(const Table& table, const ReadOptions& options, bool given_labels) {
  const bool labelled = given_labels || (table.labels && options.targets.empty());
  if (labelled && !options.targets.empty()) {
    refuse("`labels` and `target` both say where the targets are. Give one of them.");
  }

  Roles roles{labelled, find_all(table, options.targets, "`target`", false),
              find_all(table, options.ignore, "`ignore`"), find_all(table, options.keep, "`keep`"),
              find_all(table, options.categorical, "`categorical`")};
  if (options.weights) {
    const Positions found = find_all(table, {*options.weights}, "`weights`", false);
    if (found.size() != 1) refuse("`weights` names {} columns. Give one.", found.size());
    roles.weights = found[0];
    roles.ignored.push_back(found[0]);
  }
  const auto is_ignored = [&](std::size_t j) { return std::ranges::count(roles.ignored, j) > 0; };
  if (const auto both = std::ranges::find_if(roles.targets, is_ignored);
      both != roles.targets.end()) {
    refuse("{}, {}: is the target, so it cannot also be ignored or give the weights.", table.source,
           table.column_name(*both));
  }
  for (std::size_t j = table.columns.size(); j-- > 0 && roles.targets.empty() && !labelled;) {
    if (!is_ignored(j)) roles.targets = {j};
  }
  return roles;
}

void check_roles(const Dataset::Contents& data, const ReadOptions& options, const Roles& roles) {
  const Table& table = data.table;
  for (const std::size_t column : roles.categorical) {
    if (table.columns[column].kind == Kind::text) continue;
    refuse(
        "{}, {}: is part of a vector or of sparse rows, so it cannot be in `categorical`. Save it "
        "as a column of a table.",
        table.source, table.column_name(column));
  }
  if (!roles.labelled && options.targets.empty() && table.images && data.from_file)
    refuse("{}: holds images, not a table with a target column. Give their labels with `labels`.",
           table.source);
  if (options.targets.empty() && !roles.targets.empty() && table.is_entry(roles.targets[0]))
    refuse(
        "{}: its last column holds vectors, which are seldom the target. Name the target with "
        "`target`.",
        table.source);
}

// With `like`, the columns that it has are read as it says.
Dataset read_typed(const spec::Source& source, const ReadOptions& options,
                   const spec::DataSpec* like, Communicator& processes) {
  table::Request request = open_request(options.dialect);
  table::ColumnRule for_targets{.target = true, .must_list = true};
  if (like != nullptr) {
    request.usual_encoding = like->encoding;
    if (!request.dialect.missing) request.dialect.missing = like->missing;
    for_targets = spec::target_rule(like->target);
  }
  request.rules = [&](const Table& table) {
    std::vector<table::ColumnRule> rules(table.columns.size());
    if (like != nullptr)
      rules = spec::rules_for({*like}, table, {spec::find_layouts(*like, table)[0].inputs});
    // Numbers that are already in memory get no pass, unless they need another type.
    for (std::size_t j = 0; j < rules.size() && like == nullptr && table.rows() > 0; ++j) {
      if (holds_compact_dates(table, j)) rules[j].reading = table::Reading{.compact = true};
    }
    const Roles roles = assign_roles(table, options, source.labels != nullptr);
    for (const std::size_t column : roles.targets) rules[column] = for_targets;
    for (const std::size_t column : roles.categorical) rules[column].kind = Kind::text;
    return rules;
  };
  Dataset::Contents data =
      spec::read_source(source, request, for_targets, options.memory_limit, processes);
  data.reread = [source, options](const spec::DataSpec& other, Communicator& readers) {
    return read_typed(source, options, &other, readers);
  };

  const Table& table = data.table;
  data.spec.missing = request.dialect.missing;
  if (table.open_ended) data.spec.index_base = table.index_base;
  if (table.open_ended && !table.index_base) data.spec.first_filled = spec::share_filled(table, 0);
  Roles roles = assign_roles(table, options, data.labels.has_value());
  check_roles(data, options, roles);
  if (roles.labelled) {
    if (!data.labels) data.labels = *table.labels;
    if (table.open_ended) roles.ignored.push_back(table.columns.size() - 1);
    spec::pin_columns(*data.labels, data.target_columns().columns, processes);
  }
  Positions wanted = roles.targets;
  if (roles.weights) wanted.push_back(*roles.weights);
  if (!wanted.empty()) spec::pin_columns(data.table, wanted, processes);
  data.kept = roles.kept;
  data.categorical = roles.categorical;
  return spec::assemble(std::move(data), roles.targets, roles.ignored, roles.weights);
}

}  // namespace

Dataset read_training(const spec::Source& source, const ReadOptions& options,
                      Communicator& processes) {
  return read_typed(source, options, nullptr, processes);
}

Dataset read_training(const std::filesystem::path& path, const ReadOptions& options,
                      Communicator& processes) {
  const std::size_t room = spec::main_room(spec::memory_for(options.memory_limit, processes));
  return read_training(spec::open_source(path, options, room, processes), options, processes);
}

}  // namespace infer

Dataset read_dataset(const std::filesystem::path& path, const ReadOptions& options) {
  Communicator alone;
  return infer::read_training(path, options, alone);
}

}  // namespace rankstream
