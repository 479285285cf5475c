#include "batch/resources.h"

#include <doctest/doctest.h>

#include <cstdlib>

#include "support/program.h"

namespace moblur {
namespace {

using test::write_file;

struct ResourceFixture {
  ResourceFixture() {
    for (const char* name : {"CUE_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE",
                             "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_NODE", "CUE_MEMORY"}) {
      ::unsetenv(name);
    }
  }

  int get_thread_count() const { return get_thread_limit(root.path()); }
  std::int64_t get_memory_megabytes() const { return get_memory_limit_bytes(root.path()) >> 20; }

  test::TemporaryDirectory root;
};

TEST_CASE_FIXTURE(ResourceFixture, "the lowest limit among a cgroup v2 and its ancestors applies") {
  const int unlimited = get_thread_count();
  write_file(root / "proc/self/cgroup", "0::/job/step\n");
  write_file(root / "sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  write_file(root / "sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK(get_thread_count() == unlimited);
  write_file(root / "sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  write_file(root / "sys/fs/cgroup/job/memory.max", "104857600\n");
  CHECK(get_thread_count() == 1);
  CHECK(get_memory_megabytes() == 100);
  write_file(root / "sys/fs/cgroup/job/step/memory.high", "62914560\n");
  CHECK(get_memory_megabytes() == 60);
}

TEST_CASE_FIXTURE(ResourceFixture,
                  "cgroup v1 limits apply, even if a container hides its own path") {
  const int unlimited = get_thread_count();
  write_file(root / "proc/self/cgroup",
             "5:cpuset:/\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n");
  write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(get_thread_count() == unlimited);
  write_file(root / "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "100000\n");
  write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "52428800\n");
  CHECK(get_thread_count() == 1);
  CHECK(get_memory_megabytes() == 50);
}

TEST_CASE_FIXTURE(ResourceFixture, "a scheduler's variables can only lower the limits") {
  const int unlimited = get_thread_count();
  for (const char* name : {"CUE_THREADS", "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"}) {
    for (const char* ineffective : {"100000", "0", "-3", "many", "", "nan"}) {
      ::setenv(name, ineffective, 1);
      CHECK(get_thread_count() == unlimited);
    }
    ::setenv(name, "1", 1);
    CHECK(get_thread_count() == 1);
    ::unsetenv(name);
  }
  ::setenv("SLURM_MEM_PER_CPU", "100", 1);
  ::setenv("SLURM_CPUS_ON_NODE", "8", 1);
  CHECK(get_memory_megabytes() == 800);
  ::setenv("SLURM_CPUS_PER_TASK", "4", 1);
  CHECK(get_memory_megabytes() == 400);
  ::setenv("SLURM_MEM_PER_NODE", "300", 1);
  CHECK(get_memory_megabytes() == 300);
  ::setenv("CUE_MEMORY", "204800", 1);
  CHECK(get_memory_megabytes() == 200);
}

}  // namespace
}  // namespace moblur
