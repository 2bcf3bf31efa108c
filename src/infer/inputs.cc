#include "infer/inputs.h"

#include <algorithm>

#include <cmath>
#include <limits>
#include <set>
#include <utility>

#include "core/text.h"
#include "infer/column_names.h"
#include "infer/fences.h"
#include "infer/levels.h"
#include "infer/scale.h"
#include "io/unicode.h"
#include "spec/placement.h"

namespace rankstream::infer {
namespace {

using table::Kind;
using table::Table;

// A column is taken for an identifier only if it has at least this many values.
constexpr std::size_t fewest_identifiers = 6;

// Distinct whole numbers that rise or fall with the row. A sweep or a sorted measure does so too.
// So unless the name says that they number the rows, they must be long, and if the target is a
// quantity also nearly consecutive.
bool is_running_number(const Table& table, std::size_t column, bool quantity) {
  constexpr std::size_t fewest = 20;
  const auto rows = static_cast<double>(table.rows());
  const std::string& name = table.columns[column].name;
  double before = table.at(0, column);
  const double span = table.at(table.rows() - 1, column) - before;
  const bool is_long = std::min(before, before + span) >= 1000;
  const bool dense = std::abs(span) < 2 * rows;
  const bool likely =
      quantity ? is_long && dense : dense || (is_long && std::abs(span) < rows * rows / 10);
  if (table.rows() < fewest || names_time(name) || !(likely || names_numbering(name))) return false;
  for (std::size_t row = 1; row < table.rows(); ++row) {
    const double value = table.at(row, column);
    if (value != std::floor(value) || !((value - std::exchange(before, value)) * span > 0))
      return false;
  }
  return true;
}

// Whole numbers that count the rows of a table, or that are named and varied like identifiers.
bool is_numeric_identifier(const Table& table, std::size_t column, const spec::DataSpec& spec) {
  if ((table.lines.empty() && (!table.named || table.numbered)) || table.sparse ||
      table.is_entry(column) || table.columns[column].kind != Kind::number ||
      table.rows() < fewest_identifiers) {
    return false;
  }
  if (counts_rows(table, column) ||
      (spec.guarded && is_running_number(table, column, spec.target.task == Task::regress)))
    return true;
  const std::string& name = table.columns[column].name;
  if (!table.named || !names_identifier(name)) return false;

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

// Codes such as AB-1234-X have parts too, but no spaces. In Chinese each character is a word.
bool is_free_text(const std::vector<spec::Level>& levels, bool unique) {
  constexpr std::size_t many = 100;
  if (!unique && levels.size() < many) return false;
  const std::size_t sampled = std::min<std::size_t>(levels.size(), 2000);
  std::set<std::string> distinct;
  std::size_t words = 0;
  for (std::size_t i = 0; i < sampled; ++i) {
    const std::string& text = levels[i * levels.size() / sampled].spelling;
    const auto is_code = [](unsigned char c) { return c > ' ' && c < 0x80; };
    if (std::ranges::all_of(text, is_code)) continue;
    for (std::string& word : io::split_words(text)) {
      if (is_digit(word[0])) continue;
      ++words;
      distinct.insert(std::move(word));
    }
  }
  return 2 * words >= (unique ? 3 : 6) * sampled && distinct.size() > 1 &&
         10 * distinct.size() < 9 * words;
}

// For each column, whether over a third of some rows are not zero in it.
std::vector<bool> often_set(const spec::Subset& training) {
  const table::Table& table = training.table;
  const std::size_t sampled = std::min<std::size_t>(training.rows.size(), 300);
  std::vector<std::size_t> counts(table.columns.size());
  std::vector<table::SparseCells::Entry> scratch;
  for (std::size_t i = 0; i < sampled; ++i) {
    const std::size_t row = training.rows[i * training.rows.size() / sampled];
    if (table.sparse) {
      for (const auto& [column, value] : table.sparse->row(row, scratch))
        counts[column] += value != 0 ? 1 : 0;
    } else {
      for (std::size_t j = 0; j < counts.size(); ++j) counts[j] += table.at(row, j) != 0 ? 1 : 0;
    }
  }
  std::vector<bool> often(counts.size());
  for (std::size_t j = 0; j < counts.size(); ++j) often[j] = 3 * counts[j] > sampled;
  return often;
}

class InputInference {
 public:
  InputInference(const Dataset::Contents& data, const spec::Subset& training,
                 const InputOptions& options, spec::DataSpec& spec, Communicator& processes,
                 Warnings& warnings)
      : data_(data),
        table_(data.table),
        training_(training),
        options_(options),
        spec_(spec),
        processes_(processes),
        warnings_(warnings) {}

  spec::Profile run(ThreadPool& pool) && {
    const RowList own = processes_.own_among(training_.rows, table_.rows());
    profile_.summaries = spec::summarize({table_, own, training_.weights}, pool, processes_);
    profile_.mostly_zero = is_mostly_zero(training_, processes_);
    std::optional<Scale> scale = options_.scale;
    if (profile_.mostly_zero && !options_.rich) scale = scale.value_or(Scale::sparse);
    std::vector<table::Fence> fences;
    if (spec_.guarded && !profile_.mostly_zero && scale != Scale::none && scale != Scale::sparse) {
      std::vector<std::size_t> columns = spec_.inputs;
      std::erase_if(columns, [&](std::size_t j) {
        return table_.columns[j].kind == Kind::text || is_kept(j);
      });
      fences = find_fences(training_, columns, profile_.summaries, spec_.spares_common, processes_);
    }
    if (!fences.empty())
      profile_.unfenced = std::exchange(
          profile_.summaries,
          spec::summarize({table_, own, training_.weights, fences}, pool, processes_));

    std::vector<std::size_t> used;
    for (const std::size_t column : spec_.inputs) {
      if (admit(column, used.size())) used.push_back(column);
    }
    if (used.empty() && had_free_text_)
      refuse("{}: has only free text, which train cannot learn from. Use fit.", table_.source);
    if (used.empty() || used == std::vector{spec_.exposure}) {
      refuse(
          "{}: no column is left to learn from. If one only looks like an identifier, give it to "
          "`keep`. If the file has several, name the separator with `separator`; if its labels are "
          "elsewhere, give `labels`.",
          table_.source);
    }
    spec_.inputs = std::move(used);
    std::erase_if(spec_.directions,
                  [&](const auto& entry) { return spec_.input_of(entry.first) == absent; });
    const std::vector<std::size_t> dense = find_dense();
    profile_.scale =
        scale ? *scale : choose_scale(training_, dense, profile_.summaries, processes_);
    if (!profile_.mostly_zero) record_extents(fences);
    find_whole(own);
    return std::move(profile_);
  }

 private:
  static bool is_among(const std::vector<std::size_t>& columns, std::size_t j) {
    return std::ranges::count(columns, j) > 0;
  }

  [[nodiscard]] bool is_kept(std::size_t j) const {
    return is_among(data_.kept, j) || spec_.has_role(j);
  }

  void leave_out(std::size_t column, const Message& reason) {
    warnings_.add("{}, {}: {}", table_.source, table_.column_name(column), reason);
  }
  void leave_out_identifier(std::size_t column, std::string_view sign) {
    leave_out(
        column,
        message("looks like an identifier ({}), so it is left out. `keep` would use it.", sign));
  }

  bool admit(std::size_t column, std::size_t input) {
    const table::Column& about = table_.columns[column];
    about.require_usable();
    if (!about.remarks->doubt.text.empty()) warnings_.add("{}", about.remarks->doubt);
    if (profile_.summaries[column].empty) {
      leave_out(column, "has no values, so it is left out.");
      return false;
    }
    if (about.kind == Kind::text) return admit_text(column, input);
    // A lone column of 1, 2, 3, ... is the variable of a curve.
    if (spec_.inputs.size() > 1 && !is_kept(column) &&
        is_numeric_identifier(table_, column, spec_)) {
      leave_out_identifier(column, "its whole numbers tell the rows apart");
      return false;
    }
    spec::require_within(training_, column, profile_.summaries[column], spec::largest_input);
    return true;
  }

  bool admit_text(std::size_t column, std::size_t input) {
    const table::Column& about = table_.columns[column];
    spec::Texts texts{find_levels(training_, column, case_of(data_, table_, column))};
    const std::size_t distinct = texts.levels.size() + about.remarks->unlisted_levels;
    std::size_t rows = about.remarks->unlisted;
    for (const spec::Level& level : texts.levels) rows += level.rows;
    // An estimate must be clear of the line, or the limit would decide what the model is.
    const bool unique =
        distinct >= fewest_identifiers && distinct * 2 > rows + about.remarks->unlisted_levels / 4;
    const bool declared = is_among(data_.categorical, column);
    texts.has_levels = !unique || declared || is_among(data_.kept, column);
    texts.has_words =
        !declared && (options_.rich || !texts.has_levels) && is_free_text(texts.levels, unique);
    if (!texts.has_levels && !texts.has_words) {
      leave_out_identifier(
          column, fmt::format("{}{} distinct texts in {} rows",
                              about.remarks->unlisted > 0 ? "about " : "", distinct, rows));
      return false;
    }
    if (!texts.has_levels && !options_.rich) {
      leave_out(column,
                "holds free text, so it is left out. The command fit learns from its words.");
      had_free_text_ = true;
      return false;
    }
    require_listed(table_, column);
    profile_.texts[input] = std::move(texts);
    return true;
  }

  // Returns the columns of numbers and dates that are not sparse.
  std::vector<std::size_t> find_dense() {
    const auto often =
        profile_.mostly_zero && options_.rich ? often_set(training_) : std::vector<bool>();
    std::vector<std::size_t> dense;
    for (const std::size_t j : spec_.inputs) {
      const Kind kind = table_.columns[j].kind;
      profile_.sparse.push_back(!often.empty() && kind == Kind::number && !spec_.has_role(j) &&
                                (profile_.summaries[j].indicator || !often[j]));
      if (kind != Kind::text && !profile_.sparse.back() && j != spec_.exposure) dense.push_back(j);
    }
    return dense;
  }

  // Numbers in one unit share an extent.
  void record_extents(const std::vector<table::Fence>& fences) {
    const std::vector<spec::Summary>& summaries = profile_.summaries;
    for (const auto& [column, low, high] : fences) {
      const auto input = std::ranges::find(spec_.inputs, column);
      if (input != spec_.inputs.end())
        spec_.fences.push_back({static_cast<std::size_t>(input - spec_.inputs.begin()), low, high});
    }
    const auto shares = [&](std::size_t j) {
      return profile_.scale == Scale::shared && spec_.fields[j].kind == Kind::number &&
             j != spec_.exposure;
    };
    spec::Extent all{std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest()};
    for (const std::size_t j : spec_.inputs) {
      if (shares(j))
        all = {std::min(all.lowest, summaries[j].lowest),
               std::max(all.highest, summaries[j].highest)};
    }
    for (const std::size_t j : spec_.inputs) {
      const spec::Summary& summary = summaries[j];
      spec_.extents.push_back(shares(j) ? all : spec::Extent{summary.lowest, summary.highest});
      if (summary.is_only_rounding()) spec_.extents.back() = {summary.mean, summary.mean};
      if (spec_.fields[j].kind == Kind::text) spec_.extents.back() = {};
    }
  }

  // Judged by some rows and the extremes.
  void find_whole(const RowList& own) {
    std::vector<double> fractions(spec_.fields.size());
    const auto is_fraction = [](double x) { return x - std::floor(x) > 0; };
    for (std::size_t i = 0; i < 64 && !profile_.mostly_zero; ++i) {
      const std::uint32_t row = training_.rows[i * training_.rows.size() / 64];
      for (std::size_t j = 0; j < fractions.size() && std::ranges::binary_search(own, row); ++j)
        fractions[j] += is_fraction(table_.at(row, j)) ? 1 : 0;
    }
    if (!profile_.mostly_zero) processes_.sum(fractions);
    for (std::size_t j = 0; j < fractions.size(); ++j) {
      spec::Field& field = spec_.fields[j];
      const spec::Summary& summary = profile_.summaries[j];
      field.whole = field.kind == Kind::number && !profile_.mostly_zero && !summary.empty &&
                    fractions[j] == 0 && !is_fraction(summary.lowest) &&
                    !is_fraction(summary.highest);
    }
  }

  const Dataset::Contents& data_;
  const Table& table_;
  const spec::Subset& training_;
  const InputOptions& options_;
  spec::DataSpec& spec_;
  Communicator& processes_;
  Warnings& warnings_;
  spec::Profile profile_;
  bool had_free_text_ = false;
};

}  // namespace

spec::Profile infer_inputs(const Dataset::Contents& data, const spec::Subset& training,
                           const InputOptions& options, spec::DataSpec& spec, ThreadPool& pool,
                           Communicator& processes, Warnings& warnings) {
  return InputInference(data, training, options, spec, processes, warnings).run(pool);
}

bool counts_rows(const Table& table, std::size_t column) {
  const double first = table.at(0, column);
  std::size_t run = 0;
  while (run < table.rows() && table.at(run, column) == first + static_cast<double>(run)) ++run;
  return run == table.rows() &&
         (first == 0 || first == 1 || io::fold(table.columns[column].name).ends_with("id"));
}

void require_listed(const Table& table, std::size_t column) {
  const table::Column& about = table.columns[column];
  if (about.remarks->unlisted == 0) return;
  std::size_t bytes = 0;
  for (const table::Column& each : table.columns) bytes += each.remarks->level_bytes;
  refuse(
      "{}, {}: has about {} distinct texts, more than the memory limit leaves room for. Give "
      "`memory_limit={}M`, or give the column to `ignore`.",
      table.source, table.column_name(column), about.levels.size() + about.remarks->unlisted_levels,
      spec::memory_for_levels(bytes + bytes / 8) / mebibyte + 1);
}

}  // namespace rankstream::infer
