#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/immovable.h"
#include "io/arrow_abi.h"

namespace rankstream::io {

/// A Parquet or Arrow file, as one of Arrow's libraries reads it.
class ArrowFile : Immovable {
 public:
  enum class Format { parquet, file, stream };

  /// Thrown for a file that Arrow cannot read.
  struct __attribute__((visibility("default"))) Failure : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  struct Input {
    Format format;
    std::size_t size;
    std::function<void(std::size_t, std::span<char>)> read_at;  ///< For any number of threads.
    bool thrifty;                 ///< Hold as little as possible: no threads, and no reading ahead.
    std::string_view whole = {};  ///< All the bytes, if there is room to have them at hand.
  };

  virtual ~ArrowFile() = default;

  virtual void get_schema(ArrowSchema& out) = 0;
  /// The rows and the values that the file states; 0 if it does not.
  [[nodiscard]] virtual std::size_t rows() const = 0;
  [[nodiscard]] virtual std::size_t values() const = 0;
  /// Whether a column comes with a dictionary only because the file packed its texts so.
  [[nodiscard]] virtual bool is_packed_text(std::size_t /*column*/) const { return false; }
  /// Gives `take` checked batches of `columns`, which ascend, until it returns false.
  virtual void scan(const std::vector<int>& columns,
                    const std::function<bool(const ArrowArray&)>& take) = 0;
};

struct ArrowReader {
  /// Without its library, it refuses the file with advice on how to get that.
  std::unique_ptr<ArrowFile> (*open)(const ArrowFile::Input& input, const std::string& source);
  std::size_t library_bytes;  ///< What that library keeps in memory.
};

/// At first it is the plug-in in src/arrow. The Python package puts pyarrow here as it loads.
[[nodiscard]] ArrowReader& arrow_reader();

}  // namespace rankstream::io

/// The plug-in's only export. The caller owns the result.
extern "C" __attribute__((visibility("default"))) rankstream::io::ArrowFile* rankstream_open_arrow(
    const rankstream::io::ArrowFile::Input* input);
