#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>

#include "flags.h"
#include "rankstream/train.h"

namespace rankstream::cli {

struct TrainArguments {
  std::string data;
  std::string output;
  std::optional<std::filesystem::path> test;
  std::optional<std::filesystem::path> test_labels;
  std::optional<std::string> test_sheet;
  std::optional<std::filesystem::path> init;
  std::optional<std::filesystem::path> checkpoint;
  std::optional<std::filesystem::path> page;
  std::optional<std::size_t> stop_after;
  bool resume = false;
  bool compare = false;
  bool json = false;
  ReadOptions reading;
  TrainOptions training;
};

void add_column_flags(Flags& flags, TrainArguments& arguments);
void add_network_flags(Flags& flags, TrainArguments& arguments);
/// The data, the output, --test, and how the command runs.
void add_file_flags(Flags& flags, TrainArguments& arguments);
/// Those, and all the others of `train`.
void add_train_flags(CLI::App& app, TrainArguments& arguments);

}  // namespace rankstream::cli
