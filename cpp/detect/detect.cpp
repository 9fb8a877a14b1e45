#include "detect/detect.hpp"

#include "detect/quality.hpp"

namespace facescan {

Search start_search(const Pixels& pixels, Settings settings, Profile* profile) {
  thread_local Buffer<uint8_t> luma;
  if (profile) profile->restart();
  settings.threads = useful_threads(settings.threads, double(pixels.width) * pixels.height);
  const Search search{.image = luma_image(pixels, luma, settings.threads), .settings = settings, .profile = profile};
  search.lap("luma");
  return search;
}

Candidates detect(const Model& model, const Pixels& pixels, const Settings& settings, Profile* profile) {
  const Search search = start_search(pixels, settings, profile);
  Candidates faces = model.search(search);
  std::erase_if(faces, [&](const Candidate& face) { return !is_wanted(face, search); });
  for (Candidate& face : faces) face.quality = quality_of(search.image, face, model.gives_landmarks());
  return faces;
}

void verify(const Model& model, const Pixels& pixels, const Settings& settings, Candidates& faces) {
  Search search = start_search(pixels, settings, nullptr);
  search.leniency = kUnbounded;
  model.verify(search, faces);
  for (Candidate& face : faces) face.quality = quality_of(search.image, face, model.gives_landmarks());
}

}  // namespace facescan
