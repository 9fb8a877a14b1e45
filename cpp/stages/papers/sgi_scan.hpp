// Miyama's scan: a linear SVM over the SGI features of every window, behind smaller ones that reject most windows
// early.
#pragma once

#include "stages/papers/window_scales.hpp"
#include "stages/stage.hpp"

namespace facescan {

class SgiScan : public Stage {
 public:
  explicit SgiScan(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;

 private:
  SvmTables tables(float face_size) const;

  WindowScales scales_;
  bool early_exit_;
  float contrast_floor_, cutoff_;
  std::vector<float> band_sizes_;  // the face sizes at which the next set of weights takes over
  std::vector<int32_t> ends_;
  std::vector<uint8_t> cells_;
  std::vector<float> weights_, biases_;
};

}  // namespace facescan
