#include "stages/merge.hpp"

#include "base/turns.hpp"

namespace facescan {
namespace {

constexpr float kLeastVotingIou = 0.5f;

// Candidates for one face. The best stands for it, and those close to the best vote on its box.
class Cluster {
 public:
  explicit Cluster(const Candidate& best) : best_(best), mean_(best) {}

  void add(const Candidate& face, const MergeRule& rule) {
    if (face.turn != best_.turn || !(iou(face, best_) > std::max(rule.iou, kLeastVotingIou))) return;
    const float vote = std::exp(rule.vote_rate * (face.score - best_.score));
    move_towards(mean_, face, vote / (votes_ += vote));
  }

  const Candidate& face() const { return mean_; }

 private:
  Candidate best_, mean_;
  float votes_ = 1;
};

// The clusters' best boxes, by the bands of the image that they touch, so that merging a huge image is not quadratic.
// A band holds each coordinate in an array of its own, which the compiler searches with vectors.
class BandIndex {
 public:
  explicit BandIndex(const Search& search)
      : band_height_(5 * search.settings.min_face), bands_(size_t(search.image.display_height() / band_height_) + 1) {}

  void add(const Candidate& face, int number) {
    for (Band& band : touched(face)) {
      if (band.numbers.empty())
        for (auto& values : band.boxes) values.reserve(64);
      const float box[4] = {face.x, face.y, face.width, face.height};
      for (int part = 0; part < 4; ++part) band.boxes[part].push_back(box[part]);
      band.numbers.push_back(number);
    }
  }

  // The lowest number of a box that is the same face, or `none`.
  int first_like(const Candidate& face, float iou, float covered, int none) {
    int first = none;
    for (const Band& band : touched(face)) {
      const auto& [x, y, width, height] = band.boxes;
      for (size_t index = 0; index < band.numbers.size(); ++index) {
        const bool same = is_same_face(face, {x[index], y[index], width[index], height[index]}, iou, covered);
        const int number_or_none = none - ((none - band.numbers[index]) & -int(same));  // a branch would not vectorise
        first = std::min(first, number_or_none);
      }
    }
    return first;
  }

 private:
  struct Band {
    std::array<std::vector<float>, 4> boxes;
    std::vector<int> numbers;
  };

  std::span<Band> touched(const Candidate& face) {
    const auto band = [&](float y) {
      return &bands_[size_t(std::clamp(y / band_height_, 0.f, float(bands_.size() - 1)))];
    };
    return {band(face.y - face.height / 2), band(face.y + face.height / 2) + 1};
  }

  float band_height_;
  std::vector<Band> bands_;
};

// Negated scores with their indices. Equal scores keep their order.
std::vector<std::pair<float, int>> best_first(const Candidates& candidates) {
  std::vector<std::pair<float, int>> order;
  order.reserve(candidates.size());
  for (const Candidate& face : candidates) order.emplace_back(-face.score, int(order.size()));
  std::ranges::sort(order);
  return order;
}

void merge(const Search& search, const MergeRule& rule, bool across_turns, Candidates& candidates) {
  if (candidates.size() < 2) return;
  std::vector<Cluster> clusters;
  clusters.reserve(candidates.size());
  std::optional<BandIndex> indices[kTurns];
  for (const auto& place : best_first(candidates)) {
    const Candidate& face = candidates[place.second];
    std::optional<BandIndex>& index = indices[across_turns ? 0 : face.turn];
    if (!index) index.emplace(search);
    const int next = int(clusters.size()), owner = index->first_like(face, rule.iou, rule.covered, next);
    if (owner == next) {
      index->add(face, next);
      clusters.emplace_back(face);
    } else {
      clusters[owner].add(face, rule);
    }
  }
  candidates.clear();
  for (const Cluster& cluster : clusters) candidates.push_back(cluster.face());
}

}  // namespace

void keep_best_turns(const Search& search, Candidates& candidates) {
  merge(search, {.iou = 0.3f, .covered = 0.6f, .vote_rate = 1e3f}, true, candidates);
}

Merge::Merge(const StageSpec& spec)
    : Stage(spec, Role::kMerge),
      rule_{spec.number("iou", 0, 1), spec.number("covered", 0, 1), spec.number("vote_rate", 0, 1e3)} {}

void Merge::run(const Search& search, Candidates& candidates) const { merge(search, rule_, false, candidates); }

}  // namespace facescan
