// Keeps the best of each cluster of overlapping candidates, best first.
#pragma once

#include "stages/stage.hpp"

namespace facescan {

class Merge : public Stage {
 public:
  explicit Merge(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;

 private:
  float iou_;        // a candidate that overlaps a better one by more is the same face
  float covered_;    // as it is when the smaller of the two lies inside the other by more than this share
  float vote_rate_;  // how fast a vote on the box fades with its score's shortfall
};

}  // namespace facescan
