#include "detect/model.hpp"

#include "stages/merge.hpp"
#include "stages/papers/mct_scan.hpp"
#include "stages/papers/sgi_scan.hpp"
#include "stages/trees.hpp"

namespace facescan {
namespace {

constexpr size_t kMaxStages = 32;
constexpr float kSizeGive = 0.85f, kRoughSizeGive = 0.72f;

std::unique_ptr<const Stage> make_stage(const StageSpec& spec) {
  if (spec.kind == "trees") return std::make_unique<TreeScan>(spec);
  if (spec.kind == "sgi") return std::make_unique<SgiScan>(spec);
  if (spec.kind == "mct") return std::make_unique<MctScan>(spec);
  if (spec.kind == "network") return std::make_unique<Verifier>(spec, Verifier::Input::kPixels);
  if (spec.kind == "cell-network") return std::make_unique<Verifier>(spec, Verifier::Input::kCells);
  if (spec.kind == "merge") return std::make_unique<Merge>(spec);
  spec.fail("its kind, '" + spec.kind + "', is unknown to this version of pyfacescan");
}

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
    if (stage.role == Stage::Role::kSift) {
      const auto* trees = dynamic_cast<const TreeScan*>(stages_.front().get());
      if (stages_.size() != 2 || !trees || trees->window_cells() + 2 * kPlaneReach < kCellPatchSize)
        spec.fail("a network on cells comes straight after trees with a window of 12 cells or more");
    }
    if (stage.role == Stage::Role::kVerify) verifiers_.push_back(static_cast<const Verifier*>(&stage));
  }
}

Candidates Model::search(const Search& search) const {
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
  for (const Verifier* verifier : verifiers_) {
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
  profile.entry("integrals");
  profile.entry("cell planes");
  for (const auto& stage : stages_) profile.entry(stage->name);
}

bool is_wanted(const Candidate& face, const Search& search) {
  const bool on_image =
      face.x > 0 && face.y > 0 && face.x < search.image.display_width() && face.y < search.image.display_height();
  return face.score > search.settings.threshold && on_image && has_size(face, search.settings, kSizeGive);
}

}  // namespace facescan
