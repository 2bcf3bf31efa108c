#include "core/message.h"

#include "support/support.h"

namespace rankstream {
namespace {

TEST(Message, SpellsOptionsInItsOwnTextAlone) {
  const Message said =
      message("{}: see `ulimit -v`, or give `scale=none` or `rank`.", "`epochs`.csv");
  EXPECT_EQ(said.text, "`epochs`.csv: see `ulimit -v`, or give `scale = none` or `rank`.");
  EXPECT_EQ(said.option, "scale");
  EXPECT_EQ(message("Not so. {}", said).option, "scale");
}

TEST(Error, CarriesItsKindAndItsOption) {
  using testing::Property;
  const test::Sample sample = test::smooth_targets(20, 3, 1, 27);
  EXPECT_THAT(
      [&] { return train(sample.view(), {.learning_rate = -1}); },
      testing::Throws<InputError>(testing::AllOf(Property(&InputError::option, "learning_rate"),
                                                 Property(&InputError::kind, ErrorKind::input))));
  EXPECT_THAT([] { return read_dataset("/no/such/file.csv"); },
              testing::Throws<InputError>(Property(&InputError::kind, ErrorKind::missing_file)));
}

}  // namespace
}  // namespace rankstream
