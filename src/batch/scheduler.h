#pragma once

#include <vector>

#include "batch/task_list.h"

namespace moblur {

// Loads, processes and writes the tasks in order, overlapping the stages, and sets their results.
void run_tasks(const Job& job, const TaskList& list, const RunOptions& options, OutputGuard& guard,
               const RunEvents& events);

}  // namespace moblur
