// A list of stages, and the ways to run it.
#pragma once

#include <memory>

#include "stages/stage.hpp"

namespace facescan {

class Model {
 public:
  explicit Model(std::span<const StageSpec> specs);

  // Every candidate that leaves the last stage.
  Candidates search(const Search& whole) const { return search(whole, {&whole.region, 1}); }
  // The same from several regions. Each is scanned alone, and their candidates go through the rest together.
  Candidates search(Search search, std::span<const Region> regions) const;
  // Runs only the verifiers, on boxes from elsewhere. They keep their order, and a rejected one scores -kUnbounded.
  void verify(const Search& search, Candidates& faces) const;
  bool has_verifiers() const { return !verifiers_.empty(); }
  bool gives_landmarks() const { return has_verifiers() && verifiers_.back()->gives_landmarks(); }
  // Puts the stages into a profile in their order, whichever of them then run.
  void list_stages(Profile& profile) const;

 private:
  Candidates scan(Search search, const Region& region) const;

  std::vector<std::unique_ptr<const Stage>> stages_;
  size_t scan_stages_ = 1;  // the scan, and the sift that reads its planes
  std::vector<const Stage*> verifiers_;
};

// Whether a candidate is a face that the settings ask for. A size is an estimate, so its limits have some give.
bool is_wanted(const Candidate& face, const Search& search);

}  // namespace facescan
