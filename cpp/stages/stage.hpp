// A model is a list of stages. Each adds to, thins or corrects the candidates of the one before.
#pragma once

#include <string>

#include "base/spec.hpp"
#include "stages/search.hpp"

namespace facescan {

class Stage {
 public:
  enum class Role { kScan, kSift, kVerify, kMerge };

  Stage(const StageSpec& spec, Role stage_role) : name(spec.name), role(stage_role) {}
  virtual ~Stage() = default;

  // A stage is immutable, so threads share it; its scratch memory is thread-local.
  virtual void run(const Search& search, Candidates& candidates) const = 0;

  const std::string name;
  const Role role;
};

}  // namespace facescan
