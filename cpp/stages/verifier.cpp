#include "stages/verifier.hpp"

#include "base/workers.hpp"
#include "image/patch.hpp"
#include "nn/outputs.hpp"
#include "simd/dispatch.hpp"

namespace facescan {
namespace {

// A scan's candidate is centred on a corner of its plane's cells.
void cut_cell_patch(const Search& search, const Candidate& face, uint8_t* patch) {
  const CellPlanes& planes = search.planes->scales[face.scale];
  const PlaneArea& area = planes.area;
  const auto column = std::lround(face.x / (area.cell_width * search.image.scale_x)) - area.first_column;
  const auto row = std::lround(face.y / (area.cell_height * search.image.scale_y)) - area.first_row;
  constexpr int kHalf = kCellPatchSize / 2;
  kernels().cell_patch(planes.data + (row - kHalf) * area.columns + column - kHalf, area.columns, patch);
}

}  // namespace

Verifier::Verifier(const StageSpec& spec, Input input)
    : Stage(spec, input == Input::kPixels ? Role::kVerify : Role::kSift),
      input_(input),
      network_(spec),
      context_(spec.number("context", 0.5, 4)),
      cutoff_(spec.number("cutoff", -1e3, 1e3)),
      leniency_(spec.number("leniency", 0, 1e3)),
      doubt_low_(spec.number("doubt_low", -1e3, 1e3)),
      doubt_high_(spec.number("doubt_high", -1e3, 1e3)),
      carry_(spec.number("carry", 0, 1)),
      landmarks_(spec.integer("landmarks", 0, 1)) {
  if (input == Input::kCells && (network_.patch_size() != kCellPatchSize || doubt_low_ < doubt_high_))
    spec.fail("a network on cells has a patch of 16 and takes no second look");
}

void Verifier::look(const Search& search, std::span<Candidate> faces, bool mirrored) const {
  const int total = int(faces.size()), threads = search.settings.threads, size = network_.patch_size();
  const int batch = std::clamp((total + threads - 1) / threads, 1, network_.batch());
  parallel_for((total + batch - 1) / batch, threads, [&](int task) {
    thread_local Buffer<uint8_t> storage;
    const auto group = faces.subspan(task * batch, std::min(batch, total - task * batch));
    uint8_t* patches = storage.room_for(size_t(network_.batch()) * network_.patch_bytes());
    uint8_t* patch = patches;
    for (const Candidate& face : group) {
      if (input_ == Input::kCells) {
        cut_cell_patch(search, face, patch);
      } else {
        sample_patch(search.image, face, context_, size, mirrored, network_.reads_colour(), patch);
      }
      patch += network_.patch_bytes();
    }
    const float* outputs = network_.run(patches, int(group.size()));
    for (Candidate& face : group) {
      face.score = outputs[0] + carry_ * face.score;
      if (mirrored || face.score >= cutoff_ - leniency_ * closeness(search.image, face.size()) - search.leniency) {
        correct(face, outputs, mirrored);
      } else {
        face.score = -kUnbounded;
      }
      outputs += kOutputs;
    }
  });
}

void Verifier::examine(const Search& search, std::span<Candidate> faces) const {
  if (doubt_low_ >= doubt_high_) return look(search, faces, false);
  std::vector<float> incoming;
  for (const Candidate& face : faces) incoming.push_back(face.score);
  look(search, faces, false);
  const float hopeless = doubt_low_ - std::min(search.leniency, 0.f);
  const auto in_doubt = [&](const Candidate& face) { return face.score > hopeless && face.score < doubt_high_; };
  Candidates second;
  for (size_t index = 0; index < faces.size(); ++index)
    if (in_doubt(faces[index])) second.emplace_back(faces[index]).score = incoming[index];
  look(search, second, true);
  auto opinion = second.begin();
  for (Candidate& face : faces) {
    if (!in_doubt(face)) continue;
    move_towards(face, *opinion, 0.5f);
    face.score = (face.score + opinion++->score) / 2;
  }
}

void Verifier::run(const Search& search, Candidates& candidates) const {
  examine(search, candidates);
  std::erase_if(candidates, [](const Candidate& face) { return face.score == -kUnbounded; });
}

}  // namespace facescan
