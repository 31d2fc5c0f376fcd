#pragma once

// What the arguments of a completion handler mean to a task.

#include <boost/asio/error.hpp>
#include <boost/asio/experimental/channel_error.hpp>
#include <boost/asio/multiple_exceptions.hpp>
#include <boost/system/system_error.hpp>

#include <cstddef>
#include <exception>
#include <system_error>
#include <tuple>
#include <type_traits>
#include <utility>

#include <weft/coro/detail/status.hpp>

namespace weft::detail {

template <class T>
concept asio_error =
    std::is_same_v<T, boost::system::error_code> || std::is_same_v<T, std::exception_ptr>;

inline status status_of_asio(const boost::system::error_code& error) noexcept {
  return error ? status::of([&] { return boost::system::system_error(error); }) : status();
}

inline status status_of_asio(std::exception_ptr error) noexcept {
  return error ? status(std::move(error)) : status();
}

inline status abandoned_operation() noexcept {
  return status::of([] {
    return std::system_error(std::make_error_code(std::errc::owner_dead),
                             "weft: this Asio operation will never complete, since its io_context "
                             "was destroyed or its executor shut down");
  });
}

inline bool is_aborted(const boost::system::error_code& error) noexcept {
  return error == boost::asio::error::operation_aborted ||
         error == boost::asio::experimental::error::channel_cancelled;
}

inline bool is_aborted(const std::exception_ptr& error) noexcept {
  try {
    if (error) std::rethrow_exception(error);
    return false;
  } catch (const boost::system::system_error& thrown) {
    return is_aborted(thrown.code());
  } catch (const boost::asio::multiple_exceptions& thrown) {  // From both arms of `||` or `&&`.
    const std::exception_ptr first = thrown.first_exception();
    return is_aborted(first) || status(first).is_cancelled();
  } catch (...) {
    return false;
  }
}

/// Nothing, the one value, or a tuple of several.
template <class... Values>
auto pack(Values&... values) {
  if constexpr (sizeof...(Values) == 1) {
    return (std::move(values), ...);
  } else if constexpr (sizeof...(Values) > 1) {
    return std::tuple<Values...>(std::move(values)...);
  }
}

/// Arguments that begin with no error.
template <class... Args>
struct completion {
  using result = decltype(pack(std::declval<Args&>()...));

  static status failure(Args&... /*args*/) noexcept { return {}; }
  /// The cancellation that they stand for in a task that was asked to stop, if any.
  static status cancellation(const Args&... /*args*/) noexcept { return {}; }
  static result take(Args&... args) { return pack(args...); }
};

template <asio_error Error, class... Values>
struct completion<Error, Values...> {
  using result = decltype(pack(std::declval<Values&>()...));

  static status failure(Error& error, Values&... /*values*/) noexcept {
    return status_of_asio(std::move(error));
  }

  static status cancellation(const Error& error, const Values&... values) noexcept {
    if (!is_aborted(error)) return {};
    if constexpr (std::is_same_v<void(Error, Values...),
                                 void(boost::system::error_code, std::size_t)>) {
      return status::of([&] { return cancelled_error(values...); });
    } else {
      (static_cast<void>(values), ...);
      return status::cancelled();
    }
  }

  static result take(Error& /*error*/, Values&... values) { return pack(values...); }
};

/// As `as_tuple` makes.
template <asio_error Error, class... Values>
struct completion<std::tuple<Error, Values...>> {
  using result = std::tuple<Error, Values...>;

  static status failure(result& /*all*/) noexcept { return {}; }
  static status cancellation(const result& all) noexcept {
    return std::apply(&completion<Error, Values...>::cancellation, all);
  }
  static result take(result& all) { return std::move(all); }
};

}  // namespace weft::detail
