#include "stages/merge.hpp"

namespace facescan {
namespace {

// The kept boxes, by the bands of the image that they touch, so that merging a huge image is not quadratic. A band
// holds each coordinate in an array of its own, which the compiler searches with vectors.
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
        first = std::min(first, none - ((none - band.numbers[index]) & -int(same)));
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

}  // namespace

Merge::Merge(const StageSpec& spec)
    : Stage(spec, Role::kMerge),
      iou_(spec.number("iou", 0, 1)),
      covered_(spec.number("covered", 0, 1)),
      vote_rate_(spec.number("vote_rate", 0, 1e3)) {}

void Merge::run(const Search& search, Candidates& candidates) const {
  if (candidates.size() < 2) return;
  struct Heap {
    Candidate best, mean;
    float votes;
  };
  std::vector<std::pair<float, int>> order;  // equal scores keep their order
  for (const Candidate& face : candidates) order.emplace_back(-face.score, int(order.size()));
  std::ranges::sort(order);
  std::vector<Heap> heaps;
  heaps.reserve(candidates.size());
  BandIndex index(search);
  for (const auto& place : order) {
    const Candidate& face = candidates[place.second];
    const int owner = index.first_like(face, iou_, covered_, int(heaps.size()));
    if (owner == int(heaps.size())) {
      index.add(face, owner);
      heaps.push_back({face, face, 1});
    } else if (Heap& heap = heaps[owner]; iou(face, heap.best) > std::max(iou_, 0.5f)) {
      const float vote = std::exp(vote_rate_ * (face.score - heap.best.score));
      move_towards(heap.mean, face, vote / (heap.votes += vote));
    }
  }
  candidates.clear();
  for (const Heap& heap : heaps) candidates.push_back(heap.mean);
}

}  // namespace facescan
