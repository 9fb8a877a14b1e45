// Faces in video, at a cost that follows what changed.
#pragma once

#include "detect/model.hpp"
#include "tracking/clock.hpp"
#include "tracking/patrol.hpp"
#include "tracking/track.hpp"

namespace facescan {

constexpr double kMemorySeconds = 3;  // for which a hidden face keeps its id

class Tracker {
 public:
  struct Faces {
    Candidates faces;  // oldest first
    std::vector<int64_t> ids;
  };
  struct Report {
    Faces seen, hidden;      // the latter where they were last seen
    Candidates unconfirmed;  // seen once, and in doubt
    std::vector<int64_t> ended;
    bool cut = false;
  };

  explicit Tracker(std::shared_ptr<const Model> model) : model_(std::move(model)) {}

  // `stamp` is in seconds.
  Report update(const Pixels& pixels, const Settings& settings, std::optional<double> stamp, Profile* profile);
  // Ends every track, and returns their ids. The next frame is a cut.
  std::vector<int64_t> end();
  const Model& model() const { return *model_; }

 private:
  enum class Change { kOrdinary, kLarge, kCut };

  // A sighting that may be a track's.
  struct Pairing {
    float misfit;
    Track* track;
    size_t sighting;
  };

  Change judge_change(const Image& image);
  void follow(const Search& frame);
  void verify(Search frame, std::span<Track* const> tracks);
  void discover(const Search& frame, std::span<const Region> regions);
  void assign(const Search& frame, std::span<const Sighting> sightings, std::span<Pairing> pairings);
  Track* elder_for(const Track& young, const Sighting& sighting);
  Sighting sighting_of(const Search& frame, Candidate face) const;
  bool is_seen_already(const Candidate& face) const;
  void report(const Search& frame, bool searched_whole, Report& result);
  std::vector<int64_t> end_tracks();

  std::shared_ptr<const Model> model_;
  std::vector<Track> tracks_;
  Patrol patrol_;
  Thumbnail outline_, last_outline_;
  std::array<float, 4> geometry_{};
  Clock clock_;
  double time_ = 0;
  int64_t last_id_ = 0;
};

}  // namespace facescan
