// Decides where to look for new faces.
//
// Small faces are most of a search, so they are looked for band by band; one more stop covers the larger ones in the
// whole frame. A round of all stops takes a fixed time, however many frames that is. At each stop only what has changed
// since the last visit is searched, and now and then all of it.
#pragma once

#include "stages/search.hpp"
#include "tracking/thumbnail.hpp"

namespace facescan {

class Patrol {
 public:
  // After a search of the whole frame.
  void restart(const Search& search);
  // The regions that are due, `seconds` after the last frame.
  std::vector<Region> advance(const Search& search, double seconds);

 private:
  void read_band(const Image& image, int band, Thumbnail& thumbnail) const;
  void ignore_known(const Search& search, int band);
  void visit_band(const Search& search, int band, bool whole, std::vector<Region>& regions);
  void visit_frame(const Search& search, bool whole, std::vector<Region>& regions);

  int cell_width_ = 0, line_step_ = 0, band_height_ = 0;  // pixels
  std::vector<Thumbnail> references_;
  Thumbnail fresh_;
  std::optional<Region> changed_;  // around all changes since the last stop for large faces
  double stops_due_ = 0;
  int stop_ = 0, round_ = 0;
};

}  // namespace facescan
