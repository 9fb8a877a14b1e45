#include "detect/detect.hpp"

#include "base/turns.hpp"
#include "detect/quality.hpp"
#include "image/lazy_luma.hpp"

namespace facescan {

Search start_search(const Pixels& pixels, Settings settings, Profile* profile) {
  thread_local LazyLuma luma;
  if (profile) profile->restart();
  settings.threads = useful_threads(settings.threads, double(pixels.width) * pixels.height);
  const Search search{.image = luma.start(pixels, settings.threads), .settings = settings, .profile = profile};
  search.lap("luma");
  return search;
}

Candidates detect(const Model& model, const Pixels& pixels, const Settings& settings, Profile* profile) {
  const Search search = start_search(pixels, settings, profile);
  search.image.need_all(search.settings.threads);
  search.lap("luma");
  Candidates faces = model.search(search);
  std::erase_if(faces, [&](const Candidate& face) { return !is_wanted(face, search); });
  for (Candidate& face : faces) face.quality = quality_of(search.image, face, model.gives_landmarks());
  return faces;
}

void verify(const Model& model, const Pixels& pixels, const Settings& settings, Candidates& faces) {
  Search search = start_search(pixels, settings, nullptr);
  search.leniency = kUnbounded;
  const Candidates given = faces;
  for (uint8_t turn = 0; turn < (settings.any_orientation ? kTurns : 1); ++turn) {
    Candidates turned_faces = given;
    for (Candidate& face : turned_faces) face.turn = turn;
    model.verify(search, turned_faces);
    for (size_t index = 0; index < faces.size(); ++index)
      if (!turn || turned_faces[index].score > faces[index].score) faces[index] = turned_faces[index];
  }
  for (Candidate& face : faces) face.quality = quality_of(search.image, face, model.gives_landmarks());
}

}  // namespace facescan
