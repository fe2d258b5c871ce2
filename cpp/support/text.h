#pragma once

#include <sstream>
#include <string>
#include <string_view>

namespace cujit {

template <typename... Pieces>
std::string concat(const Pieces&... pieces) {
  std::ostringstream out;
  (out << ... << pieces);
  return out.str();
}

template <typename Items, typename Describe>
std::string join(const Items& items, std::string_view separator, Describe describe) {
  std::ostringstream out;
  std::string_view pending;
  for (const auto& item : items) {
    out << pending << describe(item);
    pending = separator;
  }
  return out.str();
}

} // namespace cujit
