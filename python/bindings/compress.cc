#include "compress/compress.h"

#include "areas.h"
#include "call.h"
#include "core/memory.h"
#include "spec/directions.h"
#include "table/csv_cell.h"

namespace rankstream::python {
namespace {

using compressing::Question;

CompressOptions compress_options(const Options& given) {
  CompressOptions options;
  RANKSTREAM_READ(given, options.tolerance, options.coverage, options.effort, options.test,
                  options.seed, options.threads);
  std::optional<std::string> size;
  given.read("max_bytes", size);
  if (size) options.max_bytes = require_size("`max_bytes`", *size);
  return options;
}

nb::tuple run_compress(const std::function<compressing::Original()>& original, const Dataset& data,
                       const Options& given) {
  CompressOptions options = compress_options(given);
  Call call(given["progress"], options.on_progress);
  const CompressReport report =
      call.run([&] { return compressing::compress(original(), data, options); });
  return nb::make_tuple(report.model, to_python(compressing::full_report(report)));
}

template <class Model>
nb::tuple compress_own(const Model& model, const Dataset& data, const nb::dict& keywords) {
  return run_compress([&] { return compressing::original_of(model.contents()); }, data,
                      Options(keywords));
}

// The three arrays of SciPy's compressed rows.
nb::object sparse_batch(const Question& question, const table::Table& data, Rows rows) {
  std::vector<double> values;
  std::vector<std::size_t> columns;
  std::vector<std::size_t> starts{0};
  std::vector<table::SparseCells::Entry> scratch;
  for (std::size_t i = 0; i < rows.count; ++i) {
    for (const auto& [column, value] : question.table.sparse->row(rows[i], scratch)) {
      values.push_back(value);
      columns.push_back(data.place_of(column));
    }
    starts.push_back(values.size());
  }
  const std::size_t count = values.size();
  return nb::make_tuple(to_array(std::move(values), {count}), to_array(std::move(columns), {count}),
                        to_array(std::move(starts), {rows.count + 1}));
}

// For each of the user's columns the rows that its cells come from, some columns' new texts, and
// whether the rows were made.
nb::object donor_batch(const Question& question, const table::Table& data, Rows rows) {
  const std::size_t inputs = data.columns.size();
  const std::size_t width = data.origin_of(inputs - 1) + 1;
  std::vector<std::size_t> donors(rows.count * width);
  for (std::size_t i = 0; i < rows.count; ++i) {
    for (std::size_t j = 0; j < inputs; ++j)
      donors[data.origin_of(j) * rows.count + i] = question.donors[rows[i] * inputs + j];
  }
  nb::dict texts;
  for (const std::size_t j : question.rewritten) {
    nb::list cells;
    for (std::size_t i = 0; i < rows.count; ++i) {
      const double cell = question.table.at(rows[i], j);
      cells.append(std::isnan(cell)
                       ? nb::none()
                       : to_text(question.table.columns[j].levels[static_cast<std::size_t>(cell)]));
    }
    texts[nb::int_(data.origin_of(j))] = cells;
  }
  return nb::make_tuple(to_array(std::move(donors), {width, rows.count}), texts, question.made);
}

Matrix ask_in_batches(const nb::object& ask, const Question& question, const table::Table& data,
                      std::size_t outputs) {
  Matrix answers{question.table.rows(), outputs};
  const std::size_t batch =
      std::clamp<std::size_t>(4'000'000 / compressing::cells_per_row(question.table), 64, 65536);
  in_blocks({0, answers.rows}, batch, [&](Rows rows) {
    const Locked locked;
    const auto given = nb::cast<Grid>(
        call_back(ask, (data.sparse ? sparse_batch : donor_batch)(question, data, rows)));
    if (given.size() != rows.count * outputs) throw nb::type_error("The answers are misshapen.");
    std::copy_n(given.data(), given.size(), &answers(rows.first, 0));
  });
  return answers;
}

// `about` has the `task`, the outputs' `names`, and for classes their `type`.
spec::Target target_of(const Options& about) {
  spec::Target target;
  std::vector<std::string> names;
  std::string type;
  RANKSTREAM_READ(about, target.task, names, type);
  if (target.task != Task::classify) {
    target.offset.assign(names.size(), 0);
    target.factor.assign(names.size(), 1);
    if (target.task == Task::multilabel) target.answers.assign(names.size(), {"0", "1"});
    target.names = std::move(names);
    return target;
  }
  target.names = {""};
  target.kind = type == "text" ? table::Kind::text : table::Kind::number;
  if (type != "number")
    target.type = type == "text" ? table::CellType::text : table::CellType::truth;
  for (const std::string& name : names)
    target.classes.push_back({name, type == "text" ? std::nullopt : table::parse_value(name)});
  return target;
}

nb::tuple compress_other(const nb::object& ask, const Dataset& data, const nb::dict& described,
                         const nb::dict& keywords) {
  const Options about(described);
  const table::Table& table = data.contents().table;
  compressing::Original original{data.contents().spec};
  original.spec.target = target_of(about);
  original.answer = [&](const Question& question, ThreadPool& /*pool*/) {
    return ask_in_batches(ask, question, table, original.spec.target.outputs());
  };
  std::vector<std::string> increasing;
  std::vector<std::string> decreasing;
  std::vector<std::size_t> open_texts;
  RANKSTREAM_READ(about, original.bytes, increasing, decreasing, open_texts);
  original.origins = table.origins;
  original.closed = data.contents().categorical;
  for (std::size_t j = 0; j < table.columns.size(); ++j) {
    if (table.columns[j].kind == table::Kind::text &&
        std::ranges::count(open_texts, table.origin_of(j)) == 0)
      original.closed.push_back(j);
  }
  spec::settle_directions(data.contents(), increasing, decreasing, original.spec);
  return run_compress([&] { return original; }, data, Options(keywords));
}

nb::tuple compare_answers(const Ensemble& model, const Dataset& test, const Grid& answers,
                          double error, std::size_t threads) {
  const Matrix original = matrix_of(answers);
  if (original.rows != test.rows() || original.columns != model.contents().outputs())
    throw nb::type_error("The answers are misshapen.");
  Warnings warnings;
  const Comparison found = Call().run([&] {
    ThreadPool pool(threads);
    return compressing::compare(model.contents(), test, original, error, pool, warnings);
  });
  return nb::make_tuple(to_python(compressing::to_json(found)),
                        to_python(io::Json(warnings.all())));
}

}  // namespace

void bind_compress(nb::module_& module) {
  module.def("compress", compress_own<Ensemble>);
  module.def("compress", compress_own<Network>);
  module.def("compress_other", compress_other);
  module.def("compare", compare_answers);
}

}  // namespace rankstream::python
