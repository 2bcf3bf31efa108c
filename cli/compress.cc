#include "compress/compress.h"

#include <memory>

#include "core/memory.h"
#include "flags.h"
#include "model/model_file.h"
#include "model/query.h"
#include "outputs.h"
#include "pages/compress_page.h"
#include "pages/markup.h"
#include "pages/pages.h"
#include "progress.h"
#include "saved_reports.h"
#include "terminal.h"
#include "text_report.h"
#include "train_files.h"

namespace rankstream::cli {
namespace {

struct CompressArguments {
  std::string model;
  TrainArguments files;
  CompressOptions options;
};

Exit run_compress(CompressArguments& arguments) {
  auto& [source, files, options] = arguments;
  check_data_paths(files);
  require_outputs({.model = files.output, .page = files.page}, {source});
  const std::shared_ptr<const model::Model> original = model::load(source);
  const Dataset data = model::read_rows(files.data, *original, files.reading);
  announce(data);
  if (files.test) {
    ReadOptions reading = files.reading;
    reading.labels = files.test_labels;
    if (files.test_sheet) reading.dialect.sheet = files.test_sheet;
    announce(options.test.emplace(model::read_rows(*files.test, *original, reading)));
  }
  options.seed = files.training.seed;
  options.threads = files.training.threads;
  const CompressReport report = [&] {
    Watch watch;
    CompressOptions watched = options;
    watched.on_progress = watch.callback();
    return compressing::compress(compressing::original_of(*original), data, watched);
  }();
  report.model.save(files.output);

  for (const std::string& warning : report.warnings) warn(warning);
  io::Json json = compressing::full_report(report);
  add_notes(data, options.test, json);
  print(files.json
            ? json_text(json)
            : entry("Time", fmt::format("{:.3f} s", report.seconds)) + compressed_text(json));
  const bool missed = report.tolerance_met == false;
  if (missed)
    warn(fmt::format(
        "No network met the tolerance, so the nearest is saved. It meets --tolerance {}. More "
        "rows, "
        "{}--effort thorough or a lower --coverage may bring that down.",
        pages::rounded_up(report.error), options.max_bytes ? "more --max-bytes, " : ""));
  if (files.page)
    write_page(pages::compress_page(json), *files.page, "rankstream compress " + source, "");
  return missed ? tolerance_missed : done;
}

}  // namespace

std::string compressed_text(const io::Json& report) {
  std::string text =
      entry("Network", fmt::format("{} units, in {} bits",
                                   fmt::join(report.at("hidden").get<std::vector<int>>(), "-"),
                                   report.at("bits").dump()));
  if (report.contains("bytes"))
    text += entry("Size", fmt::format("{}, from {}", pages::bytes_text(report["bytes"]),
                                      pages::bytes_text(report.at("original_bytes"))));
  text += entry("Error", fmt::format("{}, on {} that nothing else used", verdict_text(report),
                                     counted(report.at("bound_rows"), "row")));
  if (!report.at("agreement").is_null())
    text += entry("Same class", pages::percent_text(report["agreement"]) + " of those rows");
  if (const io::Json covered = report.value("test_coverage", io::Json()); !covered.is_null())
    text += entry("Test rows",
                  fmt::format("{:.1f}% are within the bound", 100 * covered.get<double>()));
  pages::Cells worst = pages::difference_cells(report, false);
  worst.resize(std::min<std::size_t>(worst.size(), 4));
  constexpr std::size_t width = 32;
  return text + "\n" + pages::compress_verdict(report) + "\n" +
         table_text(pages::comparison_cells(report), width) +
         table_text(pages::size_cells(report), width) + table_text(worst, width) +
         "\nThe networks' figures are estimates. A bound must hold with confidence, so it is "
         "wider,\n"
         "and the more so on few rows.\n";
}

Action compress_command(CLI::App& app) {
  const auto arguments = std::make_shared<CompressArguments>();
  CompressOptions& options = arguments->options;
  Flags flags(app);
  flags.example(
      "rankstream compress model.safetensors table.csv --max-bytes 50kB -o small.safetensors");
  flags.required("MODEL", arguments->model, "A model that rankstream wrote");
  add_file_flags(flags, arguments->files);
  flags.group("Goal (without one, the size past which doubling gains little)");
  flags.value("--tolerance", "X", options.tolerance,
              "The smallest within X of the original, in the target's units or in probability");
  flags.value("--coverage", "P", options.coverage, "On this share of new rows. Default: 0.95");
  flags.custom(
      "--max-bytes", "SIZE",
      [&options](const std::string& text) {
        options.max_bytes = require_size("--max-bytes", text);
      },
      "The nearest whose file fits, such as 100kB");
  flags.value("--effort", "quick|normal|thorough", options.effort,
              "How long it trains. Default: normal");
  add_dialect_flags(flags, arguments->files.reading.dialect);
  return [arguments] { return run_compress(*arguments); };
}

}  // namespace rankstream::cli
