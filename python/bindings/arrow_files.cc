#include <atomic>
#include <future>
#include <new>

#include "areas.h"
#include "call.h"
#include "core/text.h"
#include "io/arrow_file.h"

namespace rankstream::python {
namespace {

template <class Structure>
Structure& inside(nb::handle capsule, const char* name) {
  auto* structure = static_cast<Structure*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (structure == nullptr) throw nb::python_error();
  return *structure;
}

// Runs `work` with the GIL. Whatever pyarrow raises is about the file, unlike Ctrl-C.
template <class Work>
void in_python(const Work& work) {
  const Locked locked;
  try {
    or_park(work);
  } catch (const nb::python_error& raised) {
    if (raised.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (!raised.matches(PyExc_Exception)) throw;
    throw io::ArrowFile::Failure(nb::str(raised.value()).c_str());
  }
}

// pyarrow cannot be stopped halfway. So Python's exit waits for the files that are open, and a
// daemon thread then opens no more.
class Reading : Immovable {
 public:
  Reading() {
    ++files;
    if (exiting && own_files == 0 && gettid() != getpid()) {
      close();
      park();
    }
    ++own_files;
  }
  ~Reading() {
    --own_files;
    close();
  }

  static void wait_for_all() {
    const Unlocked unlocked;
    exiting = true;
    for (int count = files; count > 0; count = files) files.wait(count);
  }

 private:
  static void close() {
    --files;
    files.notify_all();
  }

  static inline std::atomic<int> files = 0;
  static inline std::atomic<bool> exiting = false;
  static inline thread_local int own_files = 0;
};

// A file as rankstream._arrow reads it. Only Arrow's C structures cross, so any pyarrow will do.
class PyarrowFile final : public io::ArrowFile {
 public:
  PyarrowFile(Input input, const std::string& source) : input_(std::move(input)) {
    in_python([&] {
      const nb::object read_at = nb::cpp_function([this](std::size_t first, std::size_t count) {
        std::string bytes(count, '\0');
        input_.read_at(first, bytes);
        return to_bytes(bytes);
      });
      const nb::object whole = nb::steal(PyMemoryView_FromMemory(
          const_cast<char*>(input_.whole.empty() ? "" : input_.whole.data()),  // NOLINT: read only.
          static_cast<Py_ssize_t>(input_.whole.size()), PyBUF_READ));
      file_ = share_object(call_back(module_for(source).attr("open_file"),
                                     static_cast<int>(input_.format), whole, read_at, input_.size,
                                     input_.thrifty));
      rows_ = nb::cast<std::size_t>(file_->attr("rows"));
      values_ = nb::cast<std::size_t>(file_->attr("values"));
      packed_ = nb::cast<std::vector<std::size_t>>(file_->attr("packed"));
    });
  }

  void get_schema(ArrowSchema& out) override {
    in_python([&] {
      const nb::object capsule = file_->attr("schema").attr("__arrow_c_schema__")();
      out = std::exchange(inside<ArrowSchema>(capsule, "arrow_schema"), {});
    });
  }

  [[nodiscard]] std::size_t rows() const override { return rows_; }
  [[nodiscard]] std::size_t values() const override { return values_; }
  [[nodiscard]] bool is_packed_text(std::size_t column) const override {
    return std::ranges::binary_search(packed_, column);
  }

  void scan(const std::vector<int>& columns,
            const std::function<bool(const ArrowArray&)>& take) override {
    io::Released<ArrowArrayStream> stream;
    in_python([&] {
      const nb::object capsule = call_back(file_->attr("stream"), columns);
      static_cast<ArrowArrayStream&>(stream) =
          std::exchange(inside<ArrowArrayStream>(capsule, "arrow_array_stream"), {});
    });
    // The next batch is decoded while `take` has this one.
    const auto start_next = [&] {
      return std::async(input_.thrifty ? std::launch::deferred : std::launch::async, [&] {
        auto batch = std::make_unique<io::Released<ArrowArray>>();
        if (stream.get_next(&stream, batch.get()) != 0) throw Failure("its stream broke off");
        return batch;
      });
    };
    for (auto next = start_next();;) {
      const auto batch = next.get();
      if (batch->release == nullptr) break;
      next = start_next();
      if (!take(*batch)) return;
    }
    in_python([&] { file_->attr("raise_failure")(); });
  }

 private:
  static nb::object module_for(const std::string& source) {
    try {
      return nb::module_::import_("rankstream._arrow");
    } catch (const nb::python_error& raised) {
      if (!raised.matches(PyExc_ImportError)) throw;
      refuse(
          "{}: is Parquet or Arrow, which needs pyarrow ({}). Run: pip install "
          "'rankstream[arrow]'. Or save the table as CSV.",
          source, printable(nb::str(raised.value()).c_str(), 200));
    }
  }

  Reading reading_;
  Input input_;
  Shared file_;
  std::size_t rows_ = 0;
  std::size_t values_ = 0;
  std::vector<std::size_t> packed_;
};

}  // namespace

void read_arrow_with_pyarrow() {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(&Reading::wait_for_all));
  io::arrow_reader().open = [](const io::ArrowFile::Input& input,
                               const std::string& source) -> std::unique_ptr<io::ArrowFile> {
    return std::make_unique<PyarrowFile>(input, source);
  };
}

}  // namespace rankstream::python
