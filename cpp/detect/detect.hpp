// The engine's entry point for single images.
#pragma once

#include "detect/model.hpp"

namespace facescan {

// Begins a call: restarts the profile, and settles the threads and the luma. That luma lasts until this thread's next.
Search start_search(const Pixels& pixels, Settings settings, Profile* profile);

// The faces that the settings ask for, best first and with their qualities.
Candidates detect(const Model& model, const Pixels& pixels, const Settings& settings, Profile* profile);

// Has the verifiers score and correct every one of these boxes, with no cutoff, each at its best turn.
void verify(const Model& model, const Pixels& pixels, const Settings& settings, Candidates& faces);

}  // namespace facescan
