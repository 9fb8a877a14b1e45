#include "tracking/track.hpp"

namespace facescan {
namespace {

constexpr double kVelocitySeconds = 0.08, kSteadySeconds = 0.3, kTrustSeconds = 1.5, kLenientSeconds = 0.18;
constexpr float kRealMove = 0.07f;  // face sizes: a step this large is followed at once
constexpr float kMostLeniency = 2;  // log-odds

float share_after(double seconds, double time_constant) { return float(1 - std::exp(-seconds / time_constant)); }

}  // namespace

Candidate Track::expected(double time) const {
  Candidate face = shown;
  face.x += velocity_x_ * float(time - seen_at);
  face.y += velocity_y_ * float(time - seen_at);
  return face;
}

void Track::observe(const Candidate& face, float threshold, double time) {
  const double seconds = std::max(time - seen_at, 1e-3);
  const float turn = share_after(seconds, kVelocitySeconds);
  velocity_x_ += turn * ((face.x - measured_.x) / float(seconds) - velocity_x_);
  velocity_y_ += turn * ((face.y - measured_.y) / float(seconds) - velocity_y_);
  trust_ = std::max(face.score, trust_ + share_after(seconds, kTrustSeconds) * (face.score - trust_));

  // Small differences are noise and are averaged away; the gain rises steeply with the difference, so nothing lags.
  const float step = std::max(std::hypot(face.x - shown.x, face.y - shown.y), std::abs(face.size() - shown.size()) / 2);
  const float moved = step / (kRealMove * face.size());
  move_towards(shown, face, std::min(share_after(seconds, kSteadySeconds) + moved * moved, 1.f));
  shown.score = face.score;
  if (face.score >= threshold) sure_at_ = time;
  usual_size_ += share_after(seconds, kSteadySeconds) * (face.size() - usual_size_);
  measured_ = face;
  seen_at = time;
}

float Track::bar(float threshold, double time) const {
  return time - sure_at_ > kLenientSeconds
             ? threshold
             : threshold - std::clamp(trust_ - threshold - kBeyondDoubt, 0.f, kMostLeniency);
}

float Track::distance_to(const Candidate& face, double time) const {
  const Candidate ahead = expected(time);
  const float apart =
      std::min(std::hypot(face.x - ahead.x, face.y - ahead.y), 1.5f * std::hypot(face.x - shown.x, face.y - shown.y));
  return apart / usual_size_ + 2 * std::abs(std::log(face.size() / usual_size_));
}

}  // namespace facescan
