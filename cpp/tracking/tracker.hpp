// Faces in video, at a cost that follows what changed.
#pragma once

#include "detect/model.hpp"
#include "tracking/patrol.hpp"
#include "tracking/track.hpp"

namespace facescan {

class Tracker {
 public:
  struct Faces {
    Candidates faces;
    std::vector<int64_t> ids;
  };

  explicit Tracker(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  // The faces seen in this frame, oldest first. `time` is in seconds.
  Faces update(Search frame, double time);
  const Model& model() const { return *model_; }

 private:
  enum class Change { kOrdinary, kLarge, kCut };

  Change judge_change(const Image& image, double seconds);
  std::vector<Region> follow(const Search& frame, double last_time);
  void discover(const Search& frame, const std::vector<Region>& regions);
  bool is_seen_already(const Candidate& face) const;
  Faces report(const Search& frame, bool searched_whole);

  std::shared_ptr<const Model> model_;
  std::vector<Track> tracks_;
  Patrol patrol_;
  Thumbnail outline_, last_outline_;
  std::array<float, 4> geometry_{};
  double time_ = 0, stamp_ = 0;  // ours, which always rises, and the caller's
  int64_t last_id_ = 0;
};

}  // namespace facescan
