#include "image/chroma.hpp"

#include <cstring>

#include "simd/dispatch.hpp"

namespace facescan {
namespace {

int sample_under(const Ruler& ruler, int point, double samples_per_pixel, int samples) {
  return int(std::clamp((ruler.origin + (ruler.first + point) * ruler.step) * samples_per_pixel, 0., samples - 1.));
}

}  // namespace

void sample_chroma(const Image& image, Ruler across, Ruler down, float gain, uint8_t* lines, ptrdiff_t bytes_per_line) {
  const ColourView& colour = image.colour;
  if (!colour.width) {
    for (int line = 0; line < down.count; ++line) std::memset(lines + line * bytes_per_line, 128, 2 * across.count);
    return;
  }
  thread_local Buffer<ptrdiff_t> storage;
  ptrdiff_t* columns = storage.room_for(across.count);
  const double density_x = double(colour.width) / image.luma.width,
               density_y = double(colour.height) / image.luma.height;
  for (int point = 0; point < across.count; ++point)
    columns[point] = sample_under(across, point, density_x, colour.width) * colour.bytes_per_pixel;
  thread_local Buffer<int32_t> row_storage;
  int32_t* rows = row_storage.room_for(down.count);
  for (int line = 0; line < down.count; ++line) rows[line] = sample_under(down, line, density_y, colour.height);
  kernels().sample_chroma(colour, {columns, rows, across.count, down.count}, gain, lines, bytes_per_line);
}

}  // namespace facescan
