#include "text_report.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "core/names.h"
#include "terminal.h"

namespace rankstream::cli {
namespace {

using io::Json;

std::string word(const Json& object, const char* key) {
  return printable(object.at(key).get<std::string>());
}
double real(const Json& object, const char* key) { return object.at(key).get<double>(); }
std::size_t count(const Json& object, const char* key) { return object.at(key).get<std::size_t>(); }

std::string rank_text(const Json& report) {
  const std::size_t streamed = count(report, "streamed_steps");
  const std::string share =
      fmt::format("{} of {} steps streamed", streamed, count(report, "steps"));
  if (!report.at("rank").is_null()) return fmt::format("{} ({})", count(report, "rank"), share);
  if (report.value("sparse_steps", 0U) > 0) return "full, in sparse steps";
  return streamed == 0 ? "dense" : fmt::format("dense at the end ({})", share);
}

// The first release's reports have none of these keys.
std::string precision_entry(const Json& report) {
  const std::string chosen = report.at("settings").value("precision", "float32");
  if (chosen == "float32") return {};
  return entry("Precision",
               report.at("precision") == "float32"
                   ? fmt::format("float32 at the end, as {} took too much of the tolerance", chosen)
                   : fmt::format("{} products, whose own error is {:.2g}", chosen,
                                 real(report, "rounding_error")));
}

std::string error_text(const Json& report) {
  if (count(report, "streamed_steps") == 0 && real(report, "worst_error") == 0) {
    return report.value("sparse_steps", 0U) > 0 ? "0 (every gradient was exact)"
                                                : "0 (every step was exact)";
  }
  if (report.at("tolerance").is_null()) return fmt::format("{:.3g}", real(report, "error"));
  return fmt::format("{:.3g}, {} the tolerance {:g} ({} at {}; the worst was {:.3g})",
                     real(report, "error"), report.at("tolerance_met") == true ? "within" : "ABOVE",
                     real(report, "tolerance"), word(report, "evidence"),
                     counted(count(report, "checks"), "check"), real(report, "worst_error"));
}

}  // namespace

std::string entry(std::string_view name, std::string_view value) {
  return fmt::format("{:<11} {}\n", name, value);
}

std::string list_text(std::vector<std::string> items) {
  for (std::string& item : items) item = printable(item);
  return some_of(items);
}

std::string task_text(Task task, std::size_t outputs, const std::vector<std::string>& targets) {
  return fmt::format("{}, {}{}", name_of(task),
                     counted(outputs, task == Task::classify ? "class" : "target"),
                     targets[0].empty() ? "" : fmt::format(" ({})", list_text(targets)));
}

std::string table_text(const std::vector<std::vector<std::string>>& cells, std::size_t width) {
  std::string text;
  for (std::size_t i = 0; i < cells.size() && cells.size() > 1; ++i) {
    text += fmt::format("\n{:<{}}", (i > 0 ? "  " : "") + cells[i].at(0), width);
    for (std::size_t j = 1; j < cells[i].size(); ++j) text += fmt::format(" {:>10}", cells[i][j]);
  }
  return text.empty() ? text : text + "\n";
}

std::string verdict_text(const Json& report) {
  const std::string within =
      report.at("tolerance").is_null()
          ? ""
          : fmt::format(", {} the tolerance {:g}",
                        report.at("tolerance_met") == true ? "within" : "ABOVE",
                        real(report, "tolerance"));
  return fmt::format("{}{} ({})", rounded_up(real(report, "error")), within,
                     word(report, "evidence"));
}

void print_report(const Json& report, bool as_json, const std::string& text) {
  print(as_json ? json_text(report)
                : text + entry("Time", fmt::format("{:.3f} s", real(report, "seconds"))));
}

std::string settings_text(const Json& settings) {
  std::string extras;
  for (const auto& [key, name] :
       {std::pair{"weight_decay", "weight decay"}, {"dropout", "dropout"}}) {
    if (settings.value(key, 0.0) > 0) extras += fmt::format(", {} {:g}", name, real(settings, key));
  }
  return fmt::format("{}, {} of batch {}, rate {:g} ({}), l2 {:.3g}{}, seed {}",
                     word(settings, "optimizer"), counted(count(settings, "epochs"), "epoch"),
                     count(settings, "batch_size"), real(settings, "learning_rate"),
                     word(settings, "schedule"), real(settings, "l2"), extras,
                     count(settings, "seed"));
}

std::string outcome_text(const Json& report) {
  std::string text = entry("Optimizer", settings_text(report.at("settings")));
  if (!report.at("best_epoch").is_null()) {
    text +=
        entry("Stopping", fmt::format("{} after {} steps; kept the weights of epoch {}",
                                      report.at("stop") == "stalled" ? "stopped early" : "ended",
                                      count(report, "steps"), count(report, "best_epoch")));
  }
  text += entry("Rank", rank_text(report));
  if (!report.at("note").is_null()) {
    std::string note = report["note"].get<std::string>();
    std::erase_if(note, [](unsigned char c) { return c < ' '; });
    text += entry("", note);
  }
  return text + precision_entry(report) + entry("Error", error_text(report)) +
         entry("Loss", fmt::format("{:.6g} (objective {:.6g})", real(report, "loss"),
                                   real(report, "objective")));
}

std::string score_text(const Json& score) {
  const std::string rows = counted(count(score, "rows"), "row");
  const auto shown = [&](const char* key, const char* pattern) {
    return score.at(key).is_null() ? "undefined"
                                   : fmt::format(fmt::runtime(pattern), real(score, key));
  };
  if (score.contains("accuracy")) {
    return fmt::format("accuracy {:.2f}% on {}; log loss {}, AUC {}, F1 {}",
                       100 * real(score, "accuracy"), rows, shown("log_loss", "{:.4g}"),
                       shown("auc", "{:.4f}"), shown("f1", "{:.4f}"));
  }
  // The squared loss's deviance would say nothing new.
  const double square = real(score, "rmse") * real(score, "rmse");
  const bool other = score.value("deviance", Json()).is_number() &&
                     std::abs(real(score, "deviance") - square) > 1e-9 * square;
  return fmt::format("RMSE {:.5g}, R² {} on {}; MAE {:.5g}{}", real(score, "rmse"),
                     shown("r2", "{:.4f}"), rows, real(score, "mae"),
                     other ? ", deviance " + shown("deviance", "{:.5g}") : "");
}

std::string confusion_text(const Json& score, const std::vector<std::string>& classes) {
  constexpr std::size_t most_classes = 30;
  if (!score.contains("confusion") || classes.empty() || classes.size() > most_classes) return {};
  const auto matrix = score["confusion"].get<std::vector<std::vector<std::size_t>>>();
  std::vector<std::string> labels(classes.size());
  std::ranges::transform(classes, labels.begin(),
                         [](const std::string& label) { return printable(label); });
  const auto length = [](const std::string& label) {
    return static_cast<std::size_t>(
        std::ranges::count_if(label, [](unsigned char c) { return (c & 0xC0U) != 0x80U; }));
  };
  const std::size_t margin = length(std::ranges::max(labels, {}, length));
  const std::size_t digits = std::to_string(count(score, "rows")).size();
  // Long labels would make the table too wide, so the columns then go by the rows' numbers.
  const bool numbered = (margin + 2) * (labels.size() + 1) > 100;
  const std::size_t width = numbered ? std::max<std::size_t>(digits, 3) : std::max(digits, margin);
  const auto start = [&](const std::string& label, std::size_t k) {
    return numbered ? fmt::format("{:>4} {:<{}}", k > 0 ? fmt::format("#{}", k) : "", label, margin)
                    : fmt::format("  {:<{}}", label, margin);
  };

  std::string text = "\nConfusion matrix (rows: true class; columns: predicted)\n" + start("", 0);
  for (std::size_t k = 0; k < labels.size(); ++k) {
    text += fmt::format(" {:>{}}", numbered ? fmt::format("#{}", k + 1) : labels[k], width);
  }
  for (std::size_t k = 0; k < labels.size(); ++k) {
    text += "\n" + start(labels[k], k + 1);
    for (const std::size_t rows : matrix[k]) text += fmt::format(" {:>{}}", rows, width);
  }
  return text + "\n";
}

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace rankstream::cli
