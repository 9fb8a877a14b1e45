#include "detect/model.hpp"

#include "stages/kinds.hpp"

namespace facescan {
namespace {

constexpr size_t kMaxStages = 32;
constexpr float kSizeGive = 0.85f, kRoughSizeGive = 0.72f;

bool has_size(const Candidate& face, const Settings& settings, float give) {
  return face.size() >= settings.min_face * give && face.size() * give <= settings.max_face;
}

bool is_known(const Candidate& face, const Search& search) {
  return std::ranges::any_of(search.known, [&](const Candidate& known) { return is_same_face(face, known); });
}

}  // namespace

Model::Model(std::span<const StageSpec> specs) {
  if (specs.empty() || specs.size() > kMaxStages) throw std::invalid_argument("a model has 1 to 32 stages");
  for (const StageSpec& spec : specs) {
    const Stage& stage = *stages_.emplace_back(make_stage(spec));
    if ((stage.role == Stage::Role::kScan) != (stages_.size() == 1)) spec.fail("the first stage, and no other, scans");
    if (stage.role == Stage::Role::kSift && (stages_.size() != 2 || stages_[0]->cells_around() < stage.cells_around()))
      spec.fail("it must come straight after a scan that leaves " + std::to_string(stage.cells_around()) +
                " cells around each candidate");
    if (stage.role == Stage::Role::kVerify) verifiers_.push_back(&stage);
  }
}

Candidates Model::search(Search search) const {
  thread_local ScanPlanes planes;
  search.planes = &planes;
  Candidates candidates;
  for (const auto& stage : stages_) {
    stage->run(search, candidates);
    std::erase_if(candidates, [&](const Candidate& face) {
      return !has_size(face, search.settings, kRoughSizeGive) || is_known(face, search);
    });
    search.lap(stage->name, candidates.size());
  }
  return candidates;
}

void Model::verify(const Search& search, Candidates& faces) const {
  const auto is_alive = [](const Candidate& face) { return face.score > -kUnbounded; };
  for (Candidate& face : faces) face.score = 0;
  for (const Stage* verifier : verifiers_) {
    Candidates alive;
    std::ranges::copy_if(faces, std::back_inserter(alive), is_alive);
    verifier->examine(search, alive);
    auto examined = alive.begin();
    for (Candidate& face : faces)
      if (is_alive(face)) face = *examined++;
    search.lap(verifier->name);
  }
}

void Model::list_stages(Profile& profile) const {
  for (const auto& stage : stages_) stage->list(profile);
}

bool is_wanted(const Candidate& face, const Search& search) {
  const bool on_image =
      face.x > 0 && face.y > 0 && face.x < search.image.display_width() && face.y < search.image.display_height();
  return face.score > search.settings.threshold && on_image && has_size(face, search.settings, kSizeGive);
}

}  // namespace facescan
