#include "connection.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <system_error>
#include <utility>
#include <variant>

#include "../printable.hpp"
#include "line_splitter.hpp"

namespace chat {
namespace {

using example::printable;

using namespace std::chrono_literals;

/// With the room's own capacity, these bound what a client that does not read can hold.
constexpr int send_buffer_size = 64 << 10;
constexpr std::size_t batch_size = 16 << 10;
/// It is dropped once a write has taken this many heartbeats.
constexpr int heartbeats_per_write = 3;
/// The least time between a client's lines. At full speed, a long paste would overrun a room
/// whenever a member's thread lost its CPU for a moment.
constexpr std::chrono::microseconds line_period = 500us;

/// A line that cannot be obeyed. The text is for the client.
struct refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The first word, and what follows its space.
std::pair<std::string_view, std::string_view> split_word(std::string_view text) {
  const std::size_t space = text.find(' ');
  if (space == std::string_view::npos) return {text, {}};
  return {text.substr(0, space), text.substr(space + 1)};
}

std::string parse_name(std::string_view text) {
  const auto is_allowed = [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '-' || each == '_';
  };
  if (text.empty() || text.size() > 32 || !std::ranges::all_of(text, is_allowed)) {
    throw refusal("a name is 1 to 32 of a-z, A-Z, 0-9, - and _");
  }
  return std::string(text);
}

std::chrono::milliseconds parse_heartbeat(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < 100 || count > 3'600'000) {
    throw refusal("a heartbeat is 100 to 3600000 milliseconds");
  }
  return std::chrono::milliseconds(count);
}

class connection {
 public:
  connection(server& shared, std::uint64_t id, weft::io::tcp_stream stream)
      : shared_(shared), id_(id), stream_(std::move(stream)) {
    stream_.set_no_delay(true);
    stream_.set_send_buffer_size(send_buffer_size);
  }

  weft::task<> run(std::stop_token draining) {
    tell("* welcome, {}#{}", nick_, id_);
    tell("* motd: {}", settings_.motd);
    join("lobby");
    co_await flush();

    while (!is_leaving_) {
      const auto event = co_await weft::select(stream_.read_some(buffer_), room_->inbox().receive(),
                                               changes_.changed(), heartbeat_.tick(), draining);
      if (const auto* const count = std::get_if<0>(&event)) {
        co_await take_input(std::string_view(buffer_.data(), *count), draining);
      } else if (const auto* const message = std::get_if<1>(&event)) {
        relay(message->value());  // The room and the settings outlive us, so neither is closed.
      } else if (const auto* const changed = std::get_if<2>(&event)) {
        apply(changed->value());
      } else if (event.index() == 3) {
        tell("* ping");  // A write is what finds out that a peer is gone.
      } else {
        leave("the server is shutting down");
      }
      co_await flush();
    }

    // Closing with unread input sends a reset, which can wipe out the last lines.
    room_.reset();
    stream_.shutdown_write();
    static_cast<void>(co_await weft::when_any(discard_input(), weft::sleep_for(250ms)));
  }

 private:
  /// Empty `input` is the end of the stream.
  weft::task<> take_input(std::string_view input, const std::stop_token& draining) {
    const bool is_at_end = input.empty();
    if (is_at_end && lines_.is_mid_line()) input = "\n";
    while (!is_leaving_ && !draining.stop_requested()) {
      const std::optional<line_splitter::line> line = lines_.next(input);
      if (!line) break;
      co_await pace_.tick();
      take_line(*line);
      co_await flush();
    }
    if (is_at_end && !is_leaving_) leave("bye");
  }

  void take_line(const line_splitter::line& line) {
    try {
      if (line.is_too_long) {
        throw refusal(fmt::format("a line is at most {} bytes", line_splitter::longest_line));
      }
      if (line.text.starts_with('/')) {
        obey(line.text);
      } else if (!line.text.empty()) {
        say(printable(line.text));
      }
    } catch (const refusal& refused) {
      spdlog::info("refused: {}", refused.what());
      tell("! {}", refused.what());
    }
  }

