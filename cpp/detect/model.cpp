#include "detect/model.hpp"

#include "base/turns.hpp"
#include "detect/turned_image.hpp"
#include "stages/kinds.hpp"
#include "stages/merge.hpp"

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

void run_stages(std::span<const std::unique_ptr<const Stage>> stages, const Search& search, Candidates& candidates) {
  for (const auto& stage : stages) {
    stage->run(search, candidates);
    std::erase_if(candidates, [&](const Candidate& face) {
      return !has_size(face, search.settings, kRoughSizeGive) || is_known(face, search);
    });
    search.lap(stage->name, candidates.size());
  }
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
    scan_stages_ += stage.role == Stage::Role::kSift;
    if (stage.role == Stage::Role::kVerify) verifiers_.push_back(&stage);
  }
}

Candidates Model::scan(Search search, const Region& region) const {
  thread_local ScanPlanes planes;
  search.planes = &planes;
  search.region = region;
  const double pixels = region.area_within(search.image) / (search.image.scale_x * search.image.scale_y);
  search.settings.threads = useful_threads(search.settings.threads, pixels);
  Candidates candidates;
  run_stages(std::span(stages_).first(scan_stages_), search, candidates);
  return candidates;
}

Candidates Model::search(Search search, std::span<const Region> regions) const {
  Candidates candidates;
  if (regions.empty()) return candidates;
  for (const Region& region : regions) std::ranges::copy(scan(search, region), std::back_inserter(candidates));
  const bool needs_turned_images = search.settings.any_orientation && !stages_.front()->turns_itself();
  for (int turn = 1; needs_turned_images && turn < kTurns; ++turn) {
    const TurnedImage upright(search, turn);
    const Search turned_search{.image = upright.image(), .settings = search.settings, .profile = search.profile};
    for (const Region& region : regions)
      for (const Candidate& face : scan(turned_search, upright.from_picture(region)))
        upright.to_picture(candidates.emplace_back(face));
  }
  search.settings.threads = threads_for_faces(search.settings.threads, candidates.size());
  run_stages(std::span(stages_).subspan(scan_stages_), search, candidates);
  if (search.settings.any_orientation) keep_best_turns(search, candidates);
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
