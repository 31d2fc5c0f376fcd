#pragma once

// All of weft: tasks, executors, and sockets, files, signals and child processes.

#include <weft/io/any_stream.hpp>
#include <weft/io/backend.hpp>
#include <weft/io/buffer.hpp>
#include <weft/io/buffered_reader.hpp>
#include <weft/io/buffered_writer.hpp>
#include <weft/io/byte_stream.hpp>
#include <weft/io/command.hpp>
#include <weft/io/copy.hpp>
#include <weft/io/descriptor.hpp>
#include <weft/io/endpoint.hpp>
#include <weft/io/errors.hpp>
#include <weft/io/file.hpp>
#include <weft/io/handle.hpp>
#include <weft/io/memory_stream.hpp>
#include <weft/io/process.hpp>
#include <weft/io/readiness.hpp>
#include <weft/io/serve.hpp>
#include <weft/io/signal_set.hpp>
#include <weft/io/stream.hpp>
#include <weft/io/tcp.hpp>
#include <weft/io/udp.hpp>
#include <weft/io/unix.hpp>
#include <weft/weft.hpp>
