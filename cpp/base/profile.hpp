// Where the time of one call went.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace facescan {

inline double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Each lap is charged with the time since the one before, so the stages add up to the whole.
class Profile {
 public:
  struct Entry {
    std::string name;
    double seconds = 0;
    std::optional<size_t> survivors = std::nullopt;
  };

  void restart() {
    entries_.clear();
    mark_ = seconds_now();
  }

  void lap(std::string_view name, std::optional<size_t> survivors = std::nullopt) {
    lap_share(name, 1);
    if (survivors) entry(name).survivors = entry(name).survivors.value_or(0) + *survivors;
  }

  // For work that is interleaved: the rest of the time stays for the next lap.
  void lap_share(std::string_view name, double share) {
    const double seconds = (seconds_now() - mark_) * share;
    entry(name).seconds += seconds;
    mark_ += seconds;
  }

  // Makes the stage known, so that it keeps its place in the order even when it is skipped.
  Entry& entry(std::string_view name) {
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found != entries_.end() ? *found : entries_.emplace_back(Entry{std::string(name)});
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  double mark_ = 0;
};

}  // namespace facescan
