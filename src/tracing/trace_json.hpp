#pragma once

#include "tracing/trace_event.hpp"
#include "tracing/trace_file.hpp"

namespace weft::detail {

/// Writes `trace` in the JSON object form of the Trace Event Format, an event to a line.
void write_trace_json(trace_snapshot trace, trace_file& file);

}  // namespace weft::detail
