// A list of stages, and the ways to run it.
#pragma once

#include <memory>

#include "stages/stage.hpp"

namespace facescan {

class Model {
 public:
  explicit Model(std::span<const StageSpec> specs);

  // Every candidate that leaves the last stage.
  Candidates search(const Search& search) const;
  bool gives_landmarks() const { return landmarks_; }

 private:
  std::vector<std::unique_ptr<const Stage>> stages_;
  bool landmarks_ = false;
};

// Whether a candidate is a face that the settings ask for. A size is an estimate, so its limits have some give.
bool is_wanted(const Candidate& face, const Search& search);

}  // namespace facescan
