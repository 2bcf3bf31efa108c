#include "numerics/operators/problem_reader.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/shape.h"
#include "infer/types.h"
#include "io/decompress.h"
#include "io/npy.h"
#include "io/read_tensor.h"
#include "io/safetensors.h"
#include "table/numeric_table.h"
#include "table/read_table.h"

namespace rankstream::operators {
namespace {

using io::Json;

bool flatten(const Json& json, std::span<const std::size_t> shape, std::vector<double>& values) {
  if (!shape.empty()) {
    return json.is_array() && json.size() == shape[0] &&
           std::ranges::all_of(
               json, [&](const Json& item) { return flatten(item, shape.subspan(1), values); });
  }
  values.push_back(json.is_number() ? json.get<double>()
                                    : std::numeric_limits<double>::quiet_NaN());
  return json.is_number() || json.is_null();
}

}  // namespace

void Entry::fail(std::string_view cause, const ErrorDetails& details) const {
  throw InputError(fmt::format("{}{}: {}", file_.source, key_.empty() ? "" : ", " + key_, cause),
                   details.option(), details.kind());
}

void Entry::allow(std::initializer_list<std::string_view> keys) const {
  if (!json_.is_object())
    fail(fmt::format("must be an object, with keys among {}.",
                     fmt::join(keys.begin(), keys.end(), ", ")));
  for (const auto& item : json_.items()) {
    if (std::ranges::count(keys, item.key()) == 0) {
      fail(fmt::format("has the unknown key {}. The keys here are {}.", in_quotes(item.key()),
                       fmt::join(keys.begin(), keys.end(), ", ")));
    }
  }
}

Entry Entry::operator[](const char* key) const {
  if (!has(key)) fail(fmt::format("lacks the key \"{}\". Add it.", key));
  return {file_, json_[key], key_.empty() ? key : key_ + "." + key};
}

std::vector<Entry> Entry::items() const {
  if (!json_.is_array() || json_.empty()) fail("must be a list with something in it.");
  std::vector<Entry> all;
  for (const Json& item : json_)
    all.emplace_back(file_, item, fmt::format("{}[{}]", key_, all.size()));
  return all;
}

double Entry::real() const {
  if (!json_.is_number()) fail("must be a number, without quotes.");
  return json_.get<double>();
}

std::optional<double> Entry::real(const char* key) const {
  return has(key) ? std::optional((*this)[key].real()) : std::nullopt;
}

std::size_t Entry::count() const {
  if (!json_.is_number_unsigned()) fail("must be a whole number, without a sign or a point.");
  return io::count_from(json_);
}

std::string Entry::word(std::initializer_list<std::string_view> words) const {
  if (!json_.is_string() || std::ranges::count(words, json_.get<std::string>()) == 0) {
    fail(fmt::format("is {}, but must be one of {}.", printable(json_.dump()),
                     fmt::join(words.begin(), words.end(), ", ")));
  }
  return json_.get<std::string>();
}

Tensor Entry::read_array(const std::filesystem::path& path) const {
  file_.problem.files.push_back(path);
  io::Bytes bytes = io::read_file(path);
  io::unwrap(bytes, path.string());
  if (io::is_npy(bytes.view()) || io::is_safetensors(bytes.view()) || path.extension() == ".tns" ||
      path.stem().extension() == ".tns") {
    return io::parse_tensor(std::move(bytes), {}, path.string());
  }
  const table::Table table =
      table::parse_table(std::move(bytes), infer::open_request(), path.string());
  Matrix matrix = table::numbers_of(table, true).numbers;
  Tensor numbers{{matrix.rows, matrix.columns}, std::move(matrix.values)};
  std::vector<std::string>& notes = file_.problem.notes;
  notes.push_back(
      fmt::format("{}: {}; {}", table.source, table.description, shape_text(numbers.shape)));
  notes.insert(notes.end(), table.warnings.begin(), table.warnings.end());
  return numbers;
}

Tensor Entry::array() const {
  if (json_.is_string()) {
    return building(
        [&] { return read_array((file_.folder / json_.get<std::string>()).lexically_normal()); });
  }
  Tensor tensor;
  for (const Json* item = &json_; item->is_array() && !item->empty(); item = &item->front())
    tensor.shape.push_back(item->size());
  if (tensor.shape.empty() || !flatten(json_, tensor.shape, tensor.values)) {
    fail("must be a file's path, or lists of numbers that are equally long.");
  }
  return tensor;
}

Matrix Entry::matrix() const {
  Tensor tensor = array();
  if (tensor.shape.size() == 1) tensor.shape.push_back(1);
  if (tensor.shape.size() != 2)
    fail(fmt::format("has the shape [{}], but must be a matrix or a vector.",
                     shape_text(tensor.shape)));
  return {tensor.shape[0], tensor.shape[1], std::move(tensor.values)};
}

std::vector<Matrix> Entry::matrices() const {
  Tensor tensor = array();
  if (tensor.shape.size() == 2) tensor.shape.push_back(1);
  if (tensor.shape.size() != 3 || tensor.values.empty()) {
    fail(fmt::format("has the shape [{}], but must be count x rows x columns.",
                     shape_text(tensor.shape)));
  }
  std::vector<Matrix> all(tensor.shape[0], Matrix{tensor.shape[1], tensor.shape[2]});
  const double* next = tensor.values.data();
  for (Matrix& matrix : all) {
    std::copy_n(next, matrix.values.size(), matrix.values.begin());
    next += matrix.values.size();
  }
  return all;
}

}  // namespace rankstream::operators
