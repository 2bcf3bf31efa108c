#include "answers_csv.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/memory.h"
#include "io/csv_writer.h"

namespace rankstream::cli {
namespace {

std::vector<std::string> csv_cells(std::vector<std::string> texts) {
  for (std::string& text : texts) text = io::csv_cell(text);
  return texts;
}

}  // namespace

std::string copied_name(const spec::CopiedColumns& copied, std::size_t column) {
  const std::string& name = copied.table.columns[column].name;
  return name.empty() ? copied.table.column_name(column) : name;
}

CsvWriter::CsvWriter(const model::Model& model, const spec::CopiedColumns& copied,
                     bool probabilities)
    : targets_(model.spec.target),
      copied_(copied),
      probabilities_(probabilities),
      labels_(csv_cells(targets_.output_names())),
      exact_(!model.domain.empty()) {}

std::string CsvWriter::header() const {
  std::vector<std::string> targets = targets_.names;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (targets[k].empty())
      targets[k] = targets.size() == 1 ? "prediction" : fmt::format("prediction_{}", k + 1);
  }
  std::vector<std::string> names;
  for (const std::size_t column : copied_.columns) {
    const std::string name = copied_name(copied_, column);
    names.push_back(std::ranges::count(targets, name) > 0 ? "true_" + name : name);
  }
  names.insert(names.end(), targets.begin(), targets.end());
  if (targets_.task == Task::classify) targets = targets_.output_names();
  for (std::size_t k = 0; k < targets.size() && probabilities_; ++k)
    names.push_back("p_" + targets[k]);
  return fmt::format("{}\n", fmt::join(csv_cells(names), ","));
}

// An answer is good to 9 digits of the target's deviation, however far from zero it lies. A
// proved one needs all its digits.
std::string CsvWriter::spell(double value, std::size_t k) const {
  const double digits = 9 + std::log10(std::abs(value * targets_.factor[k]));
  return exact_ || digits > 15
             ? fmt::format("{}", value)
             : fmt::format("{:.{}g}", value, static_cast<int>(std::max(digits, 12.0)));
}

void CsvWriter::append_answer(const Predictions& run, std::size_t i, std::string& text) const {
  const auto values = std::span(run.values).subspan(i * run.columns, run.columns);
  if (std::isnan(values[0])) {
    const std::size_t cells = targets_.names.size() + (probabilities_ ? values.size() : 0);
    text += cells > 1 ? std::string(cells - 1, ',') : R"("")";  // Readers skip a blank line.
    return;
  }
  for (std::size_t k = 0; k < values.size() && targets_.task == Task::regress; ++k)
    text += (k > 0 ? "," : "") + spell(values[k], k);
  if (targets_.task == Task::classify) text += labels_[run.classes[i]];
  for (std::size_t k = 0; k < targets_.answers.size(); ++k)
    text += (k > 0 ? "," : "") + io::csv_cell(targets_.answers[k][values[k] > 0.5 ? 1 : 0]);
  for (std::size_t k = 0; k < values.size() && probabilities_; ++k)
    fmt::format_to(std::back_inserter(text), ",{:.12g}", values[k]);
}

void CsvWriter::append(const Predictions& run, std::string& text) {
  for (std::size_t i = 0; i < run.rows; ++i, ++row_) {
    for (std::size_t k = 0; k < copied_.columns.size(); ++k)
      text += io::csv_cell(copied_.cell(row_, k)) + ",";
    append_answer(run, i, text);
    text += '\n';
  }
}

// Earlier answers have these columns, but for the probabilities and one that was copied or renamed.
void require_no_table(const std::filesystem::path& path, const std::string& header,
                      const spec::DataSpec& spec) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return;
  std::string line(mebibyte, '\0');
  std::ifstream(path).getline(line.data(), std::ssize(line));
  std::istringstream cells(line.substr(0, line.find_first_of(std::string("\r\0", 2))));
  const std::string ours = fmt::format(",{},", trim(header));
  std::size_t foreign = 0;
  for (std::string cell; std::getline(cells, cell, ',');) {
    if (cell.starts_with("p_") || ours.find("," + cell + ",") != std::string::npos) continue;
    const auto is_input = [&](std::size_t field) { return spec.fields[field].name == cell; };
    const bool data = cell.find_first_of(";\t|") != std::string::npos ||
                      std::ranges::any_of(spec.inputs, is_input);
    foreign += data ? 2 : 1;
  }
  if (foreign > 1)
    refuse(
        "{}: holds another table, which would be lost to the answers. Choose another name, or "
        "delete that file.",
        path.string());
}

}  // namespace rankstream::cli
