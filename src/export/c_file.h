#pragma once

#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "export/c_text.h"
#include "rankstream/network.h"
#include "spec/spec.h"

namespace rankstream::exporting {

/// A piece of C that an export may need. In all code here, @ stands for the file's prefix.
struct CPiece {
  std::string_view text;
  std::initializer_list<const CPiece*> needs = {};
};

/// The body of a C file, in which everything is defined before it is used. Compilers warn of what
/// is not used at all, so pieces and tables are added only when they are asked for.
class CFile {
 public:
  explicit CFile(std::string_view prefix) : prefix_(prefix) {}

  void add(std::string_view code);
  /// Adds a piece unless it is there, and returns whether it did.
  bool use(const CPiece& piece);

  /// Adds a constant array, and returns its name. An empty one gets a zero, as C demands.
  template <class T>
  std::string table(std::string_view stem, std::vector<T> values, std::string_view attribute = "") {
    if (values.empty()) values.emplace_back();
    std::string name = fmt::format("@_{}{}", stem, tables_++);
    add(c_array(fmt::format("static const {}{} {}", attribute, c_type<T>(), name), values,
                c_number<T>));
    return name;
  }

  /// A public array of users' texts, which may end in a null pointer. They are never searched for
  /// @.
  void add_names(std::string_view name, const std::vector<std::string>& texts, bool ended);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string prefix_;
  std::string text_;
  std::set<const CPiece*> used_;
  std::size_t tables_ = 0;
};

/// Where a spec's inputs are in the two arrays that NAME_predict_columns takes.
struct CColumns {
  explicit CColumns(const spec::DataSpec& described);

  /// Such as "numbers[3]" or "texts[0]".
  [[nodiscard]] std::string cell(std::size_t input) const;
  /// The comment, the declarations and the names.
  void declare(CFile& file) const;

  const spec::DataSpec& spec;
  std::vector<std::size_t> positions;
  std::vector<std::string> number_names;
  std::vector<std::string> text_names;
};

inline constexpr std::string_view columns_parameters =
    "const double numbers[], const char *const texts[]";

/// The comment and the includes that a file starts with. The statement has only fixed words.
[[nodiscard]] std::string c_opening(std::string_view kind, const std::string& statement);

/// Statements that apply an activation to so many values of an array.
[[nodiscard]] std::string c_activation(Activation activation, Precision precision,
                                       std::string_view array, std::size_t count);

/// The numbers that count as gaps, as they are and as floats.
[[nodiscard]] std::set<double> gap_codes(const spec::DataSpec& spec);

}  // namespace rankstream::exporting
