// A list of stages, and the ways to run it.
#pragma once

#include <memory>

#include "stages/stage.hpp"

namespace facescan {

class Model {
 public:
  explicit Model(std::span<const StageSpec> specs);

  // Every candidate that leaves the last stage.
  Candidates search(Search search) const;
  // Runs only the verifiers, on boxes from elsewhere. They keep their order, and a rejected one scores -kUnbounded.
  void verify(const Search& search, Candidates& faces) const;
  bool has_verifiers() const { return !verifiers_.empty(); }
  bool gives_landmarks() const { return has_verifiers() && verifiers_.back()->gives_landmarks(); }
  // Puts the stages into a profile in their order, whichever of them then run.
  void list_stages(Profile& profile) const;

 private:
  std::vector<std::unique_ptr<const Stage>> stages_;
  std::vector<const Stage*> verifiers_;
};

// Whether a candidate is a face that the settings ask for. A size is an estimate, so its limits have some give.
bool is_wanted(const Candidate& face, const Search& search);

}  // namespace facescan
