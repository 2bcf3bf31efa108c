#include "areas.h"
#include "call.h"
#include "io/atomic_file.h"
#include "io/bytes.h"
#include "io/envelope.h"
#include "io/safetensors.h"
#include "linalg/blas_threads.h"

namespace rankstream::python {
namespace {

std::string spell_as_keyword(std::string_view name, std::string_view value) {
  if (name == "test_labels") return "`test=(X, y)`";
  constexpr std::array of_dialect{"dialect.missing", "separator", "decimal",
                                  "header",          "skip_rows", "encoding",
                                  "date_order",      "sheet",     "index_base"};
  const bool in_dialect = std::ranges::count(of_dialect, name) > 0;
  name = in_dialect ? name.substr(name.find('.') + 1) : keyword_for(name);
  if (value.empty() && !in_dialect) return fmt::format("`{}`", name);
  std::string spelled =
      value.empty() ? "..." : fmt::format("{1}{0}{1}", value, is_digit(value[0]) ? "" : "\"");
  if (value == "true" || value == "false") spelled = value == "true" ? "True" : "False";
  if (name == "separator" && value == "space") spelled = "\" \"";
  return fmt::format("`{}{}={}{}`", in_dialect ? "Dialect(" : "", name, spelled,
                     in_dialect ? ")" : "");
}

template <class Error>
void set_error(const Error& failure) {
  constexpr std::array classes{"InputError", "MissingFileError", "RunError", "DivergedError",
                               "CancelledError"};
  const nb::object error =
      nb::module_::import_("rankstream._errors")
          .attr(classes.at(static_cast<std::size_t>(failure.kind())))(to_text(failure.what()));
  if (!failure.option().empty()) error.attr("option") = keyword_for(failure.option());
  PyErr_SetObject(error.type().ptr(), error.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& failure) {
    set_error(failure);
  } catch (const RunError& failure) {
    set_error(failure);
  }
}

// A saved result, whether from a file or from a pickle.
void bind_files(nb::module_& module) {
  nb::class_<io::TensorFile>(module, "File")
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return Call().run([&] { return io::read_safetensors(path); });
                  })
      .def_static("parse",
                  [](const nb::bytes& bytes) {
                    const io::Bytes aligned({bytes.c_str(), bytes.size()});
                    return io::parse_safetensors(aligned.view(), "The pickle");
                  })
      .def("metadata",
           [](const io::TensorFile& file, const std::string& source) {
             if (file.metadata.empty()) return to_python(io::Json::object());
             return to_python(
                 io::reading_metadata(source, [&] { return io::open_envelope(file, "", source); }));
           })
      .def_rw("altered", &io::TensorFile::altered)
      .def("bytes", [](const io::TensorFile& file) { return to_bytes(format_safetensors(file)); })
      .def("write", [](const io::TensorFile& file, const std::filesystem::path& path) {
        const Unlocked unlocked;
        io::write_file(path, io::format_safetensors(file));
      });
}

void bind(nb::module_& module) {
  // This module has an OpenBLAS of its own, so NumPy's and PyTorch's keep their threads.
  linalg::end_blas_threads();
  nb::set_leak_warnings(false);  // Users' own cycles through callbacks would be blamed on us.
  spell_options_with(spell_as_keyword);
  nb::register_exception_translator(translate);
  module.attr("version") = RANKSTREAM_VERSION;
  bind_files(module);
  bind_data(module);
  bind_network(module);
  bind_training(module);
  bind_compress(module);
  bind_estimator(module);
  bind_policy(module);
  bind_terms(module);
  bind_operators(module);
  bind_tensors(module);
  bind_approximation(module);
  bind_command(module);
  read_arrow_with_pyarrow();
}

}  // namespace
}  // namespace rankstream::python

// NOLINTNEXTLINE: nanobind's macro chooses these names.
NB_MODULE(_core, module) { rankstream::python::bind(module); }
