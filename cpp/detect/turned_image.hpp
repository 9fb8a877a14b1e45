// A copy of the luma in which faces of one turn are upright, for a scan that cannot turn itself.
#pragma once

#include "stages/search.hpp"

namespace facescan {

class TurnedImage {
 public:
  // The copy lasts until this thread makes its next.
  TurnedImage(const Search& search, int turn);

  const Image& image() const { return image_; }
  Region from_picture(const Region& region) const;
  void to_picture(Candidate& face) const;

 private:
  int turn_;
  float picture_width_, picture_height_;
  Image image_;
};

}  // namespace facescan
