#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "core/immovable.h"
#include "core/shape.h"
#include "rankstream/network.h"

namespace rankstream::exporting {

/// The element types of onnx.proto.
enum class OnnxType : std::int32_t { float32 = 1, int64 = 7, string = 8, float64 = 11 };

/// Builds an ONNX model. A value is known by its name, which every function here returns. A name
/// that is taken gets underscores added.
class Graph : Immovable {
 public:
  using Shape = std::vector<std::size_t>;
  using Keys =
      std::variant<std::vector<std::string>, std::vector<float>, std::vector<std::int64_t>>;
  struct Attribute {
    const char* name;
    std::int64_t value;
  };

  /// As TreeEnsembleRegressor takes trees: lists with an entry for each node, and then for each
  /// output of each leaf.
  struct Forest {
    std::size_t outputs = 0;
    std::vector<std::int64_t> trees = {};
    std::vector<std::int64_t> nodes = {};
    std::vector<const char*> modes = {};
    std::vector<std::int64_t> columns = {};
    std::vector<float> thresholds = {};
    std::vector<std::int64_t> gaps_pass = {};
    std::vector<std::int64_t> if_true = {};
    std::vector<std::int64_t> if_false = {};
    std::vector<std::int64_t> leaf_trees = {};
    std::vector<std::int64_t> leaf_nodes = {};
    std::vector<std::int64_t> leaf_outputs = {};
    std::vector<float> leaf_values = {};
  };

  /// `type` is that of the constants and ports that are given no other.
  explicit Graph(OnnxType type);

  /// A matrix of any number of rows.
  std::string input(const std::string& name, std::size_t columns,
                    std::optional<OnnxType> type = {});
  std::string constant(const std::string& name, const std::vector<double>& values,
                       const Shape& shape, std::optional<OnnxType> type = {});
  std::string floats(const std::string& name, const std::vector<double>& values,
                     std::optional<OnnxType> type = {}) {
    return constant(name, values, {values.size()}, type);
  }
  std::string scalar(double value, std::optional<OnnxType> type = {}) {
    return constant(numbered("constant"), {value}, {}, type);
  }
  std::string integers(const std::vector<double>& values) {
    return floats(numbered("integers"), values, OnnxType::int64);
  }

  /// Its output gets the `name`, or else a numbered one.
  std::string node(const std::string& type, const std::vector<std::string>& inputs,
                   const std::vector<Attribute>& attributes = {}, const std::string& name = {});
  std::string cast(const std::string& x, OnnxType type);
  /// Side by side.
  std::string join(const std::vector<std::string>& matrices);
  std::string columns_of(const std::string& matrix, const std::vector<double>& positions);
  /// For each element of `x`, the value of its key, or `otherwise`.
  std::string look_up(const std::string& x, const Keys& keys,
                      const std::vector<std::int64_t>& values, std::int64_t otherwise);
  /// The sums of the trees, for a matrix of floats.
  std::string trees(const std::string& x, const Forest& forest);
  /// Rows x 1 strings with their ASCII letters in lower case.
  std::string lower_case(const std::string& x);
  /// `sums` names its values before the activation.
  std::string layer(const std::string& name, const Layer& weights, const std::string& x,
                    const std::string& sums = {});
  std::string activate(Activation activation, const std::string& x);

  /// The model's bytes. Each output has a column for each of the names.
  [[nodiscard]] std::string seal(const std::vector<std::string>& outputs,
                                 const std::vector<std::string>& input_names,
                                 const std::vector<std::string>& output_names,
                                 const std::string& statement);

 private:
  std::string claim(std::string name);
  std::string numbered(const std::string& stem);
  void add_port(int role, const std::string& name, std::size_t columns, OnnxType type);

  OnnxType type_;
  std::string bytes_;
  std::set<std::string> names_;
  int count_ = 0;
  bool uses_ml_ = false;
};

}  // namespace rankstream::exporting
