// What one run of the stages looks at and looks for.
#pragma once

#include <limits>
#include <span>

#include "base/candidate.hpp"
#include "base/profile.hpp"
#include "image/cell_planes.hpp"

namespace facescan {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();

struct Settings {
  float min_face = 24, max_face = kUnbounded;
  float threshold = -kUnbounded;  // log-odds
  int threads = 1;
  bool any_orientation = false;
};

// Where the centres of the faces may lie, and which of the search's sizes they may have.
struct Region {
  float left = -kUnbounded, top = -kUnbounded, right = kUnbounded, bottom = kUnbounded;
  float smallest = 0, largest = kUnbounded;

  double area_within(const Image& image) const {
    return double(std::min(right, image.display_width()) - std::max(left, 0.f)) *
           (std::min(bottom, image.display_height()) - std::max(top, 0.f));
  }
  bool holds(const Candidate& face) const {
    return face.x >= left && face.x < right && face.y >= top && face.y < bottom;
  }
};

struct Search {
  Image image;
  Settings settings;
  Region region = {};
  std::span<const Candidate> known = {};  // faces that need not be found again
  float leniency = 0;                     // log-odds by which every network's cutoff is lowered
  Profile* profile = nullptr;
  ScanPlanes* planes = nullptr;  // the model lends them to its stages for one run

  void lap(std::string_view stage, std::optional<size_t> survivors = std::nullopt) const {
    if (profile) profile->lap(stage, survivors);
  }
};

// From 0 for a face that is small in its frame to 1 for a close-up. There are few such windows, so the stages can
// afford to be lenient with them.
float closeness(const Image& image, float face_size);

// Waking a thread takes longer than searching a small image.
int useful_threads(int threads, double pixels);
// ...or than verifying a few faces.
inline int threads_for_faces(int threads, size_t faces) { return faces < 16 ? 1 : threads; }

}  // namespace facescan
