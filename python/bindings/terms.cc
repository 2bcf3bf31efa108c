// Terms, the operators that are made of them, and domains.
#include "areas.h"
#include "call.h"
#include "linalg/parallel.h"
#include "rankstream/solve.h"

namespace rankstream::python {
namespace {

MatrixMap matrix_map(nb::object function) {
  if (function.is_none()) return {};
  return [kept = share_object(std::move(function))](const Matrix& point) {
    const Locked locked;
    return matrix_of(nb::cast<Grid>(call_back(*kept, to_array(point))));
  };
}

std::function<double(const Matrix&)> scalar_map(nb::object function) {
  if (function.is_none()) return {};
  return [kept = share_object(std::move(function))](const Matrix& point) {
    const Locked locked;
    return nb::cast<double>(call_back(*kept, to_array(point)));
  };
}

Term custom_term(const nb::dict& keywords) {
  const Options given(keywords);
  Term term{.value = scalar_map(given["value"]), .gradient = matrix_map(given["gradient"])};
  RANKSTREAM_READ(given, term.name, term.convex, term.smoothness, term.convexity);
  if (given["proximal"].is_none()) return term;
  term.proximal = [kept = share_object(given["proximal"])](double step) {
    const Locked locked;
    return matrix_map(call_back(*kept, step));
  };
  return term;
}

Operator custom_operator(const nb::dict& keywords) {
  const Options given(keywords);
  Operator op{.step = matrix_map(given["step"]), .objective = scalar_map(given["objective"])};
  RANKSTREAM_READ(given, op.alpha, op.contraction, op.decay);
  return op;
}

// Making a term or a splitting may take a factorisation.
template <class Make>
auto made(const Make& make) {
  return Call().run([&] {
    const linalg::Threads threads(0);
    return make();
  });
}

// `make` for Python: it takes arrays for its matrices, and runs as `made` does.
template <class Result, class... Arguments>
auto maker(Result (*make)(Arguments...)) {
  return [make](const std::conditional_t<std::is_same_v<std::decay_t<Arguments>, Matrix>, Grid,
                                         std::decay_t<Arguments>>&... arguments) {
    const auto convert = []<class T>(const T& given) {
      if constexpr (std::is_same_v<T, Grid>)
        return matrix_of(given);
      else
        return given;
    };
    return made([&] { return make(convert(arguments)...); });
  };
}

std::vector<Matrix> matrices_of(const Input<double, nb::ndim<3>>& stack) {
  std::vector<Matrix> matrices;
  const std::size_t size = stack.shape(1) * stack.shape(2);
  for (std::size_t i = 0; i < stack.shape(0); ++i) {
    const double* first = stack.data() + i * size;
    matrices.push_back({stack.shape(1), stack.shape(2), {first, first + size}});
  }
  return matrices;
}

void bind_term(nb::module_& module) {
  nb::class_<Term>(module, "Term")
      .def_static("custom", custom_term)
      .def_ro("name", &Term::name)
      .def_ro("smoothness", &Term::smoothness)
      .def("value", [](const Term& term, const Grid& point) {
        if (!term.value) refuse("The {} has no value. Give it one.", term.name);
        // An operator checks the shape of what it is given.
        const Operator check{[](const Matrix& x) { return x; }, term.rows, term.columns};
        return made([&] { return term.value(check(matrix_of(point))); });
      });
  module.def("least_squares", maker(least_squares));
  module.def("logistic", maker(logistic));
  module.def("masked_entries", maker(masked_entries));
  module.def("bilinear", maker(bilinear));
  module.def("relu_network", maker(relu_network));
  module.def("relu_network_start",
             [](std::size_t inputs, std::size_t hidden, std::size_t outputs, std::uint64_t seed) {
               return to_array(relu_network_start(inputs, hidden, outputs, seed));
             });
  module.def("l1_norm", l1_norm);
  module.def("nuclear_norm", nuclear_norm);
  module.def("box_constraint", box_constraint);
  module.def("ball_constraint", ball_constraint);
}

void bind_operator(nb::module_& module) {
  using nb::arg;
  nb::class_<Operator>(module, "Operator")
      .def_static("custom", custom_operator)
      .def_ro("alpha", &Operator::alpha)
      .def_ro("contraction", &Operator::contraction)
      .def_prop_ro("shape", [](const Operator& op) { return std::pair(op.rows, op.columns); })
      .def("apply", [](const Operator& op, const Grid& point) {
        return to_array(Call().run([&] { return op(matrix_of(point)); }));
      });
  module.def("gradient_step", gradient_step, arg(), arg().none());
  module.def("proximal_step", maker(proximal_step));
  module.def("forward_backward", maker(forward_backward), arg(), arg(), arg().none());
  module.def("douglas_rachford", maker(douglas_rachford), arg(), arg(), arg().none());
  module.def("compose", compose);
}

void bind_domain(nb::module_& module) {
  using Stack = Input<double, nb::ndim<3>>;
  nb::class_<AnyDomain>(module, "Domain")
      .def_static("box",
                  [](const Grid& center, const Stack& directions, double radius) {
                    return AnyDomain{Box{matrix_of(center), matrices_of(directions), radius}};
                  })
      .def_static("samples",
                  [](const Stack& points) { return AnyDomain{Samples{matrices_of(points)}}; })
      .def_static("trajectory", [](const Grid& start, const nb::dict& keywords) {
        const Options given(keywords);
        Trajectory path{matrix_of(start)};
        RANKSTREAM_READ(given, path.steps, path.every, path.starts, path.spread);
        return AnyDomain{path};
      });
}

}  // namespace

void bind_terms(nb::module_& module) {
  bind_term(module);
  bind_operator(module);
  bind_domain(module);
}

}  // namespace rankstream::python
