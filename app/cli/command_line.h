#pragma once

namespace axiscope {

/// Returns the exit status: 0 done, 1 a difference or a finding of error rank, 2 bad input or usage.
int runCommandLine(int argc, char** argv);

} // namespace axiscope
