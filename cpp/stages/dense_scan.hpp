// The scan: a dense network on the cell planes of every scale. Each window that it passes says where its face is.
#pragma once

#include "image/cell_planes.hpp"
#include "nn/dense_network.hpp"
#include "stages/stage.hpp"

namespace facescan {

constexpr unsigned kDensePlanes = 1u << int(Plane::kCensus);

// The dense network's input for `rows` rows of the planes from `first_row` on, without their invalid rim.
void pack_lines(const Image& image, const CellPlanes& planes, int first_row, int rows, uint8_t* lines);

class DenseScan : public Stage {
 public:
  explicit DenseScan(const StageSpec& spec);
  void run(const Search& search, Candidates& candidates) const override;
  bool turns_itself() const override { return true; }

 private:
  std::vector<PlaneArea> areas(const Search& search) const;
  int windows_in(int cells) const;
  Candidates scan_band(const Search& search, const CellPlanes& planes, int first_row, int rows) const;

  DenseNetwork network_;
  std::vector<DenseNetwork> turned_networks_;  // from one turn to three; they share the upright one's input
  float face_cells_, first_scale_, scale_step_, gate_cutoff_, cutoff_, leniency_;
};

}  // namespace facescan
