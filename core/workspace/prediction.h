#pragma once

#include "core/model/snapshot.h"
#include "core/workspace/workspace.h"

namespace axiscope {

/// The answers that count as right for a note: those that it states, or else the ways to write the shape that it
/// hides. Empty if neither is known. `origin` is the note's node in the file.
std::vector<std::string> expectedAnswers(const Note& note, const ModelSnapshot& snapshot, NodeId origin);

/// Whether `typed` has the numbers and words of one of the answers, in their sequence. Case and separators don't
/// matter, so "3x3", "3×3" and "(3, 3)" are the same.
bool isRightAnswer(const std::string& typed, const std::vector<std::string>& expected);

} // namespace axiscope
