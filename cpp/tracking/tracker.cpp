#include "tracking/tracker.hpp"

#include <utility>

#include "base/turns.hpp"
#include "detect/detect.hpp"
#include "detect/quality.hpp"

namespace facescan {
namespace {

constexpr float kCutLikeness = 0.55f, kLargeChangeLikeness = 0.8f;
constexpr int kOutlineColumns = 16, kOutlineRows = 10, kOutlineLines = 3;
constexpr double kYoungSeconds = 0.3;  // for which a track may turn out to be an older one
// A hidden face is looked for where it is expected: at first on every frame, and then on every third.
constexpr double kFollowCloselySeconds = 0.2, kFollowSeconds = 0.8;
// Video gives a false alarm many tries, and a followed box settles on the best-looking spot. In log-odds.
constexpr float kManyLooks = 0.5f;
// A face gets as many, so the patrol can give up on a weak candidate sooner. That saves a third of its time.
constexpr float kPatrolHaste = 1;

Region around(const Candidate& face, const Settings& settings) {
  const float size = face.size();
  return {face.x - size, face.y - size, face.x + size,
          face.y + size, 0.7f * size,   1.42f * std::max(size, settings.min_face)};
}

bool is_due(const Track& track, double time) {
  const double hidden = time - track.seen_at;
  return !track.misses || hidden < (track.misses % 3 ? kFollowCloselySeconds : kFollowSeconds);
}

// The next turn towards which a face leans, by the line from its eyes to its mouth, if it leans much.
std::optional<uint8_t> leaning_to(const Candidate& face) {
  constexpr float kLeastLean = 0.3f;
  const auto& points = face.landmarks;
  const auto [across, down] = turned(points[6] + points[8] - points[0] - points[2],
                                     points[7] + points[9] - points[1] - points[3], turning_back(face.turn));
  if (std::abs(across) <= kLeastLean * down) return std::nullopt;
  return uint8_t((face.turn + (across < 0 ? 1 : kTurns - 1)) % kTurns);
}

// Verifies leaning faces at the next turn too, and keeps the better.
void try_next_turns(const Model& model, const Search& frame, std::span<const Candidate> expected, Candidates& found) {
  Candidates leaning;
  for (const Candidate& face : expected)
    if (const auto turn = leaning_to(face)) leaning.emplace_back(face).turn = *turn;
  model.verify(frame, leaning);
  auto other = leaning.begin();
  for (size_t index = 0; index < found.size(); ++index)
    if (leaning_to(expected[index])) found[index] = std::ranges::max(found[index], *other++, {}, &Candidate::score);
}

}  // namespace

Tracker::Report Tracker::update(const Pixels& pixels, const Settings& settings, std::optional<double> stamp,
                                Profile* profile) {
  Search frame = start_search(pixels, settings, profile);
  const auto [seconds, is_break] = clock_.advance(stamp);
  time_ = clock_.now();
  const Change change = std::max(judge_change(frame.image), is_break ? Change::kCut : Change::kOrdinary);
  Report result;
  result.cut = change == Change::kCut;
  if (result.cut) result.ended = end_tracks();

  if (change == Change::kOrdinary && model_->has_verifiers()) frame.settings.threshold += kManyLooks;
  frame.lap("change detection");
  if (frame.profile) model_->list_stages(*frame.profile);

  follow(frame);
  Candidates known;
  for (const Track& track : tracks_)
    if (track.seen_at == time_) known.push_back(track.shown);
  frame.known = known;

  std::vector<Region> regions = {Region{}};
  if (change == Change::kOrdinary) {
    regions = patrol_.advance(frame, seconds);
    frame.leniency = -std::clamp(settings.threshold + kPatrolHaste, 0.f, kPatrolHaste);  // none at a low threshold
  } else {
    patrol_.restart(frame);
  }
  frame.lap("change detection");
  for (const Track& track : tracks_) {
    const bool just_lost = track.seen_at != time_ && !track.misses && !track.superseded;
    if (!just_lost || change != Change::kOrdinary) continue;
    regions.push_back(around(track.expected(time_), settings));
    if (track.id) frame.leniency = 0;
  }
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
  outline_.read(image, 0, luma.height, std::max(luma.width / kOutlineColumns, 1),
                std::max(luma.height / (kOutlineRows * kOutlineLines), 1), kOutlineLines);
  if (std::exchange(geometry_, geometry) != geometry) return Change::kCut;
  if (likeness(last_outline_, outline_) >= kLargeChangeLikeness) return Change::kOrdinary;
  for (const int down : {0, -1, 1})  // a quick pan is no cut
    for (const int across : {0, -1, 1})
      if (likeness(last_outline_, outline_, across, down) >= kCutLikeness) return Change::kLarge;
  return Change::kCut;
}

Sighting Tracker::sighting_of(const Search& frame, Candidate face) const {
  face.quality = quality_of(frame.image, face, model_->gives_landmarks());
  return {face, Appearance(frame.image, face, outline_.total() / float(outline_.means.size()))};
}

// Looks for each known face where it is expected: by its pixels while they stay the same, and otherwise with the model.
void Tracker::follow(const Search& frame) {
  if (!model_->has_verifiers()) return;
  std::vector<Track*> changed;
  for (Track& track : tracks_) {
    const std::optional<Candidate> face = track.unchanged(frame.image, time_);
    if (face && is_wanted(*face, frame) && !is_seen_already(*face)) {
      track.move_to(*face, frame.settings.threshold, time_);
    } else if (is_due(track, time_)) {
      changed.push_back(&track);
    }
  }
  frame.lap("tracking");
  if (!changed.empty()) verify(frame, changed);
}

void Tracker::verify(Search frame, std::span<Track* const> tracks) {
  frame.settings.threads = threads_for_faces(frame.settings.threads, tracks.size());
  Candidates expected;
  for (const Track* track : tracks) expected.push_back(track->expected(time_));
  Candidates found = expected;
  model_->verify(frame, found);
  if (frame.settings.any_orientation && model_->gives_landmarks()) try_next_turns(*model_, frame, expected, found);
  std::vector<Sighting> sightings;
  std::vector<Pairing> pairings;
  for (size_t index = 0; index < found.size(); ++index) {
    Search lenient = frame;
    lenient.settings.threshold = tracks[index]->bar(frame.settings.threshold, time_);
    if (!is_wanted(found[index], lenient)) continue;
    sightings.push_back(sighting_of(frame, found[index]));
    if (const auto misfit = tracks[index]->misfit(sightings.back(), time_))
      pairings.push_back({*misfit, tracks[index], sightings.size() - 1});
  }
  assign(frame, sightings, pairings);
  frame.lap("tracking");
}

void Tracker::discover(const Search& frame, std::span<const Region> regions) {
  if (regions.empty()) return;
  std::vector<Sighting> sightings;
  for (const Candidate& face : model_->search(frame, regions))
    if (is_wanted(face, frame)) sightings.push_back(sighting_of(frame, face));

  std::vector<Pairing> pairings;
  for (Track& track : tracks_)
    for (size_t index = 0; track.seen_at != time_ && index < sightings.size(); ++index)
      if (const auto misfit = track.misfit(sightings[index], time_)) pairings.push_back({*misfit, &track, index});
  assign(frame, sightings, pairings);
  for (const Sighting& sighting : sightings)
    if (!is_seen_already(sighting.face)) tracks_.emplace_back(frame.image, sighting, frame.settings.threshold, time_);
}

// Where two tracks could have one face, it goes to the one that it fits better.
void Tracker::assign(const Search& frame, std::span<const Sighting> sightings, std::span<Pairing> pairings) {
  std::ranges::stable_sort(pairings, {}, &Pairing::misfit);
  for (const auto& [misfit, track, index] : pairings) {
    const Sighting& sighting = sightings[index];
    if (track->seen_at == time_ || track->superseded || is_seen_already(sighting.face)) continue;
    Track* const elder = elder_for(*track, sighting);
    track->superseded = elder != nullptr;
    (elder ? elder : track)->observe(frame.image, sighting, frame.settings.threshold, time_);
  }
}

// A face that comes out from behind something is half covered at first, and may pass for a newcomer. If it soon turns
// out to be a hidden track's, it goes back to that.
Track* Tracker::elder_for(const Track& young, const Sighting& sighting) {
  if (time_ - young.born_at > kYoungSeconds) return nullptr;
  Track* elder = nullptr;
  float least = kUnbounded;
  for (Track& track : tracks_) {
    if (!track.id || track.seen_at >= young.born_at) continue;
    if (const float misfit = track.misfit(sighting, time_).value_or(kUnbounded); misfit < least)
      least = misfit, elder = &track;
  }
  return elder;
}

bool Tracker::is_seen_already(const Candidate& face) const {
  return std::ranges::any_of(
      tracks_, [&](const Track& track) { return track.seen_at == time_ && is_same_face(face, track.shown); });
}

void Tracker::report(const Search& frame, bool searched_whole, Report& result) {
  for (Track& track : tracks_) track.misses = track.seen_at == time_ ? 0 : track.misses + 1;
  std::erase_if(tracks_, [&](const Track& track) {
    if (!track.id) return track.misses > 0;
    const bool over = track.superseded || (track.misses > 1 && time_ - track.seen_at > kMemorySeconds);
    if (over) result.ended.push_back(track.id);
    return over;
  });
  for (Track& track : tracks_) {
    // A doubtful newcomer has to be seen in a second frame.
    const bool convincing = track.shown.score >= frame.settings.threshold + kBeyondDoubt || track.born_at < time_;
    if (!track.id && (convincing || searched_whole)) track.id = ++last_id_;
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
