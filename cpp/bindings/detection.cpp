#include "bindings/convert.hpp"
#include "tracking/tracker.hpp"

namespace facescan {
namespace {

std::shared_ptr<Model> make_model(const py::iterable& stages) {
  std::vector<StageSpec> specs;
  for (const py::handle stage : stages) specs.push_back(to_spec(stage));
  return std::make_shared<Model>(specs);
}

Search start_search(const Pixels& pixels, Settings settings, Profile* profile) {
  thread_local Buffer<uint8_t> luma;
  if (profile) profile->restart();
  settings.threads = useful_threads(settings.threads, double(pixels.width) * pixels.height);
  const Search search{.image = luma_image(pixels, luma, settings.threads), .settings = settings, .profile = profile};
  search.lap("luma");
  return search;
}

py::tuple detect(const Model& model, const py::tuple& image, const Settings& settings, Profile* profile) {
  const Pixels pixels = to_pixels(image);
  Search search{};
  Candidates faces;
  without_gil([&] {
    search = start_search(pixels, settings, profile);
    faces = model.search(search);
    std::erase_if(faces, [&](const Candidate& face) { return !is_wanted(face, search); });
  });
  return to_arrays(faces, search.image, model.gives_landmarks());
}

py::tuple update(Tracker& tracker, const py::tuple& image, const Settings& settings, double time, Profile* profile) {
  const Pixels pixels = to_pixels(image);
  Search frame{};
  Tracker::Faces found;
  without_gil([&] {
    frame = start_search(pixels, settings, profile);
    found = tracker.update(frame, time);
  });
  const py::tuple arrays = to_arrays(found.faces, frame.image, tracker.model().gives_landmarks());
  py::array_t<int64_t> ids(py::ssize_t(found.ids.size()));
  std::ranges::copy(found.ids, ids.mutable_data());
  return py::make_tuple(arrays[0], arrays[1], arrays[2], ids);
}

// For training: the centre, width, height and log-odds of all that leaves the last stage, unclipped.
py::array_t<float> candidates(const Model& model, const py::tuple& image, const Settings& settings) {
  const Pixels pixels = to_pixels(image);
  Candidates faces;
  without_gil([&] { faces = model.search(start_search(pixels, settings, nullptr)); });
  py::array_t<float> rows({py::ssize_t(faces.size()), py::ssize_t(5)});
  float* row = rows.mutable_data();
  for (const Candidate& face : faces)
    for (const float value : {face.x, face.y, face.width, face.height, face.score}) *row++ = value;
  return rows;
}

py::dict stage_figures(const Profile& profile) {
  py::dict stages;
  for (const auto& entry : profile.entries())
    stages[py::str(entry.name)] = py::make_tuple(entry.seconds, entry.survivors);
  return stages;
}

}  // namespace

void bind_detection(py::module_& module) {
  py::class_<Settings>(module, "Settings")
      .def(py::init<float, float, float, int>(), py::arg("min_face"), py::arg("max_face") = kUnbounded,
           py::arg("threshold") = -kUnbounded, py::arg("threads") = 1);
  py::class_<Profile>(module, "Profile", "Pass one as `profile=` to learn where the time of that call went.")
      .def(py::init())
      .def_property_readonly("stages", stage_figures, "Stage name -> (seconds, survivors or None), in order.");
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def(py::init(&make_model))
      .def("detect", detect)
      .def("candidates", candidates);
  py::class_<Tracker>(module, "Tracker").def(py::init<std::shared_ptr<Model>>()).def("update", update);
}

}  // namespace facescan
