#include "core/cgroup.h"

#include <fstream>
#include <map>

#include "core/memory.h"
#include "support/support.h"

namespace rankstream {
namespace {

class Cgroup : public testing::Test {
 protected:
  std::filesystem::path machine(const std::string& groups,
                                const std::map<std::string, std::string>& files) {
    const std::filesystem::path root = folder_ / std::to_string(++count_);
    const auto put = [&](const std::filesystem::path& path, const std::string& text) {
      std::filesystem::create_directories(path.parent_path());
      std::ofstream(path) << text << '\n';
    };
    put(root / "proc/self/cgroup", groups);
    for (const auto& [name, text] : files) put(root / "sys/fs/cgroup" / name, text);
    return root;
  }

 private:
  test::Folder folder_;
  int count_ = 0;
};

TEST_F(Cgroup, TakesTheLeastQuotaOfNestedGroups) {
  const auto root = machine("0::/jobs/7/step", {{"cpu.max", "800000 100000"},
                                                {"jobs/7/cpu.max", "250000 100000"},
                                                {"jobs/7/step/cpu.max", "max 100000"},
                                                {"jobs/8/cpu.max", "100000 100000"},
                                                {"jobs/memory.max", "4096"},
                                                {"jobs/7/step/memory.max", "max"}});
  EXPECT_EQ(cgroup_cores(root), 3);
  EXPECT_EQ(cgroup_memory(root), 4096);
}

TEST_F(Cgroup, ReadsTheFirstVersionInAndOutsideAContainer) {
  const std::string groups = "5:cpuset:/other\n4:cpu,cpuacct:/box/1\n0::/";
  EXPECT_EQ(cgroup_cores(machine(groups, {{"cpu,cpuacct/box/1/cpu.cfs_quota_us", "100000"},
                                          {"cpu,cpuacct/box/1/cpu.cfs_period_us", "50000"}})),
            2);
  EXPECT_EQ(cgroup_cores(machine(
                groups, {{"cpu/cpu.cfs_quota_us", "50000"}, {"cpu/cpu.cfs_period_us", "100000"}})),
            1);
  EXPECT_EQ(cgroup_cores(machine(
                groups, {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}})),
            unlimited);
}

}  // namespace
}  // namespace rankstream
