// How good a picture of a face is. Scores cannot say: nearly all clear faces have the highest.
#pragma once

#include "base/candidate.hpp"
#include "image/image.hpp"

namespace facescan {

// From 0 to 1: the product of five marks, for size, sharpness, pose, light and being whole. None is ever flat, so
// pictures that are all poor or all good are still ranked.
float quality_of(const Image& image, const Candidate& face, bool has_landmarks);

}  // namespace facescan
