#include "tracking/track.hpp"

namespace facescan {
namespace {

constexpr double kVelocitySeconds = 0.08, kSteadySeconds = 0.3, kTrustSeconds = 1.5, kLenientSeconds = 0.18;
constexpr float kRealMove = 0.07f;  // face sizes: a step this large is followed at once
constexpr float kMostLeniency = 2;  // log-odds

// A face may come back this many of its sizes from where it is expected, and further for each second hidden.
constexpr float kFarthestReturn = 1.5f, kReturnPerSecond = 0.7f, kFarthestOfAll = 3.6f;

// Appearances this far apart are one person's. A face that is where it should be may differ by more, as far as it has
// lately been changing while it turned or was covered. One that is out of place is likelier to be someone else's.
constexpr float kAlike = 0.25f, kMostUnrest = 0.22f, kStricterPerSize = 0.04f;
constexpr float kOutOfPlace = 0.5f;  // face sizes
constexpr float kUnrestKeptPerFrame = 0.7f;
constexpr float kUncoveredShare = 0.5f;  // of the log-odds that it has lately reached
constexpr double kRememberSeconds = 0.1, kRememberDoubtfulSeconds = 0.4, kStaleSeconds = 1, kBestFadesSeconds = 10;

// An imprint that differs by less stands in for the networks for this long.
constexpr float kMoving = 0.35f, kStill = 0.15f;
constexpr double kMovingSeconds = 0.25, kStillSeconds = 1, kDoubtfulSeconds = 0.11;

float share_after(double seconds, double time_constant) { return float(1 - std::exp(-seconds / time_constant)); }

}  // namespace

Track::Track(const Image& image, const Sighting& first, float threshold, double time)
    : shown(first.face),
      born_at(time),
      seen_at(time),
      measured_(first.face),
      trust_(first.face.score),
      sure_at_(time),
      usual_size_(first.face.size()),
      last_(first.appearance),
      latest_{first.appearance, time, first.face.quality},
      earlier_(latest_),
      best_(latest_) {
  remember(image, first, threshold, time);
}

Candidate Track::expected(double time) const {
  Candidate face = shown;
  move_by(face, velocity_x_ * float(time - seen_at), velocity_y_ * float(time - seen_at));
  return face;
}

float Track::bar(float threshold, double time) const {
  return time - sure_at_ > kLenientSeconds
             ? threshold
             : threshold - std::clamp(trust_ - threshold - kBeyondDoubt, 0.f, kMostLeniency);
}

// In face sizes. It may have stopped anywhere on its way, though that counts as further.
float Track::distance_to(const Candidate& face, double time) const {
  const Candidate ahead = expected(time);
  const float way_x = ahead.x - shown.x, way_y = ahead.y - shown.y, x = face.x - shown.x, y = face.y - shown.y;
  const float gone = std::clamp((x * way_x + y * way_y) / (way_x * way_x + way_y * way_y + 1e-6f), 0.f, 1.f);
  const float apart = std::min(std::hypot(x - way_x, y - way_y), 1.5f * std::hypot(x - gone * way_x, y - gone * way_y));
  return apart / usual_size_ + 2 * std::abs(std::log(face.size() / usual_size_));
}

float Track::most_unlike(float apart) const {
  const float in_place = std::max(1 - apart / kOutOfPlace, 0.f), far_off = std::clamp(apart - kOutOfPlace, 0.f, 1.5f);
  return kAlike + std::min(unrest_, kMostUnrest) * in_place - kStricterPerSize * far_off;
}

// The memories are tried only until one is plainly alike.
std::optional<float> Track::misfit(const Sighting& sighting, double time) const {
  const float apart = distance_to(sighting.face, time);
  if (apart > std::min(kFarthestReturn + kReturnPerSecond * float(time - seen_at), kFarthestOfAll)) return std::nullopt;
  float unlike = earlier_.appearance.distance(sighting.appearance);
  if (unlike > kAlike / 2) unlike = std::min(unlike, best_.appearance.distance(sighting.appearance));
  if (!misses && unlike > kAlike / 2) unlike = std::min(unlike, last_.distance(sighting.appearance));
  if (unlike > most_unlike(apart)) return std::nullopt;
  return unlike / kAlike + apart / kFarthestReturn + (misses ? 0.5f : 0);
}

void Track::observe(const Image& image, const Sighting& sighting, float threshold, double time) {
  move_to(sighting.face, threshold, time);
  unrest_ = std::max(unrest_, earlier_.appearance.distance(sighting.appearance));
  remember(image, sighting, threshold, time);
}

void Track::remember(const Image& image, const Sighting& sighting, float threshold, double time) {
  const bool confident = sighting.face.score >= threshold + kBeyondDoubt;
  verified_at_ = time;
  // A face that is being covered loses much of its score first, even if what is left is beyond doubt.
  const bool uncovered = confident && sighting.face.score >= kUncoveredShare * trust_;
  if (uncovered) last_ = sighting.appearance;
  imprint_.reset();
  if (confident || id) imprint_.emplace(image, sighting.face);  // a doubtful newcomer has to be verified again
  imprint_seconds_ = confident ? kStillSeconds : kDoubtfulSeconds;
  const Memory now{sighting.appearance, time, sighting.face.quality};
  if (time - latest_.time >= (uncovered ? kRememberSeconds : kRememberDoubtfulSeconds)) {
    earlier_ = time - latest_.time > kStaleSeconds ? now : latest_;
    latest_ = now;
  }
  if (now.quality > best_.quality * (1 - share_after(time - best_.time, kBestFadesSeconds))) best_ = now;
}

std::optional<Candidate> Track::unchanged(const Image& image, double time) const {
  const double age = time - verified_at_;
  if (!imprint_ || misses || age >= imprint_seconds_) return std::nullopt;
  const auto seconds = float(time - seen_at);
  const auto match = imprint_->find(image, measured_.x + velocity_x_ * seconds, measured_.y + velocity_y_ * seconds);
  if (!match || match->difference > (age > kMovingSeconds ? kStill : kMoving)) return std::nullopt;
  return match->face;
}

void Track::move_to(const Candidate& face, float threshold, double time) {
  const double seconds = std::max(time - seen_at, 1e-3);
  const float quick = share_after(seconds, kVelocitySeconds), steady = share_after(seconds, kSteadySeconds);
  velocity_x_ += quick * ((face.x - measured_.x) / float(seconds) - velocity_x_);
  velocity_y_ += quick * ((face.y - measured_.y) / float(seconds) - velocity_y_);
  trust_ = std::max(face.score, trust_ + share_after(seconds, kTrustSeconds) * (face.score - trust_));

  // Small differences are noise and are averaged away; the gain rises steeply with the difference, so nothing lags.
  const float step = std::max(std::hypot(face.x - shown.x, face.y - shown.y), std::abs(face.size() - shown.size()) / 2);
  const float moved = step / (kRealMove * face.size());
  move_towards(shown, face, std::min(steady + moved * moved, 1.f));
  shown.score = face.score;
  shown.quality = face.quality;
  shown.turn = face.turn;
  if (face.score >= threshold) sure_at_ = time;
  usual_size_ += steady * (face.size() - usual_size_);
  unrest_ *= kUnrestKeptPerFrame;
  measured_ = face;
  seen_at = time;
}

}  // namespace facescan