  void obey(std::string_view line) {
    const auto [command, argument] = split_word(line);
    if (command == "/join") {
      join(parse_name(argument));
    } else if (command == "/nick") {
      nick_ = parse_name(argument);
      tell("* you are {}#{}", nick_, id_);
    } else if (command == "/rooms") {
      list_rooms();
    } else if (command == "/motd") {
      set(&settings::motd, printable(argument));
    } else if (command == "/heartbeat") {
      set(&settings::heartbeat, parse_heartbeat(argument));
    } else if (command == "/quit") {
      leave("bye");
    } else if (command == "/help") {
      tell("* /join ROOM, /nick NAME, /rooms, /motd TEXT, /heartbeat MILLISECONDS, /quit");
    } else {
      throw refusal(fmt::format("there is no {}; try /help", printable(command)));
    }
  }

  void say(const std::string& text) {
    spdlog::info("said in {}: {}", room_->room_name(), text);
    room_->say(fmt::format("<{}#{}> {}", nick_, id_, text));
  }

  void join(const std::string& name) {
    if (!room_ || room_->room_name() != name) room_.emplace(shared_.rooms, name);
    spdlog::info("joined {}", name);
    tell("* you are in {}", name);
  }

  void list_rooms() {
    constexpr std::size_t most_listed = 100;
    std::string line = "* rooms:";
    const auto rooms = shared_.rooms.list(most_listed + 1);
    for (std::size_t i = 0; i < rooms.size(); ++i) {
      line += i < most_listed ? fmt::format(" {}({})", rooms[i].first, rooms[i].second) : " ...";
    }
    tell("{}", line);
  }

  /// Every connection learns of it through its `changes_`, and so does this one.
  template <class Value>
  void set(Value settings::* field, const Value& value) {
    shared_.config.update([&](settings next) {
      next.*field = value;
      return next;
    });
    spdlog::info("changed the settings");
  }

  void apply(const settings& next) {
    if (next.motd != settings_.motd) tell("* motd: {}", next.motd);
    if (next.heartbeat != settings_.heartbeat) {
      tell("* heartbeat: {} ms", next.heartbeat.count());
      heartbeat_ = weft::interval(next.heartbeat);
    }
    settings_ = next;
  }

  void relay(const room::message& message) {
    if (message.missed > 0) {
      spdlog::info("missed {} lines", message.missed);
      tell("* you missed {} lines", message.missed);
    }
    tell("{}", message.value);
  }

  void leave(std::string_view farewell) {
    tell("* {}", farewell);
    is_leaving_ = true;
  }

  template <class... Args>
  void tell(fmt::format_string<Args...> format, Args&&... args) {
    output_ += fmt::format(format, std::forward<Args>(args)...) + "\r\n";
  }

  /// Writes what is to be told, and a batch from the room. While it waits, the room moves on.
  weft::task<> flush() {
    while (!is_leaving_ && output_.size() < batch_size) {
      const std::optional<room::message> message = room_->inbox().try_receive();
      if (!message) break;
      relay(*message);
    }
    if (output_.empty()) co_return;
    co_await weft::with_timeout(stream_.write_all(output_),
                                heartbeats_per_write * settings_.heartbeat);
    output_.clear();
  }

  weft::task<> discard_input() {
    for (std::size_t count = 1; count > 0;) count = co_await stream_.read_some(buffer_);
  }

  server& shared_;
  std::uint64_t id_;
  weft::io::tcp_stream stream_;
  weft::watch<settings>::subscriber changes_ = shared_.config.subscribe();
  settings settings_ = changes_.get();
  weft::interval heartbeat_{settings_.heartbeat};
  weft::interval pace_{line_period};
  std::optional<room_directory::membership> room_;
  std::string nick_ = "guest";
  line_splitter lines_;
  std::string output_;
  bool is_leaving_ = false;
  std::array<char, 2048> buffer_{};
};

}  // namespace

weft::task<> serve_client(server& shared, std::uint64_t id, weft::io::tcp_stream stream,
                          std::stop_token draining) {
  spdlog::info("connected from {}", stream.remote_endpoint().to_string());
  try {
    connection client(shared, id, std::move(stream));
    co_await client.run(std::move(draining));
    spdlog::info("left");
  } catch (const weft::timeout_error&) {
    spdlog::info("dropped: it does not read");
  } catch (const weft::cancelled_error&) {
    spdlog::info("dropped: the server is shutting down");
  } catch (const std::system_error& error) {
    spdlog::info("lost: {}", error.code().message());
  }
}

}  // namespace chat
