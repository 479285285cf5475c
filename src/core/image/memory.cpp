#include "core/image/memory.h"

#include <sys/mman.h>
#include <tbb/scalable_allocator.h>

#include <algorithm>
#include <atomic>
#include <new>

#include "moblur/plane.h"

namespace moblur {

namespace {

constexpr std::size_t kHugePageBytes = 2 << 20;

// TBB's allocator reuses one frame's planes for the next, whichever thread freed them. Fresh pages
// would cost 25 ms a 1080p frame.
std::shared_ptr<std::byte> allocate(std::size_t bytes, std::size_t alignment) {
  void* memory = scalable_aligned_malloc(bytes, alignment);
  if (memory == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(memory), scalable_aligned_free};
}

// Huge pages are faster to map, and reduce TLB misses between the rows of a tile. Each plane gets
// another offset, or the same pixel of all planes would map to one cache set.
[[maybe_unused]] std::shared_ptr<std::byte> allocate_on_huge_pages(std::size_t bytes) {
  static std::atomic<std::size_t> count = 0;
  const std::size_t offset = count++ % 32 * 17 * Plane::kAlignmentBytes;
  // A last page that would be mostly empty is left to small ones.
  const std::size_t huge_bytes = round_up(offset + bytes - kHugePageBytes * 3 / 4, kHugePageBytes);
  auto pages = allocate(std::max(huge_bytes, offset + bytes), kHugePageBytes);
  ::madvise(pages.get(), huge_bytes, MADV_HUGEPAGE);
  return {pages, pages.get() + offset};
}

}  // namespace

std::shared_ptr<std::byte> allocate_pixels(std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__  // which sees the bounds of the system allocator's blocks only
  constexpr std::align_val_t kAlignment{Plane::kAlignmentBytes};
  return {static_cast<std::byte*>(::operator new(bytes, kAlignment)),
          [=](std::byte* pixels) { ::operator delete(pixels, kAlignment); }};
#else
  return bytes > kHugePageBytes * 3 / 4 ? allocate_on_huge_pages(bytes)
                                        : allocate(bytes, Plane::kAlignmentBytes);
#endif
}

void limit_pixel_cache(std::size_t bytes) {
  // By default TBB releases large blocks early, and the next frame faults their pages in again.
  scalable_allocation_mode(TBBMALLOC_SET_HUGE_SIZE_THRESHOLD, 0);
  scalable_allocation_mode(TBBMALLOC_SET_SOFT_HEAP_LIMIT, static_cast<std::intptr_t>(bytes));
}

}  // namespace moblur
