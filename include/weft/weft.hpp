#pragma once

// Tasks, executors and timers. <weft/io.hpp> adds sockets, files and signals.

#include <weft/as_completed.hpp>
#include <weft/coro.hpp>
#include <weft/cpus.hpp>
#include <weft/dump.hpp>
#include <weft/executor.hpp>
#include <weft/executors.hpp>
#include <weft/from_callback.hpp>
#include <weft/future.hpp>
#include <weft/job.hpp>
#include <weft/job_options.hpp>
#include <weft/logging.hpp>
#include <weft/promise.hpp>
#include <weft/queue.hpp>
#include <weft/rejection.hpp>
#include <weft/run_blocking.hpp>
#include <weft/run_loop.hpp>
#include <weft/shared_future.hpp>
#include <weft/stats.hpp>
#include <weft/strand.hpp>
#include <weft/sync_wait.hpp>
#include <weft/test_executor.hpp>
#include <weft/thread_factory.hpp>
#include <weft/thread_pool.hpp>
#include <weft/trace.hpp>
#include <weft/work_stealing_pool.hpp>
