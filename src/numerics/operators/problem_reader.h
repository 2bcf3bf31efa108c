#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/json.h"
#include "rankstream/solve.h"

namespace rankstream::operators {

/// What the entries of a problem file share.
struct ProblemFile {
  std::string source;
  std::filesystem::path folder;
  Problem& problem;  ///< Gets the notes on the files that are read.
};

/// One value in a problem file. Whatever is wrong with it is refused under its key.
class Entry {
 public:
  Entry(const ProblemFile& file, const io::Json& json, std::string key)
      : file_(file), json_(json), key_(std::move(key)) {}

  [[noreturn]] void fail(std::string_view cause,
                         const ErrorDetails& details = {ErrorKind::input, {}}) const;
  /// Refuses anything but an object with no other keys, so that a misspelt one is not ignored.
  void allow(std::initializer_list<std::string_view> keys) const;

  [[nodiscard]] bool has(const char* key) const { return json_.is_object() && json_.contains(key); }
  [[nodiscard]] Entry operator[](const char* key) const;
  [[nodiscard]] std::vector<Entry> items() const;

  [[nodiscard]] double real() const;
  [[nodiscard]] std::optional<double> real(const char* key) const;
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] std::string word(std::initializer_list<std::string_view> words) const;
  /// A path, or nested lists in which null is NaN. A vector is one column.
  [[nodiscard]] Matrix matrix() const;
  /// Matrices along the first axis of an array.
  [[nodiscard]] std::vector<Matrix> matrices() const;

  /// Runs `make`, and puts this entry's place before any refusal.
  template <class Make>
  [[nodiscard]] auto building(const Make& make) const {
    try {
      return make();
    } catch (const InputError& problem) {
      fail(problem.what(), problem);
    }
  }

 private:
  [[nodiscard]] Tensor array() const;
  [[nodiscard]] Tensor read_array(const std::filesystem::path& path) const;

  const ProblemFile& file_;
  const io::Json& json_;
  std::string key_;
};

}  // namespace rankstream::operators
