#include <sys/resource.h>

#include <csignal>

#include "io/atomic_file.h"
#include "io/safetensors.h"
#include "support/support.h"

namespace rankstream::io {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

TEST(AtomicFile, LeavesTheOldFileWholeWhenSpaceRunsOut) {
  const test::Folder folder;
  const fs::path path = folder.write("model", "old");
  rlimit saved{};
  getrlimit(RLIMIT_FSIZE, &saved);
  const rlimit small{100, saved.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_THROW(write_file(path, std::string(1000, 'x')), RunError);
  setrlimit(RLIMIT_FSIZE, &saved);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  EXPECT_EQ(folder.read("model"), "old");
  EXPECT_EQ(folder.size(), 1);
}

TEST(AtomicFile, ReplacesOnlyItsOwnKind) {
  const test::Folder folder;
  const std::string model = format_safetensors({.metadata = "{}"});
  fs::path path = folder.write("table", "a\tb\n1\t2\n");
  EXPECT_THAT(test::refusal([&] { write_file(path, model); }), HasSubstr("would be lost"));
  EXPECT_EQ(folder.read("table"), "a\tb\n1\t2\n");
  path = folder.write("model", "");
  write_file(path, model);
  write_file(path, model);
  EXPECT_THAT(test::refusal([&] { write_file(path, "y\n1\n"); }), HasSubstr("safetensors"));
  EXPECT_EQ(folder.read("model"), model);
}

TEST(AtomicFile, KeepsALinkAndThePermissions) {
  const test::Folder folder;
  fs::permissions(folder.write("real", "old"), fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", folder / "link");
  write_file(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(folder.read("real"), "new");
  EXPECT_EQ(fs::status(folder / "real").permissions(),
            fs::perms::owner_read | fs::perms::owner_write);
}

TEST(AtomicFile, ChecksAPathWithoutTouchingIt) {
  const test::Folder folder;
  require_writable(folder / "new");
  EXPECT_EQ(folder.size(), 0);
  EXPECT_THAT(test::refusal([&] { require_writable(folder / "absent/new"); }),
              HasSubstr("cannot be written"));
  EXPECT_THAT(test::refusal([&] { require_writable(folder / "."); }), HasSubstr("is a folder"));
}

}  // namespace
}  // namespace rankstream::io
