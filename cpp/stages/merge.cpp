#include "stages/merge.hpp"

namespace facescan {
namespace {

// The kept boxes by the tiles that they touch, so that merging a huge image is not quadratic.
class TileIndex {
 public:
  explicit TileIndex(const Image& image)
      : columns_(int(image.display_width() / kTileSize) + 1),
        rows_(int(image.display_height() / kTileSize) + 1),
        heads_(size_t(columns_) * rows_, -1) {}

  void add(const Candidate& face, int value) {
    each_tile(face, [&](int& head) {
      links_.push_back({value, head});
      head = int(links_.size()) - 1;
    });
  }

  template <class Visit>
  void each_near(const Candidate& face, Visit visit) {
    each_tile(face, [&](int head) {
      for (int link = head; link >= 0; link = links_[link].next) visit(links_[link].value);
    });
  }

 private:
  static constexpr float kTileSize = 64;
  struct Link {
    int value, next;
  };

  template <class Visit>
  void each_tile(const Candidate& face, Visit visit) {
    const auto tile = [](float place, int tiles) { return int(std::clamp(place / kTileSize, 0.f, float(tiles - 1))); };
    const int left = tile(face.x - face.width / 2, columns_), right = tile(face.x + face.width / 2, columns_);
    const int top = tile(face.y - face.height / 2, rows_), bottom = tile(face.y + face.height / 2, rows_);
    for (int row = top; row <= bottom; ++row)
      for (int column = left; column <= right; ++column) visit(heads_[row * columns_ + column]);
  }

  int columns_, rows_;
  std::vector<int> heads_;
  std::vector<Link> links_;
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
  TileIndex index(search.image);
  for (const auto& place : order) {
    const Candidate& face = candidates[place.second];
    int owner = int(heaps.size());
    index.each_near(face, [&](int heap) {
      if (is_same_face(face, heaps[heap].best, iou_, covered_)) owner = std::min(owner, heap);
    });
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
