#include "sites.hpp"

#include <spdlog/fmt/fmt.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <sstream>
#include <stdexcept>

namespace counts {
namespace {

/// For each site, a line with its address and then one for each inlined call, innermost first.
std::string run_addr2line(std::span<const site> sites) {
  std::string command = fmt::format("addr2line --addresses --inlines -e /proc/{}/exe", ::getpid());
  // A site is a return address, so the call is just before it.
  for (const site& each : sites) command += fmt::format(" {:#x}", each.address - 1);
  std::FILE* const output = ::popen(command.c_str(), "r");
  if (output == nullptr) throw std::runtime_error("cannot run addr2line");
  std::string text;
  for (int letter = 0; (letter = std::fgetc(output)) != EOF;) text += static_cast<char>(letter);
  if (::pclose(output) != 0) throw std::runtime_error("addr2line failed; it is part of binutils");
  return text;
}

std::vector<std::string> places_of(std::span<const site> sites) {
  constexpr int most_calls = 3;
  std::vector<std::string> places;
  std::istringstream text(run_addr2line(sites));
  int calls = 0;
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with("0x")) {
      places.emplace_back();
      calls = 0;
    } else if (line.find("/include/c++/") == std::string::npos && calls < most_calls) {
      const std::string name = line.substr(line.rfind('/') + 1);
      places.back() += (calls++ == 0 ? "" : " < ") + name.substr(0, name.find(" ("));
    }
  }
  return places;
}

}  // namespace

std::vector<source_site> top_places(std::span<const site> sites, int most) {
  if (sites.empty()) return {};
  const std::vector<std::string> places = places_of(sites);
  std::map<std::string, std::int64_t> sums;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    sums[places.at(i).empty() ? "the standard library" : places[i]] += sites[i].count;
  }
  std::vector<source_site> top;
  top.reserve(sums.size());
  for (const auto& [place, count] : sums) top.push_back({place, count});
  std::ranges::sort(top, std::greater<>(), &source_site::count);
  top.resize(std::min(top.size(), static_cast<std::size_t>(most)));
  return top;
}

}  // namespace counts
