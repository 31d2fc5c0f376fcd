#include "connection.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <cstddef>
#include <stdexcept>
#include <string_view>

#include <weft/io.hpp>

#include "cancel_request.hpp"

namespace postgres {
namespace {

constexpr const char* cannot_connect = "08001";
constexpr const char* connection_failure = "08006";
constexpr const char* not_supported = "0A000";
constexpr const char* query_canceled = "57014";

/// libpq would cut the text at a NUL, and counts its bytes in an int.
const char* checked_text(const std::string& text, std::string_view name) {
  if (text.size() >= std::size_t{1} << 30U) {
    throw std::invalid_argument(fmt::format("{} is too long: the limit is 1 GiB", name));
  }
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument(fmt::format("{} holds a NUL byte, which text cannot", name));
  }
  return text.c_str();
}

std::string last_message(const PGconn* handle) {
  const std::string text = PQerrorMessage(handle);
  return text.substr(0, text.find_last_not_of('\n') + 1);
}

error error_from(const PGresult* failed) {
  const char* sqlstate = PQresultErrorField(failed, PG_DIAG_SQLSTATE);
  if (sqlstate == nullptr) {  // It is libpq's own.
    const std::string text = PQresultErrorMessage(failed);
    return {text.substr(0, text.find('\n')), connection_failure};
  }
  std::string text = PQresultErrorField(failed, PG_DIAG_MESSAGE_PRIMARY);
  for (const char field : {PG_DIAG_MESSAGE_DETAIL, PG_DIAG_MESSAGE_HINT}) {
    if (const char* more = PQresultErrorField(failed, field)) text += fmt::format("\n{}", more);
  }
  return {text, sqlstate};
}

error connection_lost(const error& cause) {
  return {fmt::format("the connection was lost, and the statement may have taken effect: {}",
                      cause.what()),
          cause.sqlstate()};
}

}  // namespace

/// What has come so far. It is kept outside `receive`, which goes on after a cancellation.
struct connection::reply {
  std::optional<result> success;
  std::optional<error> failure;  // Outranks `success`: the commit can fail after the rows came.
  weft::event is_complete;
};

weft::task<connection> connection::open(connection_options options) {
  // The target comes last, so that it can name another encoding.
  const std::array<const char*, 3> keys{"client_encoding", "dbname", nullptr};
  const std::array<const char*, 3> values{"UTF8", checked_text(options.target, "the target")};
  // Any step may look up a host name or read a file, and block.
  PGconn* handle = co_await weft::run_blocking(PQconnectStartParams, keys.data(), values.data(), 1);
  connection opened(handle, options.grace_period);
  // By default libpq prints notices, which may block too.
  PQsetNoticeProcessor(handle, [](void*, const char*) {}, nullptr);

  PostgresPollingStatusType step = PGRES_POLLING_WRITING;
  while (step != PGRES_POLLING_OK && PQstatus(handle) != CONNECTION_BAD) {
    const int socket = PQsocket(handle);  // Each address that is tried has a new one.
    if (step == PGRES_POLLING_READING) {
      co_await weft::io::wait_readable(socket);
    } else {
      co_await weft::io::wait_writable(socket);
    }
    step = co_await weft::run_blocking(PQconnectPoll, handle);
  }
  if (!opened.is_open() || PQsetnonblocking(handle, 1) != 0) {
    throw error(last_message(handle), cannot_connect);
  }
  co_return opened;
}

weft::task<result> connection::query(std::string sql, std::vector<parameter> values) {
  if (weft::current_stop_token().stop_requested()) throw weft::cancelled_error();
  send(sql, values);
  reply answer;
  bool is_cancelled = false;
  try {
    co_await receive(answer);
  } catch (const weft::cancelled_error&) {
    is_cancelled = true;
  }
  if (is_cancelled) {
    co_await weft::shield(cancel(answer));
    const bool was_ended = answer.failure && answer.failure->sqlstate() == query_canceled;
    if (was_ended || !answer.is_complete.is_set()) throw weft::cancelled_error();
  }
  if (answer.failure) throw error(*answer.failure);
  co_return std::move(answer.success).value();
}

bool connection::is_reusable() const noexcept {
  // A server has little to say to an idle client, other than that it is closing the connection.
  pollfd socket{.fd = PQsocket(handle_.get()), .events = POLLIN, .revents = 0};
  return PQtransactionStatus(handle_.get()) == PQTRANS_IDLE && ::poll(&socket, 1, 0) == 0;
}

void connection::send(const std::string& sql, const std::vector<parameter>& values) {
  if (!is_open()) throw error("the connection is closed", connection_failure);
  if (values.size() > PQ_QUERY_PARAM_MAX_LIMIT) {
    throw std::invalid_argument("a statement takes at most 65,535 parameters");
  }
  std::vector<const char*> texts;
  texts.reserve(values.size());
  for (const parameter& value : values) {
    texts.push_back(value ? checked_text(*value, fmt::format("${}", texts.size() + 1)) : nullptr);
  }
  if (PQsendQueryParams(handle_.get(), checked_text(sql, "the statement"),
                        static_cast<int>(texts.size()), nullptr, texts.data(), nullptr, nullptr,
                        0) == 0) {
    close_and_throw(error(last_message(handle_.get()), connection_failure));
  }
}

/// Takes those that libpq can give without blocking. True after the last.
bool connection::take_results(reply& answer) {
  while (PQisBusy(handle_.get()) == 0) {
    result next(PQgetResult(handle_.get()));
    if (next.native_handle() == nullptr) return true;
    switch (PQresultStatus(next.native_handle())) {
      case PGRES_COPY_IN:
      case PGRES_COPY_OUT:
      case PGRES_COPY_BOTH:
        close_and_throw(error("COPY from or to the client is not supported", not_supported));
      case PGRES_BAD_RESPONSE:
      case PGRES_FATAL_ERROR:
        if (!answer.failure) answer.failure = error_from(next.native_handle());
        break;
      default:
        answer.success = std::move(next);
    }
  }
  return false;
}

weft::task<> connection::receive(reply& answer) {
  PGconn* handle = handle_.get();
  for (;;) {
    const int unsent = PQflush(handle);  // It may read too, so look for results before waiting.
    if (take_results(answer)) break;
    if (unsent < 0) close_and_throw(connection_lost({last_message(handle), connection_failure}));
    // Read while writing: a server that cannot send stops receiving.
    co_await weft::select(weft::io::wait_readable(PQsocket(handle)),
                          weft::only_if(unsent > 0, weft::io::wait_writable(PQsocket(handle))));
    // A connection that has closed gives its error as a result, after what the server last said.
    if (PQconsumeInput(handle) == 0 && is_open()) {
      close_and_throw(connection_lost({last_message(handle), connection_failure}));
    }
  }
  if (answer.failure && !is_open()) answer.failure = connection_lost(*answer.failure);
  answer.is_complete.set();
}

weft::task<> connection::cancel(reply& answer) {
  const std::shared_ptr<PGcancel> target(PQgetCancel(handle_.get()), &PQfreeCancel);
  try {
    co_await weft::with_timeout(
        weft::when_all(receive(answer), cancel_until(answer.is_complete, target)), grace_period_);
  } catch (const weft::timeout_error&) {
    handle_.reset();  // The statement or a request to cancel it is still under way.
  } catch (...) {
    handle_.reset();
    throw;
  }
}

void connection::close_and_throw(const error& failure) {
  handle_.reset();
  throw error(failure);
}

}  // namespace postgres
