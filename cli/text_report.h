#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "pages/markup.h"
#include "rankstream/dataset.h"

/// Reports as text. They are made from the JSON, so that the two cannot disagree.
namespace rankstream::cli {

using pages::rounded_up;

/// "name   value", aligned with the other lines of a report.
[[nodiscard]] std::string entry(std::string_view name, std::string_view value);

/// The first column has so many characters. Empty if there is only a head.
[[nodiscard]] std::string table_text(const std::vector<std::vector<std::string>>& cells,
                                     std::size_t width);

/// The first few of a user's names, made safe for a terminal.
[[nodiscard]] std::string list_text(std::vector<std::string> items);

/// Such as "classify, 3 classes (species)".
[[nodiscard]] std::string task_text(Task task, std::size_t outputs,
                                    const std::vector<std::string>& targets);

/// The error, beside the tolerance if there is one, and the evidence for it.
[[nodiscard]] std::string verdict_text(const io::Json& report);

/// Prints `report` as JSON, or else `text` and the time.
void print_report(const io::Json& report, bool as_json, const std::string& text);

[[nodiscard]] std::string settings_text(const io::Json& settings);

/// The method, its error and the loss, from a full or a saved training report.
[[nodiscard]] std::string outcome_text(const io::Json& report);

[[nodiscard]] std::string score_text(const io::Json& score);

/// Empty if there is no confusion matrix, or if it is too large for a terminal.
[[nodiscard]] std::string confusion_text(const io::Json& score,
                                         const std::vector<std::string>& classes);

/// One line. Bytes that are not UTF-8, as a file's name may have, are replaced.
[[nodiscard]] std::string json_text(const io::Json& value);

}  // namespace rankstream::cli
