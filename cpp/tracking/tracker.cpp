#include "tracking/tracker.hpp"

#include <numeric>
#include <utility>

#include "detect/detect.hpp"
#include "detect/quality.hpp"

namespace facescan {
namespace {

constexpr float kCutLikeness = 0.55f, kLargeChangeLikeness = 0.8f;
constexpr int kOutlineColumns = 16, kOutlineRows = 10, kOutlineLines = 3;
constexpr float kFarthestReturn = 1.5f;  // face sizes
// Video gives a false alarm many tries, and a followed box settles on the best-looking spot. In log-odds.
constexpr float kManyLooks = 0.5f;

Region around(const Candidate& face) {
  const float size = face.size();
  return {face.x - size, face.y - size, face.x + size, face.y + size, 0.7f * size, 1.4f * size};
}

double area_within(const Region& region, const Image& image) {
  return double(std::min(region.right, image.display_width()) - std::max(region.left, 0.f)) *
         (std::min(region.bottom, image.display_height()) - std::max(region.top, 0.f));
}

}  // namespace

Tracker::Report Tracker::update(const Pixels& pixels, const Settings& settings, std::optional<double> stamp,
                                Profile* profile) {
  Search frame = start_search(pixels, settings, profile);
  const auto [seconds, is_break] = clock_.advance(stamp);
  const double last_time = std::exchange(time_, clock_.now());
  const Change change = std::max(judge_change(frame.image), is_break ? Change::kCut : Change::kOrdinary);
  Report result;
  result.cut = change == Change::kCut;
  if (result.cut) result.ended = end_tracks();

  std::vector<Region> regions = {Region{}};
  if (change == Change::kOrdinary) {
    regions = patrol_.advance(frame, seconds);
    if (model_->has_verifiers()) frame.settings.threshold += kManyLooks;
  } else {
    patrol_.restart(frame);
  }
  frame.lap("change detection");
  if (frame.profile) model_->list_stages(*frame.profile);

  const std::vector<Region> around_lost = follow(frame, last_time);
  if (change == Change::kOrdinary) regions.insert(regions.end(), around_lost.begin(), around_lost.end());
  discover(frame, regions);
  report(frame, change != Change::kOrdinary, result);
  frame.lap("tracking", result.seen.ids.size());
  return result;
}

std::vector<int64_t> Tracker::end() {
  geometry_ = {};
  return end_tracks();
}

std::vector<int64_t> Tracker::end_tracks() {
  std::vector<int64_t> ids;
  for (const Track& track : std::exchange(tracks_, {}))
    if (track.id) ids.push_back(track.id);
  return ids;
}

Tracker::Change Tracker::judge_change(const Image& image) {
  const GreyView luma = image.luma;
  const std::array geometry = {float(luma.width), float(luma.height), image.scale_x, image.scale_y};
  std::swap(outline_, last_outline_);
  outline_.read(luma, std::max(luma.width / kOutlineColumns, 1),
                std::max(luma.height / (kOutlineRows * kOutlineLines), 1), kOutlineLines);
  if (std::exchange(geometry_, geometry) != geometry) return Change::kCut;
  if (likeness(last_outline_, outline_) >= kLargeChangeLikeness) return Change::kOrdinary;
  for (const int down : {0, -1, 1})  // a quick pan is no cut
    for (const int across : {0, -1, 1})
      if (likeness(last_outline_, outline_, across, down) >= kCutLikeness) return Change::kLarge;
  return Change::kCut;
}

// Looks for each known face where it is expected. Returns the places around those that have just gone missing.
std::vector<Region> Tracker::follow(const Search& frame, double last_time) {
  std::vector<Region> around_lost;
  Candidates expected;
  for (const Track& track : tracks_) expected.push_back(track.expected(time_));
  if (model_->has_verifiers() && !tracks_.empty()) {
    Search alone = frame;
    if (tracks_.size() < 16) alone.settings.threads = 1;
    Candidates found = expected;
    model_->verify(alone, found);
    std::vector<float> surprise;
    for (size_t index = 0; index < found.size(); ++index)
      surprise.push_back(1 - iou(found[index], expected[index]) + (tracks_[index].seen_at == last_time ? 0.f : 1.f));
    // Where two tracks land on one face, it goes to the one that had it, or else expected it best.
    std::vector<size_t> order(found.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](size_t index) { return surprise[index]; });
    for (const size_t index : order) {
      Search lenient = frame;
      lenient.settings.threshold = tracks_[index].bar(frame.settings.threshold, time_);
      if (is_wanted(found[index], lenient) && !is_seen_already(found[index]))
        tracks_[index].observe(found[index], frame.settings.threshold, time_);
    }
  }
  for (size_t index = 0; index < tracks_.size(); ++index)
    if (tracks_[index].seen_at == last_time) around_lost.push_back(around(expected[index]));
  return around_lost;
}

void Tracker::discover(const Search& frame, const std::vector<Region>& regions) {
  Candidates known, found;
  for (const Track& track : tracks_)
    if (track.seen_at == time_) known.push_back(track.shown);
  for (const Region& region : regions) {
    Search search = frame;
    search.region = region;
    search.known = known;
    search.settings.threads = useful_threads(frame.settings.threads, area_within(region, frame.image) / 4);
    std::ranges::copy_if(model_->search(search), std::back_inserter(found),
                         [&](const Candidate& face) { return is_wanted(face, frame); });
  }
  std::ranges::stable_sort(found, std::greater{}, &Candidate::score);
  for (const Candidate& face : found) {
    if (is_seen_already(face)) continue;
    const auto distance = [&](const Track& track) {
      return track.seen_at == time_ ? kUnbounded : track.distance_to(face, time_);
    };
    const auto nearest = std::ranges::min_element(tracks_, {}, distance);
    if (nearest != tracks_.end() && distance(*nearest) < kFarthestReturn) {
      nearest->observe(face, frame.settings.threshold, time_);
    } else {
      tracks_.emplace_back(face, time_);
    }
  }
}

bool Tracker::is_seen_already(const Candidate& face) const {
  return std::ranges::any_of(
      tracks_, [&](const Track& track) { return track.seen_at == time_ && is_same_face(face, track.shown); });
}

void Tracker::report(const Search& frame, bool searched_whole, Report& result) {
  for (Track& track : tracks_) track.misses = track.seen_at == time_ ? 0 : track.misses + 1;
  std::erase_if(tracks_, [&](const Track& track) {
    if (!track.id) return track.misses > 0;
    const bool over = track.misses > 1 && time_ - track.seen_at > kMemorySeconds;
    if (over) result.ended.push_back(track.id);
    return over;
  });
  for (Track& track : tracks_) {
    // A doubtful newcomer has to be seen in a second frame.
    const bool convincing = track.shown.score >= frame.settings.threshold + kBeyondDoubt || track.born_at < time_;
    if (!track.id && (convincing || searched_whole)) track.id = ++last_id_;
    if (!track.misses) track.shown.quality = quality_of(frame.image, track.shown, model_->gives_landmarks());
    if (track.id) {
      Faces& kind = track.misses ? result.hidden : result.seen;
      kind.faces.push_back(track.shown);
      kind.ids.push_back(track.id);
    } else {
      result.unconfirmed.push_back(track.shown);
    }
  }
}

}  // namespace facescan
