#include "bindings/convert.hpp"
#include "detect/detect.hpp"
#include "tracking/tracker.hpp"

namespace facescan {
namespace {

std::shared_ptr<Model> make_model(const py::iterable& stages) {
  std::vector<StageSpec> specs;
  for (const py::handle stage : stages) specs.push_back(to_spec(stage));
  return std::make_shared<Model>(specs);
}

py::tuple detected(const Model& model, const py::tuple& image, const Settings& settings, Profile* profile) {
  const Pixels pixels = to_pixels(image);
  Candidates faces;
  without_gil([&] { faces = detect(model, pixels, settings, profile); });
  return to_arrays(faces, pixels, model.gives_landmarks());
}

py::tuple verified(const Model& model, const py::tuple& image, const Settings& settings, const Dense<float>& boxes) {
  const Pixels pixels = to_pixels(image);
  const auto rows = boxes.unchecked<2>();
  Candidates faces;
  for (py::ssize_t row = 0; row < rows.shape(0); ++row) {
    const float left = rows(row, 0), top = rows(row, 1), right = rows(row, 2), bottom = boxes.at(row, 3);
    faces.push_back({(left + right) / 2, (top + bottom) / 2, std::max(right - left, 1.f), std::max(bottom - top, 1.f)});
  }
  without_gil([&] { verify(model, pixels, settings, faces); });
  return to_arrays(faces, pixels, model.gives_landmarks());
}

// The faces seen, hidden and unconfirmed, the ids that ended, and whether it was a cut. Most frames have no hidden or
// unconfirmed face, and arrays take longer to make than a still frame to track, so those two are then None.
py::tuple update(Tracker& tracker, const py::tuple& image, const Settings& settings, std::optional<double> time,
                 Profile* profile) {
  const Pixels pixels = to_pixels(image);
  Tracker::Report report;
  without_gil([&] { report = tracker.update(pixels, settings, time, profile); });
  const bool landmarks = tracker.model().gives_landmarks();
  const auto with_ids = [&](const Tracker::Faces& found) {
    return to_arrays(found.faces, pixels, landmarks,
                     py::array_t<int64_t>(py::ssize_t(found.ids.size()), found.ids.data()));
  };
  py::object hidden = py::none(), unconfirmed = py::none();
  if (!report.hidden.ids.empty()) hidden = with_ids(report.hidden);
  if (!report.unconfirmed.empty()) unconfirmed = to_arrays(report.unconfirmed, pixels, landmarks);
  return py::make_tuple(with_ids(report.seen), hidden, unconfirmed, report.ended, report.cut);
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
  module.attr("MEMORY_SECONDS") = kMemorySeconds;
  py::class_<Settings>(module, "Settings")
      .def(py::init<float, float, float, int, bool>(), py::arg("min_face"), py::arg("max_face") = kUnbounded,
           py::arg("threshold") = -kUnbounded, py::arg("threads") = 1, py::arg("any_orientation") = false);
  py::class_<Profile>(module, "Profile", "Pass one as `profile=` to learn where the time of that call went.")
      .def(py::init())
      .def_property_readonly("stages", stage_figures, "Stage name -> (seconds, survivors or None), in order.");
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def(py::init(&make_model))
      .def_property_readonly("has_verifiers", &Model::has_verifiers)
      .def_property_readonly("gives_landmarks", &Model::gives_landmarks)
      .def("detect", detected)
      .def("verify", verified)
      .def("candidates", candidates);
  py::class_<Tracker>(module, "Tracker")
      .def(py::init<std::shared_ptr<Model>>())
      .def("update", update)
      .def("end", &Tracker::end);
}

}  // namespace facescan
