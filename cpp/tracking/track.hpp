// One face through time: where to expect it, how to draw it steadily, how far to trust it, and what it looks like.
#pragma once

#include <cstdint>

#include "tracking/appearance.hpp"
#include "tracking/imprint.hpp"

namespace facescan {

constexpr float kBeyondDoubt = 1.5f;  // log-odds above the threshold

// A face that the model found in the current frame.
struct Sighting {
  Candidate face;
  Appearance appearance;
};

class Track {
 public:
  Track(const Image& image, const Sighting& first, float threshold, double time);

  Candidate expected(double time) const;
  // The lowest score that counts as seeing it. A face that was once beyond doubt may blur or turn away for a moment.
  float bar(float threshold, double time) const;
  // How badly a sighting fits, by place and appearance; nothing if it must be someone else.
  std::optional<float> misfit(const Sighting& sighting, double time) const;
  void observe(const Image& image, const Sighting& sighting, float threshold, double time);

  // Where the face has moved to, if it looks as it did when verified and no check is due.
  std::optional<Candidate> unchanged(const Image& image, double time) const;
  void move_to(const Candidate& face, float threshold, double time);

  Candidate shown;
  double born_at, seen_at;
  int misses = 0;           // frames since then
  bool superseded = false;  // by an older track of the same face
  int64_t id = 0;           // none until it is first reported

 private:
  struct Memory {
    Appearance appearance;
    double time;
    float quality;
  };

  float distance_to(const Candidate& face, double time) const;
  float most_unlike(float apart) const;
  void remember(const Image& image, const Sighting& sighting, float threshold, double time);

  Candidate measured_;
  float velocity_x_ = 0, velocity_y_ = 0;  // pixels a second
  float trust_;
  double sure_at_;    // when it last reached the threshold
  float usual_size_;  // a box shrinks while its face is being covered
  std::optional<Imprint> imprint_;
  double verified_at_, imprint_seconds_;
  // A sighting may resemble the last confident one, one from a moment before, or the best. A box slides from one head
  // to another over a few doubtful frames, each much like the last, so those are slow to be remembered.
  Appearance last_;
  float unrest_ = 0.1f;             // how much that has lately been changing
  Memory latest_, earlier_, best_;  // the first only waits to become the second
};

}  // namespace facescan
