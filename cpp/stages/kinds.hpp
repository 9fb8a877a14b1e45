// The kinds of stage that a model file can name.
#pragma once

#include <memory>

#include "stages/stage.hpp"

namespace facescan {

std::unique_ptr<const Stage> make_stage(const StageSpec& spec);

}  // namespace facescan
