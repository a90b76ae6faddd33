#include "core/formats/keras/read/hdf5_worker.h"

#include "core/formats/keras/read/hdf5_library.h"
#include "core/support/platform/worker.h"

namespace axiscope::keras_format::hdf5 {
namespace {

/// What the worker sends: [Read, input, at, size], [Refusal, cause, remedy], or [Done] and then the result.
enum class Reply : uint8_t { Read, Refusal, Done };

std::string asCbor(const Json& value)
{
    std::string bytes;
    Json::to_cbor(value, bytes);
    return bytes;
}

void serveJob(const platform::Channel& parent)
{
    constexpr std::array jobs{listJob, decodeJob, changeJob};
    const auto supply = [&](size_t input, uint64_t at, uint64_t size) {
        parent.send(asCbor({Reply::Read, input, at, size}));
        return parent.receive();
    };
    const Json request = Json::from_cbor(parent.receive());
    platform::limitProcessorTime(request[2].get<int64_t>());
    try {
        const std::string result = jobs.at(request[0].get<size_t>())(request[1], supply);
        platform::limitProcessorTime(0);
        parent.send(asCbor(Json::array({Reply::Done})));
        parent.send(result);
    } catch (const Diagnostic& diagnostic) {
        parent.send(asCbor({Reply::Refusal, diagnostic.cause(), diagnostic.remedy()}));
    }
}

AXISCOPE_BEFORE_OTHER_GLOBALS platform::Worker worker("hdf5", [] { const Session initializing; }, serveJob);

} // namespace

void startWorkerEarly()
{
    worker.startEarly();
}

std::string runInWorker(WorkerJob job, const Json& arguments, uint64_t bytes, const ByteSupply& supply,
                        const Progress& progress)
{
    constexpr uint64_t bytesPerSecond = 5'000'000;
    const int64_t seconds = secondsForOneObject + static_cast<int64_t>(bytes / bytesPerSecond);
    std::string result;
    std::optional<Diagnostic> refusal;
    const auto converse = [&](const platform::Channel& child) {
        child.send(asCbor({job, arguments, seconds}), progress);
        Json reply;
        while ((reply = Json::from_cbor(child.receive(progress))).at(0).get<Reply>() == Reply::Read)
            child.send(supply(reply.at(1), reply.at(2), reply.at(3)), progress);
        if (reply.at(0).get<Reply>() == Reply::Done)
            result = child.receive(progress);
        else
            refusal.emplace(reply.at(1).get<std::string>(), reply.at(2).get<std::string>());
    };
    try {
        worker.run(converse, progress);
    } catch (const platform::Disconnected&) {
        refusal = damagedData();
    } catch (const Json::exception&) {
        refusal = damagedData();
    }
    if (refusal)
        throw Diagnostic(*refusal);
    return result;
}

} // namespace axiscope::keras_format::hdf5
