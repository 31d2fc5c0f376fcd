#pragma once

#include <string>

namespace weft {

class executor;

/// The started jobs of every executor and their waiting tasks, as an indented tree. Each task comes
/// with its name, what it waits for, its executor, how long it has waited, and the file and line.
/// A wait for a mutex names the holder. The queued, delayed and periodic jobs follow, and last the
/// deadlocks. Identical entries are folded with a count.
///
/// It works in a release build, from any thread, and while workers are stuck, but not in a signal
/// handler. The text is for people, and its form may change.
[[nodiscard]] std::string dump_tasks();

/// The same for one executor, with the deadlocks that its tasks are in or wait behind.
[[nodiscard]] std::string dump_tasks(const executor& only);

}  // namespace weft
