// The inner loop of tree training.
#pragma once

#include <cstdint>

namespace facescan {

struct Split {
  float cost;
  int margin;
};

// The best margin for the test first > second + margin, as the next level of an oblivious tree. Samples were drawn by
// their weight, so they are only counted. `groups` is twice each sample's leaf so far, plus one for a face.
// The cost is Real AdaBoost's: the sum over leaves of sqrt(faces * others).
Split best_margin(const int8_t* first, const int8_t* second, const uint8_t* groups, int samples, int leaves);

}  // namespace facescan
