#pragma once

#include "core/formats/keras/read/json.h"
#include "core/support/progress.h"

#include <functional>

// HDF5's library crashes or loops on some damaged files, so all its work on a file from outside is done in a worker
// process. The worker opens no file: it asks for the bytes that it needs.
namespace axiscope::keras_format::hdf5 {

constexpr int64_t secondsForOneObject = 3;

/// Gives `size` bytes from `at` on, of one of a job's numbered inputs. Input 0 is the HDF5 file.
using ByteSupply = std::function<std::string(size_t input, uint64_t at, uint64_t size)>;

enum class WorkerJob : uint8_t { List, Decode, Change };

/// Returns the job's result, or throws its diagnostic. `bytes` is how much it may have to go through, for its time
/// limit.
std::string runInWorker(WorkerJob job, const Json& arguments, uint64_t bytes, const ByteSupply& supply,
                        const Progress& progress);

/// For `Format::warmUp`.
void startWorkerEarly();

/// The worker's side of each job.
std::string listJob(const Json& arguments, const ByteSupply& supply);
std::string decodeJob(const Json& arguments, const ByteSupply& supply);
std::string changeJob(const Json& arguments, const ByteSupply& supply);

} // namespace axiscope::keras_format::hdf5
