#include "detect/turned_image.hpp"

#include "base/turns.hpp"

namespace facescan {
namespace {

Pixels upright_view(const Image& image, int turn) {
  const GreyView luma = image.luma;
  const auto bytes = [&](std::pair<int, int> step) { return step.first + step.second * luma.bytes_per_row; };
  const int first_x = turn == 1 || turn == 2 ? luma.width - 1 : 0, first_y = turn >= 2 ? luma.height - 1 : 0;
  Pixels view{luma.data + bytes({first_x, first_y}),
              luma.width,
              luma.height,
              1,
              bytes(turned(0, 1, turn)),
              bytes(turned(1, 0, turn)),
              0,
              image.limited_range,
              image.scale_x,
              image.scale_y};
  if (turn & 1) std::swap(view.width, view.height), std::swap(view.scale_x, view.scale_y);
  return view;
}

}  // namespace

TurnedImage::TurnedImage(const Search& search, int turn)
    : turn_(turn), picture_width_(search.image.display_width()), picture_height_(search.image.display_height()) {
  thread_local Buffer<uint8_t> storage;
  search.image.need_all(search.settings.threads);
  image_ = luma_image(upright_view(search.image, turn), storage, search.settings.threads);
}

Region TurnedImage::from_picture(const Region& region) const {
  const auto corner = [&](float x, float y) {
    const auto [across, down] = turned(x - picture_width_ / 2, y - picture_height_ / 2, turning_back(turn_));
    return std::pair{across + image_.display_width() / 2, down + image_.display_height() / 2};
  };
  const auto [x0, y0] = corner(region.left, region.top);
  const auto [x1, y1] = corner(region.right, region.bottom);
  return {std::min(x0, x1), std::min(y0, y1), std::max(x0, x1), std::max(y0, y1), region.smallest, region.largest};
}

void TurnedImage::to_picture(Candidate& face) const {
  const auto [across, down] = turned(face.x - image_.display_width() / 2, face.y - image_.display_height() / 2, turn_);
  face.x = across + picture_width_ / 2;
  face.y = down + picture_height_ / 2;
  if (turn_ & 1) std::swap(face.width, face.height);
  face.turn = uint8_t(turn_);
}

}  // namespace facescan
