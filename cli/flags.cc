#include "flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <span>

#include "core/thread_pool.h"
#include "io/number.h"

namespace rankstream::cli {
namespace {

char parse_character(std::string_view flag, std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 7> words{{{"tab", '\t'},
                                                                    {"\\t", '\t'},
                                                                    {"space", ' '},
                                                                    {"comma", ','},
                                                                    {"semicolon", ';'},
                                                                    {"pipe", '|'},
                                                                    {"point", '.'}}};
  for (const auto& [word, character] : words) {
    if (text == word) return character;
  }
  if (text.size() != 1) {
    refuse("{} is {}, but must be one character, or a name such as tab, space or comma.", flag,
           in_quotes(text));
  }
  return text[0];
}

}  // namespace

std::size_t parse_count(std::string_view flag, std::string_view text) {
  std::string_view rest = text;
  const auto count = take_count(rest);
  if (!count || !rest.empty()) {
    refuse("{} is {}, but must be a whole number without a sign.", flag, in_quotes(text));
  }
  return *count;
}

double parse_real(std::string_view flag, std::string_view text) {
  const auto number = io::parse_plain_number(text);
  if (!number) refuse("{} is {}, but must be a number, such as 0.01.", flag, in_quotes(text));
  return *number;
}

std::vector<std::string> split_commas(std::string_view text) {
  std::vector<std::string> items;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    items.emplace_back(trim(text.substr(start, end - start)));
    start = end + 1;
  }
  return items;
}

void Flags::example(const std::string& text) { app_.footer("Example:\n  " + text); }

void Flags::required(const std::string& name, std::string& into, const std::string& help) {
  app_.add_option(name, into, help)->required()->type_name(name.starts_with('-') ? "FILE" : "");
}

void Flags::toggle(const std::string& name, bool& into, const std::string& help) {
  toggle(
      name, [&into] { into = true; }, help);
}

void Flags::toggle(const std::string& name, const std::function<void()>& set,
                   const std::string& help) {
  app_.add_flag_callback(name, set, help)->group(group_);
}

void Flags::custom(const std::string& name, const std::string& value, const Setter& set,
                   const std::string& help) {
  app_.add_option_function<std::string>(name, set, help)
      ->type_name(value)
      ->group(group_)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

void Flags::repeated(const std::string& name, const std::string& value,
                     std::vector<std::string>& into, const std::string& help) {
  app_.add_option(name, into, help)->type_name(value)->group(group_)->allow_extra_args(false);
}

std::size_t Flags::declared() const { return app_.get_options().size(); }

std::string Flags::first_given(std::size_t skipped) const {
  const std::vector<CLI::Option*> all = app_.get_options();
  for (const CLI::Option* option : std::span(all).subspan(skipped)) {
    if (option->count() > 0) return option->get_name();
  }
  return {};
}

void add_dialect_flags(Flags& flags, Dialect& dialect) {
  flags.group("Files (detected unless given)");
  flags.value("--format", "csv|libsvm|arff", dialect.format, "The kind of text");
  flags.value("--sheet,--arrays", "NAME", dialect.sheet,
              "A workbook's sheet; for npz, arrays such as X,y");
  flags.value("--index-base", "0|1", dialect.index_base,
              "The index of the first column in LIBSVM files");
  flags.custom(
      "--separator", "CHAR",
      [&](const std::string& text) { dialect.separator = parse_character("--separator", text); },
      "Between cells: a character, tab or space");
  flags.custom(
      "--decimal", ".|,",
      [&](const std::string& text) { dialect.decimal = parse_character("--decimal", text); },
      "The decimal mark; the other marks thousands");
  flags.toggle(
      "--header", [&] { dialect.header = true; }, "A row names the columns");
  flags.toggle(
      "--no-header", [&] { dialect.header = false; }, "No row does");
  flags.value("--skip-rows", "N", dialect.skip_rows, "Lines above the table and its header");
  flags.value("--encoding", "NAME", dialect.encoding, "Such as UTF-8, UTF-16 or Windows-1252");
  flags.value("--date-order", "dmy|mdy|ymd", dialect.date_order, "For dates such as 01/02/2024");
  flags.custom(
      "--missing", "TEXT[,TEXT...]",
      [&](const std::string& text) { dialect.missing = split_commas(text); },
      "What means no value, in place of NA, null...");
}

void add_threads_flag(Flags& flags, std::size_t& threads) {
  flags.custom(
      "--threads", "N",
      [&](const std::string& text) {
        threads = parse_count("--threads", text);
        if (threads == 0)
          refuse("--threads is 0, but must be at least 1. Leave it out to use every core.");
        require_threads(threads);
      },
      "Default: every core");
}

void add_run_flags(Flags& flags, bool& json, std::uint64_t& seed, std::size_t& threads) {
  flags.toggle("--json", json, "Print the report as one JSON object");
  flags.value("--seed", "N", seed, "Default: 0");
  add_threads_flag(flags, threads);
}

void add_report_flag(Flags& flags, std::optional<std::filesystem::path>& page) {
  flags.value("--report", "FILE.html", page, "Also write the report as a page, with plots");
}

}  // namespace rankstream::cli
