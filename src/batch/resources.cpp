#include "batch/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <tbb/task_arena.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

namespace moblur {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

// Returns kUnlimited unless `text` is a positive number, as for "max" and -1.
double parse_limit(const char* text) {
  const double value = text == nullptr ? 0 : std::strtod(text, nullptr);
  return value > 0 ? value : kUnlimited;
}

double read_limit(const fs::path& path, int word_index = 0) {
  std::ifstream file(path);
  std::string word;
  for (int index = 0; index <= word_index; ++index) file >> word;
  return parse_limit(file ? word.c_str() : nullptr);
}

// Lists the process's v1 and v2 cgroups and their ancestors, whose limits all apply.
std::vector<fs::path> list_cgroup_directories(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream list(root / "proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(list, id, ':') &&
                                           std::getline(list, controllers, ':') &&
                                           std::getline(list, group);) {
    const bool unified = controllers.empty();
    if (!unified && !("," + controllers + ",").contains("," + controller + ",")) {
      continue;
    }
    directories.push_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& name : fs::path(group).relative_path()) {
      directories.push_back(directories.back() / name);
    }
  }
  return directories;
}

double quota_to_cpu_count(double quota, double period) {
  return quota == kUnlimited || period == kUnlimited ? kUnlimited : quota / period;
}

// SLURM_CPUS_PER_TASK is set only for a job with --cpus-per-task.
double get_slurm_cpu_count() {
  return std::min(parse_limit(std::getenv("SLURM_CPUS_PER_TASK")),
                  parse_limit(std::getenv("SLURM_CPUS_ON_NODE")));
}

}  // namespace

int get_thread_limit(const fs::path& root) {
  cpu_set_t affinity;
  double cpus =
      ::sched_getaffinity(0, sizeof affinity, &affinity) == 0 ? CPU_COUNT(&affinity) : CPU_SETSIZE;
  for (const fs::path& directory : list_cgroup_directories(root, "cpu")) {
    cpus = std::min({cpus,
                     quota_to_cpu_count(read_limit(directory / "cpu.max"),
                                        read_limit(directory / "cpu.max", 1)),
                     quota_to_cpu_count(read_limit(directory / "cpu.cfs_quota_us"),
                                        read_limit(directory / "cpu.cfs_period_us"))});
  }
  return static_cast<int>(
      std::ceil(std::min({cpus, parse_limit(std::getenv("CUE_THREADS")), get_slurm_cpu_count()})));
}

std::int64_t get_memory_limit_bytes(const fs::path& root) {
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_AS, &address_space);
  double bytes =
      std::min({static_cast<double>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE)),
                static_cast<double>(address_space.rlim_cur),
                parse_limit(std::getenv("SLURM_MEM_PER_NODE")) * (1 << 20),
                parse_limit(std::getenv("SLURM_MEM_PER_CPU")) * get_slurm_cpu_count() * (1 << 20),
                parse_limit(std::getenv("CUE_MEMORY")) * (1 << 10)});
  for (const fs::path& directory : list_cgroup_directories(root, "memory")) {
    bytes = std::min({bytes, read_limit(directory / "memory.max"),
                      read_limit(directory / "memory.high"),
                      read_limit(directory / "memory.limit_in_bytes")});
  }
  return static_cast<std::int64_t>(bytes);
}

std::int64_t get_default_memory_budget() {
  // A frame that exceeds this budget is large enough to occupy all threads alone.
  constexpr std::int64_t kBytesPerThread = std::int64_t{2} << 30;
  return std::min(get_memory_limit_bytes() / 2,
                  tbb::this_task_arena::max_concurrency() * kBytesPerThread);
}

void raise_open_file_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

MemoryUsage get_memory_usage() {
  // getrusage's peak would include the parent process's memory use before exec.
  MemoryUsage use;
  std::ifstream status("/proc/self/status");
  for (std::string key; status >> key && use.resident_bytes == 0;) {
    if (key == "VmHWM:") status >> use.peak_bytes;
    if (key == "VmRSS:") status >> use.resident_bytes;
  }
  return {use.resident_bytes * 1024, use.peak_bytes * 1024};
}

}  // namespace moblur
