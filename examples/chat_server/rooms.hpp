#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <weft/coro/broadcast.hpp>

namespace chat {

using room = weft::broadcast<std::string>;

/// The rooms that have members. Any thread may use it.
class room_directory {
  using by_name = std::map<std::string, room>;

 public:
  /// A place in a room. The first makes the room, and the last frees it.
  class membership {
   public:
    membership(room_directory& directory, const std::string& name);
    membership(const membership&) = delete;
    membership& operator=(const membership&) = delete;
    ~membership();

    [[nodiscard]] const std::string& room_name() const { return room_->first; }
    void say(std::string line) { room_->second.send(std::move(line)); }
    room::subscriber& inbox() { return inbox_; }

   private:
    room_directory& directory_;
    by_name::iterator room_;
    room::subscriber inbox_;
  };

  /// The first rooms by name, each with its number of members.
  [[nodiscard]] std::vector<std::pair<std::string, std::int64_t>> list(std::size_t at_most) const;

 private:
  mutable std::mutex mutex_;
  by_name rooms_;
};

}  // namespace chat
