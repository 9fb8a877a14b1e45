// A model is a list of stages. Each adds to, thins or corrects the candidates of the one before.
#pragma once

#include <string>

#include "base/spec.hpp"
#include "stages/search.hpp"

namespace facescan {

class Stage {
 public:
  // A sift reads the planes that the scan leaves. A verifier reads the image, so it can judge a box from anywhere.
  enum class Role { kScan, kSift, kVerify, kMerge };

  Stage(const StageSpec& spec, Role stage_role) : name(spec.name), role(stage_role) {}
  virtual ~Stage() = default;

  // A stage is immutable, so threads share it; its scratch memory is thread-local.
  virtual void run(const Search& search, Candidates& candidates) const = 0;
  // Of a verifier: scores and corrects, and drops nothing. A face below the cutoff scores -kUnbounded.
  virtual void examine(const Search&, std::span<Candidate>) const {}
  virtual bool gives_landmarks() const { return false; }
  // Of a scan: whether it looks at every turn when the settings ask. Otherwise it is given turned images.
  virtual bool turns_itself() const { return false; }
  // The side of the square of cells around a candidate that a scan leaves in Search::planes, or that a sift reads.
  virtual int cells_around() const { return 0; }

  // Makes its laps known to a profile, in their order.
  void list(Profile& profile) const {
    if (role == Role::kScan) list_plane_laps(profile);
    profile.entry(name);
  }

  const std::string name;
  const Role role;
};

}  // namespace facescan
