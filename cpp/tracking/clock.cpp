#include "tracking/clock.hpp"

#include <algorithm>
#include <utility>

namespace facescan {
namespace {

constexpr double kUsualGap = 1. / 30, kLongestQuickGap = 2, kLongestSlowGap = 200;
constexpr double kGapsPerBreak = 3.5;  // a slow source may drop two frames in a row
constexpr size_t kGapsToKnow = 4;      // a stream's first frames often come in a burst

}  // namespace

double Clock::longest_gap() const {
  if (gaps_seen_ < kGapsToKnow) return kLongestSlowGap;
  return std::clamp(kGapsPerBreak * std::ranges::max(gaps_), kLongestQuickGap, kLongestSlowGap);
}

Clock::Step Clock::advance(std::optional<double> stamp) {
  const std::optional<double> before = std::exchange(stamp_, stamp.value_or(stamp_.value_or(0) + kUsualGap));
  const double gap = before ? *stamp_ - *before : -1;
  const bool is_break = gap < 0 || gap > longest_gap();
  if (gap > 0) gaps_[gaps_seen_++ % gaps_.size()] = gap;  // a break's too: it may be the source's new rhythm
  const double seconds = is_break || now_ + gap == now_ ? kUsualGap : gap;
  now_ += seconds;
  return {seconds, is_break};
}

}  // namespace facescan
