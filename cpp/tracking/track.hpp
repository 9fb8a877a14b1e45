// One face through time: where to expect it, how to draw it steadily, and how far to trust it.
#pragma once

#include <cstdint>

#include "base/candidate.hpp"

namespace facescan {

constexpr float kBeyondDoubt = 1.5f;  // log-odds above the threshold

class Track {
 public:
  Track(const Candidate& face, double time)
      : shown(face),
        born_at(time),
        seen_at(time),
        measured_(face),
        trust_(face.score),
        sure_at_(time),
        usual_size_(face.size()) {}

  Candidate expected(double time) const;
  void observe(const Candidate& face, float threshold, double time);
  // The lowest score that counts as seeing it. A face that was once beyond doubt may blur or turn away for a moment.
  float bar(float threshold, double time) const;
  // From where it is expected, or was last seen, in face sizes.
  float distance_to(const Candidate& face, double time) const;

  Candidate shown;
  double born_at, seen_at;
  int misses = 0;  // frames since then
  int64_t id = 0;  // none until it is first reported

 private:
  Candidate measured_;
  float velocity_x_ = 0, velocity_y_ = 0;  // pixels a second
  float trust_;
  double sure_at_;    // when it last reached the threshold
  float usual_size_;  // a box shrinks while its face is being covered
};

}  // namespace facescan
