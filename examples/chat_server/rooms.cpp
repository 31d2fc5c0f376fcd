#include "rooms.hpp"

namespace chat {
namespace {

/// The lines that a room keeps for members who are behind, however many those are.
constexpr std::int64_t room_capacity = 256;

}  // namespace

room_directory::membership::membership(room_directory& directory, const std::string& name)
    : directory_(directory) {
  const std::scoped_lock lock(directory_.mutex_);
  room_ = directory_.rooms_.try_emplace(name, room_capacity).first;
  inbox_ = room_->second.subscribe();
}

room_directory::membership::~membership() {
  const std::scoped_lock lock(directory_.mutex_);
  inbox_ = {};
  if (room_->second.subscriber_count() == 0) directory_.rooms_.erase(room_);
}

std::vector<std::pair<std::string, std::int64_t>> room_directory::list(std::size_t at_most) const {
  std::vector<std::pair<std::string, std::int64_t>> listed;
  const std::scoped_lock lock(mutex_);
  for (const auto& [name, each] : rooms_) {
    if (listed.size() == at_most) break;
    listed.emplace_back(name, each.subscriber_count());
  }
  return listed;
}

}  // namespace chat
