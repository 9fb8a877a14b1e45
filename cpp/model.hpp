// A list of stages, and the ways to run it.
#pragma once

#include <memory>

#include "stages/verifier.hpp"

namespace facescan {

class Model {
 public:
  explicit Model(std::span<const StageSpec> specs);

  // Every candidate that leaves the last stage.
  Candidates search(const Search& search) const;
  // Null for a model that has no network.
  const Verifier* last_verifier() const { return last_verifier_; }
  bool gives_landmarks() const { return last_verifier_ && last_verifier_->gives_landmarks(); }
  // Puts the stages into a profile in their order, whichever of them then run.
  void list_stages(Profile& profile) const;

 private:
  std::vector<std::unique_ptr<const Stage>> stages_;
  const Verifier* last_verifier_ = nullptr;
};

// Whether a candidate is a face that the settings ask for. A size is an estimate, so its limits have some give.
bool is_wanted(const Candidate& face, const Search& search);

}  // namespace facescan
