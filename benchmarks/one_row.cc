// Calls one compiled model on each row in turn. A macro says which kind, and MODEL names its
// source.
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#ifdef CATBOOST
#include MODEL
#endif

namespace {

using Columns = void (*)(const double*, const char* const*, double*);
using Treelite = void (*)(const double*, int, double*);  // Its entries are unions of a double.
using Lleaves = void (*)(const double*, double*, std::int32_t, std::int32_t);

// The least time that a pass over the rows takes, for each of them.
template <class Answer>
double seconds_each(std::size_t rows, const Answer& answer) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (const auto end = Clock::now() + std::chrono::milliseconds(400); Clock::now() < end;) {
    const auto began = Clock::now();
    for (std::size_t i = 0; i < rows; ++i) answer(i);
    least = std::min<std::chrono::duration<double>>(least, Clock::now() - began);
  }
  return least.count() / static_cast<double>(rows);
}

}  // namespace

struct Rows {
  std::size_t count;
  std::size_t numbers_each;
  std::size_t texts_each;
  const double* numbers;
  const char* const* texts;
  double* answers;  ///< One for each row, and one to spare.
};

extern "C" double time_rankstream(Columns predict, const Rows* rows) {
  return seconds_each(rows->count, [&](std::size_t i) {
    predict(rows->numbers + i * rows->numbers_each, rows->texts + i * rows->texts_each,
            rows->answers + i);
  });
}

extern "C" double time_tl2cgen(Treelite predict, const Rows* rows) {
  return seconds_each(rows->count, [&](std::size_t i) {
    rows->answers[i] = 0;
    predict(rows->numbers + i * rows->numbers_each, 0, rows->answers + i);
  });
}

extern "C" double time_lleaves(Lleaves predict, const Rows* rows) {
  return seconds_each(rows->count, [&](std::size_t i) {
    rows->answers[i] = 0;
    predict(rows->numbers + i * rows->numbers_each, rows->answers + i, 0, 1);
  });
}

#ifdef CATBOOST
// Its vectors are made before the clock starts.
extern "C" double time_catboost(const Rows* rows) {
  std::vector<std::vector<float>> numbers;
  std::vector<std::vector<std::string>> texts;
  for (std::size_t i = 0; i < rows->count; ++i) {
    numbers.emplace_back(rows->numbers + i * rows->numbers_each,
                         rows->numbers + (i + 1) * rows->numbers_each);
    texts.emplace_back(rows->texts + i * rows->texts_each,
                       rows->texts + (i + 1) * rows->texts_each);
  }
  return seconds_each(rows->count, [&](std::size_t i) {
    rows->answers[i] = ApplyCatboostModel(numbers[i], texts[i]);
  });
}
#endif
