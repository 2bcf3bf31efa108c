#include "answers_csv.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <sstream>

#include "core/memory.h"
#include "io/csv_writer.h"
#include "objective/metrics.h"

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
                     const Extras& extras)
    : spec_(model.spec),
      targets_(model.spec.target),
      copied_(copied),
      extras_(extras),
      labels_(csv_cells(targets_.output_names())),
      exact_(!model.domain.empty()) {
  for (const encode::WordCode& code : model.encoder.words) {
    if (!code.grams) texts_.push_back(code.input);
  }
}

void CsvWriter::add_reason_names(const std::vector<std::string>& targets,
                                 std::vector<std::string>& names) const {
  for (const std::string& target : targets) {
    const std::string suffix = targets.size() > 1 ? "_for_" + target : "";
    names.push_back("base" + suffix);
    for (std::size_t j = 0; j < spec_.inputs.size(); ++j)
      names.push_back("reason_" + spec_.input_name(j) + suffix);
  }
  for (const std::size_t input : texts_) names.push_back("words_" + spec_.input_name(input));
}

std::string CsvWriter::header() const {
  std::vector<std::string> targets = targets_.names;
  for (std::size_t k = 0; k < targets.size(); ++k) {
    if (targets[k].empty())
      targets[k] = targets.size() == 1 ? "prediction" : fmt::format("prediction_{}", k + 1);
  }
  std::vector<std::string> names = targets;
  for (const std::string& name :
       targets_.task == Task::classify ? targets_.output_names() : targets) {
    if (extras_.probabilities) names.push_back("p_" + name);
  }
  for (std::size_t k = 0; k < targets.size() && extras_.options.coverage; ++k) {
    if (targets_.task == Task::regress) names.push_back(targets[k] + "_low");
    names.push_back(targets[k] + (targets_.task == Task::regress ? "_high" : "_set"));
  }
  if (extras_.reasons) add_reason_names(targets, names);
  std::vector<std::string> copied;
  for (const std::size_t column : copied_.columns) {
    const std::string name = copied_name(copied_, column);
    copied.push_back(std::ranges::count(names, name) > 0 ? "true_" + name : name);
  }
  names.insert(names.begin(), copied.begin(), copied.end());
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
    const std::size_t cells = targets_.names.size() + (extras_.probabilities ? values.size() : 0);
    text += cells > 1 ? std::string(cells - 1, ',') : R"("")";  // Readers skip a blank line.
    return;
  }
  for (std::size_t k = 0; k < values.size() && targets_.task == Task::regress; ++k)
    text += (k > 0 ? "," : "") + spell(values[k], k);
  if (targets_.task == Task::classify) text += labels_[run.classes[i]];
  for (std::size_t k = 0; k < targets_.answers.size(); ++k)
    text +=
        (k > 0 ? "," : "") +
        io::csv_cell(
            targets_.answers[k][objective::says_yes(values[k], extras_.options.threshold) ? 1 : 0]);
  for (std::size_t k = 0; k < values.size() && extras_.probabilities; ++k)
    fmt::format_to(std::back_inserter(text), ",{:.12g}", values[k]);
}

// A set's labels are parted by |, and a backslash protects one that a label has.
void CsvWriter::append_interval(const Predictions& run, std::size_t i, std::string& text) const {
  std::string set;
  for (std::size_t k = 0, at = i * run.columns; k < run.columns; ++k, ++at) {
    if (run.sets.empty()) text += "," + spell(run.low[at], k) + "," + spell(run.high[at], k);
    if (run.sets.empty() || run.sets[at] == 0) continue;
    if (!set.empty()) set += '|';
    for (const char c : targets_.classes[k].text)
      set += c == '|' || c == '\\' ? std::string{'\\', c} : std::string{c};
  }
  if (!run.sets.empty()) text += "," + io::csv_cell(set);
}

void CsvWriter::append_reasons(const Reasons& reasons, std::size_t i, std::string& text) const {
  const std::size_t columns = reasons.columns.size();
  for (std::size_t k = 0; k < reasons.outputs; ++k) {
    text += fmt::format(",{}", reasons.base[i * reasons.outputs + k]);
    for (std::size_t j = 0; j < columns; ++j)
      fmt::format_to(std::back_inserter(text), ",{:.9g}",
                     reasons.values[(i * columns + j) * reasons.outputs + k]);
  }
  for (const std::size_t input : texts_) {
    std::vector<WordReason> words = reasons.words[i];
    std::erase_if(words, [&](const WordReason& word) { return word.column != input; });
    std::ranges::sort(words, {}, [](const WordReason& word) {
      return std::pair(-std::abs(word.value), word.word);
    });
    std::string cell;
    for (const WordReason& word : words)
      cell += fmt::format("{}{} {:+.3g}", cell.empty() ? "" : "; ", word.word, word.value);
    text += "," + io::csv_cell(cell);
  }
}

void CsvWriter::append(const Predictions& run, std::string& text, const Reasons& reasons) {
  for (std::size_t i = 0; i < run.rows; ++i, ++row_) {
    for (std::size_t k = 0; k < copied_.columns.size(); ++k)
      text += io::csv_cell(copied_.cell(row_, k)) + ",";
    append_answer(run, i, text);
    if (extras_.options.coverage) append_interval(run, i, text);
    if (extras_.reasons) append_reasons(reasons, i, text);
    text += '\n';
  }
}

// Earlier answers have these columns, but for the extras and one that was copied or renamed.
void require_no_table(const std::filesystem::path& path, const std::string& header,
                      const spec::DataSpec& spec) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return;
  std::string line(mebibyte, '\0');
  std::ifstream(path).getline(line.data(), std::ssize(line));
  std::istringstream cells(line.substr(0, line.find_first_of(std::string("\r\0", 2))));
  const std::string ours = fmt::format(",{},", trim(header));
  const auto is_ours = [&](std::string_view cell) {
    return ours.find(fmt::format(",{},", cell)) != std::string::npos;
  };
  const auto is_extra = [&](std::string_view cell) {
    if (take_suffix(cell, "_low") || take_suffix(cell, "_high") || take_suffix(cell, "_set"))
      return is_ours(cell);
    take_prefix(cell, "\"");
    return cell.starts_with("p_") || cell.starts_with("reason_") || cell.starts_with("words_") ||
           cell == "base" || cell.starts_with("base_for_");
  };
  std::size_t foreign = 0;
  for (std::string cell; std::getline(cells, cell, ',');) {
    if (is_extra(cell) || is_ours(cell)) continue;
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
