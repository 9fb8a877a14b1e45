#include "tracking/patrol.hpp"

namespace facescan {
namespace {

constexpr double kRoundSeconds = 0.125;
constexpr int kRoundsPerSweep = 16;
// In smallest faces:
constexpr float kCell = 0.25f, kBand = 8, kLargeFace = 2, kMargin = 0.5f;
constexpr float kOwnChanges = 1.2f;  // times a known face's box
constexpr int kLinesPerCell = 2, kGapCells = 10;

}  // namespace

void Patrol::restart(const Search& search) {
  const Image& image = search.image;
  const auto pixels = [&](float faces, float scale) {
    return int(std::clamp(search.settings.min_face * faces / scale, 1.f, 1e5f));
  };
  cell_width_ = std::min(pixels(kCell, image.scale_x), image.luma.width);
  line_step_ = pixels(kCell / kLinesPerCell, image.scale_y);
  const int bands = std::max(image.luma.height / pixels(kBand, image.scale_y), 1), cell = kLinesPerCell * line_step_;
  band_height_ = ((image.luma.height + bands - 1) / bands + cell - 1) / cell * cell;
  references_.resize((image.luma.height + band_height_ - 1) / band_height_);
  for (int band = 0; band < int(references_.size()); ++band) read_band(image, band, references_[band]);
  changed_.reset();
  stops_due_ = stop_ = round_ = 0;
}

void Patrol::read_band(const Image& image, int band, Thumbnail& thumbnail) const {
  const int top = band * band_height_, bottom = std::min(top + band_height_, image.luma.height);
  thumbnail.read(image, top, bottom, cell_width_, line_step_, kLinesPerCell);
}

std::vector<Region> Patrol::advance(const Search& search, double seconds) {
  std::vector<Region> regions;
  const int bands = int(references_.size()), stops = bands + 1;
  // When frames are slower than rounds, the sweep keeps its pace by taking a larger share of each.
  const int rounds_per_sweep = int(std::clamp<double>(kRoundsPerSweep * kRoundSeconds / seconds, 1, kRoundsPerSweep));
  for (stops_due_ += std::min(seconds / kRoundSeconds, 1.) * stops; stops_due_ >= 1; --stops_due_) {
    const bool whole = (round_ + stop_ * rounds_per_sweep / stops) % rounds_per_sweep == rounds_per_sweep - 1;
    if (stop_ < bands) {
      visit_band(search, stop_++, whole, regions);
    } else {
      visit_frame(search, whole, regions);
      stop_ = 0;
      round_ = (round_ + 1) % rounds_per_sweep;
    }
  }
  return regions;
}

// A known face's own movements call for no search.
void Patrol::ignore_known(const Search& search, int band) {
  const float across = float(cell_width_) * search.image.scale_x,
              down = float(kLinesPerCell * line_step_) * search.image.scale_y;
  const float top = float(band * band_height_) * search.image.scale_y;
  const auto edge = [](float cells, int count) { return int(std::clamp(cells + 0.5f, 0.f, float(count))); };
  for (const Candidate& face : search.known) {
    const float half_width = kOwnChanges * face.width / 2, half_height = kOwnChanges * face.height / 2;
    copy_cells(
        fresh_,
        {edge((face.x - half_width) / across, fresh_.columns), edge((face.y - half_height - top) / down, fresh_.rows),
         edge((face.x + half_width) / across, fresh_.columns), edge((face.y + half_height - top) / down, fresh_.rows)},
        references_[band]);
  }
}

void Patrol::visit_band(const Search& search, int band, bool whole, std::vector<Region>& regions) {
  const Image& image = search.image;
  const float min_face = search.settings.min_face, margin = kMargin * min_face;
  const float across = float(cell_width_) * image.scale_x, down = float(kLinesPerCell * line_step_) * image.scale_y;
  const float top = float(band * band_height_) * image.scale_y, bottom = top + float(band_height_) * image.scale_y;
  if (whole) regions.push_back({.top = top, .bottom = bottom, .largest = kLargeFace * min_face});
  read_band(image, band, fresh_);
  ignore_known(search, band);
  for (const CellBox& box : take_changes(references_[band], fresh_, kGapCells)) {
    const Region change{float(box.left) * across, top + float(box.top) * down, float(box.right) * across,
                        top + float(box.bottom) * down};
    const Region before = changed_.value_or(change);
    changed_ = {std::min(before.left, change.left), std::min(before.top, change.top),
                std::max(before.right, change.right), std::max(before.bottom, change.bottom)};
    if (!whole)
      regions.push_back({change.left - margin, std::max(change.top - margin, top), change.right + margin,
                         std::min(change.bottom + margin, bottom), 0, kLargeFace * min_face});
  }
}

void Patrol::visit_frame(const Search& search, bool whole, std::vector<Region>& regions) {
  const float smallest = kLargeFace * search.settings.min_face;
  if (whole) {
    regions.push_back({.smallest = smallest});
  } else if (changed_) {
    // A face that comes into view changes a good part of its own area.
    const float extent = std::max(changed_->right - changed_->left, changed_->bottom - changed_->top);
    const float margin = smallest / 2;
    regions.push_back({changed_->left - margin, changed_->top - margin, changed_->right + margin,
                       changed_->bottom + margin, smallest, 2 * extent});
  }
  changed_.reset();
}

}  // namespace facescan
