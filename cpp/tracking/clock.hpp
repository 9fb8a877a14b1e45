// Turns the caller's timestamps into steps of time, and tells a slow source from a break.
#pragma once

#include <array>
#include <optional>

namespace facescan {

class Clock {
 public:
  struct Step {
    double seconds;
    bool is_break;  // time went back, or on by far more than this source's frames usually lie apart
  };

  // Without a stamp, 30 frames a second are assumed.
  Step advance(std::optional<double> stamp);
  // Ours, which always rises.
  double now() const { return now_; }

 private:
  double longest_gap() const;

  std::array<double, 8> gaps_{};  // the latest
  size_t gaps_seen_ = 0;
  std::optional<double> stamp_;
  double now_ = 0;
};

}  // namespace facescan
