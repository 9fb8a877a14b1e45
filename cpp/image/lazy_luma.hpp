// Luma that is converted only where it is read. The tracker reads little of most frames.
#pragma once

#include <mutex>
#include <vector>

#include "image/image.hpp"

namespace facescan {

class LazyLuma {
 public:
  // Forgets the last image. The result's readers call Image::need first.
  Image start(const Pixels& pixels, int threads);
  void fill(PixelArea area, int threads);

 private:
  void fill_row(int y, uint64_t blocks);

  std::mutex mutex_;
  Pixels pixels_{};
  Buffer<uint8_t> storage_;
  int block_width_ = 0;
  std::vector<uint64_t> filled_;  // for each row, a bit for each block
};

}  // namespace facescan
