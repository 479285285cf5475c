#pragma once

#include <cstdint>
#include <filesystem>

namespace moblur {

// The CPU and memory limits of this process. `root` replaces / in tests.

// The minimum of the CPU affinity, the cgroup quotas, CUE_THREADS and Slurm's allocation.
int get_thread_limit(const std::filesystem::path& root = "/");

// The minimum of the physical memory, the cgroup limits, Slurm's allocation, CUE_MEMORY and `ulimit
// -v`.
std::int64_t get_memory_limit_bytes(const std::filesystem::path& root = "/");

// Scales with the thread count of the current TBB arena.
std::int64_t get_default_memory_budget();

// Raises the soft limit on open files to the hard one. Each frame in flight holds all its passes
// open.
void raise_open_file_limit();

struct MemoryUsage {
  std::int64_t resident_bytes = 0;
  std::int64_t peak_bytes = 0;
};

MemoryUsage get_memory_usage();

}  // namespace moblur
