#pragma once

// The task type and all that composes tasks. It needs an executor from <weft/weft.hpp> to run.

#include <weft/coro/broadcast.hpp>
#include <weft/coro/cancellation.hpp>
#include <weft/coro/channel.hpp>
#include <weft/coro/duration.hpp>
#include <weft/coro/errors.hpp>
#include <weft/coro/event.hpp>
#include <weft/coro/for_each.hpp>
#include <weft/coro/generator.hpp>
#include <weft/coro/interval.hpp>
#include <weft/coro/latch.hpp>
#include <weft/coro/map_concurrent.hpp>
#include <weft/coro/mutex.hpp>
#include <weft/coro/parallel.hpp>
#include <weft/coro/parallel_scan.hpp>
#include <weft/coro/parallel_sort.hpp>
#include <weft/coro/result.hpp>
#include <weft/coro/scope.hpp>
#include <weft/coro/select.hpp>
#include <weft/coro/semaphore.hpp>
#include <weft/coro/shared_mutex.hpp>
#include <weft/coro/sleep.hpp>
#include <weft/coro/task.hpp>
#include <weft/coro/task_local.hpp>
#include <weft/coro/watch.hpp>
#include <weft/coro/when_all.hpp>
#include <weft/coro/when_any.hpp>
#include <weft/coro/yield.hpp>
