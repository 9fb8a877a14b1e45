#include "stages/papers/window_scales.hpp"

#include "image/integral.hpp"

namespace facescan {

WindowScales::WindowScales(const StageSpec& spec, int side, int overhang)
    : side_(side),
      overhang_(overhang),
      first_scale_(spec.number("first_scale", 1, 2)),
      scale_step_(spec.number("scale_step", 1.02, 2)),
      window_per_face_(spec.number("window_per_face", 0.75, 2)),
      face_stretch_(std::sqrt(spec.number("face_aspect", 0.5, 2))),
      score_scale_(spec.number("score_scale", 0, 1e3)),
      score_offset_(spec.number("score_offset", -1e6, 1e6)) {}

Places WindowScales::places(const ScaleAxis& axis) const {
  constexpr double kRounding = 0.01;
  return axis.places({-overhang_, whole_cells(axis.pixels, axis.cell) + overhang_ - side_ + 1}, side_ / 2., kRounding);
}

std::vector<WindowScale> WindowScales::of(const Search& search) const {
  std::vector<WindowScale> scales;
  for (const auto& [size, x, y] : scan_scales(search, {first_scale_, scale_step_, float(side_), window_per_face_})) {
    const Places columns = places(x), rows = places(y);
    if (columns.count() > 0 && rows.count() > 0) scales.push_back({size, x.cell, y.cell, columns, rows});
  }
  return scales;
}

void WindowScales::add_face(const Search& search, const WindowScale& scale, int column, int row, float score,
                            Candidates& candidates) const {
  const double across = scale.cell_width * search.image.scale_x, down = scale.cell_height * search.image.scale_y;
  const Candidate face{.x = float((column + side_ / 2.) * across),
                       .y = float((row + side_ / 2.) * down),
                       .width = float(side_ * across / window_per_face_ / face_stretch_),
                       .height = float(side_ * down / window_per_face_ * face_stretch_),
                       .score = score * score_scale_ + score_offset_};
  if (search.region.holds(face)) candidates.push_back(face);
}

}  // namespace facescan
