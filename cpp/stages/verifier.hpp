// A network looks at each candidate, scores it, corrects its box and places its landmarks.
#pragma once

#include "nn/network.hpp"
#include "stages/stage.hpp"

namespace facescan {

class Verifier : public Stage {
 public:
  enum class Input { kPixels, kCells };

  Verifier(const StageSpec& spec, Input input);
  void run(const Search& search, Candidates& candidates) const override;
  void examine(const Search& search, std::span<Candidate> faces) const override;
  bool gives_landmarks() const override { return landmarks_; }
  int cells_around() const override { return input_ == Input::kCells ? kCellPatchSize : 0; }

 private:
  void look(const Search& search, std::span<Candidate> faces, bool mirrored) const;

  Input input_;
  Network network_;
  float context_, cutoff_, leniency_;
  float doubt_low_, doubt_high_;  // a score between them earns a second, mirrored look at the corrected box
  float carry_;  // the share of the incoming score that is added: two networks seldom make the same mistake
  bool landmarks_;
};

}  // namespace facescan
