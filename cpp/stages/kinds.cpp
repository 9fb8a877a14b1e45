#include "stages/kinds.hpp"

#include "stages/dense_scan.hpp"
#include "stages/merge.hpp"
#include "stages/papers/mct_scan.hpp"
#include "stages/papers/sgi_scan.hpp"
#include "stages/trees.hpp"
#include "stages/verifier.hpp"

namespace facescan {

std::unique_ptr<const Stage> make_stage(const StageSpec& spec) {
  if (spec.kind == "trees") return std::make_unique<TreeScan>(spec);
  if (spec.kind == "dense") return std::make_unique<DenseScan>(spec);
  if (spec.kind == "sgi") return std::make_unique<SgiScan>(spec);
  if (spec.kind == "mct") return std::make_unique<MctScan>(spec);
  if (spec.kind == "network" || spec.kind == "colour-network")
    return std::make_unique<Verifier>(spec, Verifier::Input::kPixels);
  if (spec.kind == "cell-network") return std::make_unique<Verifier>(spec, Verifier::Input::kCells);
  if (spec.kind == "merge") return std::make_unique<Merge>(spec);
  spec.fail("its kind, '" + spec.kind + "', is unknown to this version of pyfacescan");
}

}  // namespace facescan
