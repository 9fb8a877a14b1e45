// Keeps the best of each cluster of overlapping candidates, best first.
#pragma once

#include "stages/stage.hpp"

namespace facescan {

struct MergeRule {
  float iou;        // a candidate that overlaps a better one by more is the same face
  float covered;    // as it is when the smaller of the two lies inside the other by more than this share
  float vote_rate;  // how fast a vote on the box fades with its score's shortfall
};

// Where a face was found at several turns, only the best stays.
void keep_best_turns(const Search& search, Candidates& candidates);

// Turns are kept apart, since an early stage is a poor judge of which is right.
class Merge : public Stage {
 public:
  explicit Merge(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;

 private:
  MergeRule rule_;
};

}  // namespace facescan
