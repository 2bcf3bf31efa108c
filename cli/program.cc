#include "program.h"

#include <CLI/CLI.hpp>
#include <array>
#include <csignal>
#include <string>
#include <vector>

#include "address_limit.h"
#include "command.h"
#include "core/text.h"
#include "io/number.h"
#include "linalg/blas_threads.h"
#include "processes.h"
#include "terminal.h"

namespace rankstream::cli {
namespace {

struct Command {
  const char* group;
  const char* name;
  const char* summary;
  Action (*describe)(CLI::App&);
};

constexpr std::array commands{
    Command{"Learn", "fit", "Find a good model of a table, texts or images", fit_command},
    Command{"Learn", "train", "Train the one network that you describe", train_command},
    Command{"Use", "predict", "Apply a model to new rows", predict_command},
    Command{"Use", "compress", "Turn a model into one small network, with a bound",
            compress_command},
    Command{"Use", "export", "Write a model as ONNX, C, a table or a MILP model", export_command},
    Command{"Use", "inspect", "Show what a saved file holds", inspect_command},
    Command{"Approximate", "approximate", "Turn a function into a small network, with a proof",
            approximate_command},
    Command{"Approximate", "verify", "Prove or refute that a network is near a formula",
            verify_command},
    Command{"Approximate", "separate", "Make a network that tells two sets of points apart",
            separate_command},
    Command{"Approximate", "circuit", "Turn a truth table or a netlist into a network",
            circuit_command},
    Command{"Approximate", "convert", "Turn an operator into one of low rank", convert_command},
    Command{"Analyse", "decompose", "Fit a CP model to a tensor", decompose_command},
    Command{"Analyse", "solve", "Find the fixed point of an averaged operator", solve_command},
    Command{"Analyse", "ulra", "Test for a uniform low-rank approximation", ulra_command},
};

std::string spell_as_flag(std::string_view name, std::string_view value) {
  take_prefix(name, "dialect.");
  std::string flag = (value == "false" ? "--no-" : "--") + std::string(name);
  std::ranges::replace(flag, '_', '-');
  const bool bare = value.empty() || value == "true" || value == "false";
  return bare ? flag : fmt::format("{} {}", flag, value);
}

// In the order that CLI11 wants. It would take the formula -x^2 for a flag, unless a space leads.
std::vector<std::string> backwards(int count, char** arguments) {
  std::vector<std::string> words(arguments + 1, arguments + count);
  const bool formulas = !words.empty() && (words[0] == "approximate" || words[0] == "verify");
  for (std::size_t i = 1; i < words.size() && formulas; ++i) {
    const std::string& word = words[i];
    const bool value = words[i - 1].starts_with("--") && io::parse_plain_number(word);
    if (word.size() > 1 && word[0] == '-' && word[1] != '-' && word != "-o" && word != "-h" &&
        !value)
      words[i] = " " + word;
  }
  return {words.rbegin(), words.rend()};
}

Exit run(int count, char** arguments) {
  CLI::App app(
      "Finds a good model of your data in seconds, and makes it small enough to ship.\n"
      "Set a tolerance, and you get the cheap version with the error that it really has.\n",
      "rankstream");
  app.set_version_flag("--version", "rankstream " RANKSTREAM_VERSION);
  app.footer(
      "From a table to C:\n"
      "  rankstream fit table.csv --target price -o model.safetensors\n"
      "  rankstream compress model.safetensors table.csv --tolerance 0.5 -o small.safetensors\n"
      "  rankstream export small.safetensors -o model.c\n\n"
      "Exit status: 0 done, 1 failed on the way, 2 bad usage or input, 3 a tolerance that\n"
      "you gave was not met, 130 interrupted.");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  std::vector<Action> actions;
  actions.reserve(commands.size());
  for (const Command& command : commands) {
    CLI::App& own = *app.add_subcommand(command.name, command.summary)->group(command.group);
    actions.push_back(command.describe(own));
  }
  try {
    app.parse(backwards(count, arguments));
  } catch (const CLI::Success& request) {
    if (processes().is_root()) app.exit(request);
    return done;
  } catch (const CLI::ParseError& problem) {
    const auto chosen = app.get_subcommands();
    const std::vector<std::string> extra = app.remaining(true);
    refuse("{}. `rankstream {}--help` shows the usage.",
           extra.empty() ? problem.what() : in_quotes(extra[0]) + " is not a flag or argument here",
           chosen.empty() ? "" : chosen[0]->get_name() + " ");
  }
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (app.got_subcommand(commands[i].name)) return actions[i]();
  }
  refuse("A command is needed.\n\n{}", app.help());
}

}  // namespace

int run_program(int count, char** arguments) {
  guard_streams();
  // A limit on file sizes then fails a write like a full disk, instead of killing the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  require_addresses();
  spell_options_with(spell_as_flag);
  linalg::end_blas_threads();
  const std::string_view command = count > 1 ? arguments[1] : "";
  return run_processes(command == "train" || command == "fit",
                       [&] { return run(count, arguments); });
}

}  // namespace rankstream::cli
