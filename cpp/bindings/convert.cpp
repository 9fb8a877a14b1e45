#include "bindings/convert.hpp"

namespace facescan {
namespace {

template <class T>
bool copy_values(const py::array& array, StageSpec::Values& values) {
  if (!py::isinstance<py::array_t<T>>(array)) return false;
  const Dense<T> dense(array);
  values = std::vector<T>(dense.data(), dense.data() + dense.size());
  return true;
}

Pixels view_of(const py::object& first) {
  if (!py::isinstance<py::array_t<uint8_t>>(first)) throw py::type_error("pixels must be a uint8 array");
  const auto array = py::reinterpret_borrow<py::array>(first);
  const py::ssize_t channels = array.ndim() == 3 ? array.shape(2) : array.ndim() == 2;
  if (channels != 1 && channels != 3 && channels != 4) throw py::value_error("pixels must be grey, BGR or BGRA");
  return {static_cast<const uint8_t*>(array.data()),
          int(array.shape(1)),
          int(array.shape(0)),
          int(channels),
          array.strides(0),
          array.strides(1),
          array.ndim() == 3 ? array.strides(2) : 0};
}

}  // namespace

Pixels to_pixels(const py::tuple& given) {
  Pixels pixels = view_of(given[0]);
  pixels.limited_range = given[1].cast<bool>();
  pixels.scale_x = given[2].cast<float>();
  pixels.scale_y = given[3].cast<float>();
  if (const auto chroma = given[4].cast<py::sequence>(); !chroma.empty()) {
    const Pixels cb = view_of(chroma[0]), cr = view_of(chroma[1]);
    if (cb.width != cr.width || cb.height != cr.height || cb.bytes_per_pixel != cr.bytes_per_pixel || !cb.height)
      throw py::value_error("the two planes of chroma must have one layout");
    pixels.chroma = chroma_planes(cb, cr);
  }
  return pixels;
}

StageSpec to_spec(const py::handle& stage) {
  StageSpec spec;
  spec.kind = stage.attr("kind").cast<std::string>();
  spec.name = stage.attr("name").cast<std::string>();
  spec.settings = stage.attr("settings").cast<std::map<std::string, double>>();
  for (const auto& [key, array] : stage.attr("arrays").cast<std::map<std::string, py::array>>()) {
    auto& [shape, values] = spec.arrays[key];
    shape.assign(array.shape(), array.shape() + array.ndim());
    if (!copy_values<int8_t>(array, values) && !copy_values<uint8_t>(array, values) &&
        !copy_values<int16_t>(array, values) && !copy_values<int32_t>(array, values) &&
        !copy_values<float>(array, values))
      spec.fail("'" + key + "' has the wrong type");
  }
  return spec;
}

py::tuple to_arrays(const Candidates& faces, const Pixels& pixels, bool landmarks, py::object ids) {
  const auto count = py::ssize_t(faces.size());
  py::array_t<float> boxes({count, py::ssize_t(4)}), scores(count), qualities(count);
  float *box = boxes.mutable_data(), *score = scores.mutable_data(), *quality = qualities.mutable_data();
  const float width = float(pixels.width) * pixels.scale_x, height = float(pixels.height) * pixels.scale_y;
  for (const Candidate& face : faces) {
    *box++ = std::clamp(face.x - face.width / 2, 0.f, width);
    *box++ = std::clamp(face.y - face.height / 2, 0.f, height);
    *box++ = std::clamp(face.x + face.width / 2, 0.f, width);
    *box++ = std::clamp(face.y + face.height / 2, 0.f, height);
    *score++ = float(1 / (1 + std::exp(-double(face.score))));
    *quality++ = face.quality;
  }
  if (!landmarks) return py::make_tuple(boxes, scores, py::none(), ids, qualities);
  py::array_t<float> points({count, py::ssize_t(kLandmarks), py::ssize_t(2)});
  float* point = points.mutable_data();
  for (const Candidate& face : faces) point = std::ranges::copy(face.landmarks, point).out;
  return py::make_tuple(boxes, scores, points, ids, qualities);
}

}  // namespace facescan
