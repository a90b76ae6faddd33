#include "core/support/file_stamp.h"

#include <bit>
#include <initializer_list>

namespace axiscope {
namespace {

/// Only ever compared for equality, so a hash of each part will do.
struct Stamp {
    uint64_t written : 28;
    uint64_t touched : 20;
    uint64_t attributes : 16;
};

uint64_t hashOf(std::initializer_list<int64_t> numbers, unsigned bits)
{
    constexpr uint64_t goldenRatio = 0x9e37'79b9'7f4a'7c15;
    uint64_t hash = 0;
    for (const int64_t number : numbers)
        hash = (std::rotl(hash, 31) ^ static_cast<uint64_t>(number)) * goldenRatio;
    return hash >> (64 - bits);
}

} // namespace

int64_t stampOf(const struct stat& status)
{
    return std::bit_cast<int64_t>(
        Stamp{hashOf({status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, 28),
              hashOf({status.st_ctim.tv_sec, status.st_ctim.tv_nsec}, 20),
              hashOf({status.st_mode, status.st_uid, status.st_gid, static_cast<int64_t>(status.st_nlink)}, 16)});
}

bool isRewritten(const struct stat& now, int64_t stamp, const std::filesystem::path& path)
{
    const auto before = std::bit_cast<Stamp>(stamp);
    const auto after = std::bit_cast<Stamp>(stampOf(now));
    if (before.written != after.written)
        return true;
    // A program can set the time of writing back, but that touches the file. So do a change of its attributes and a
    // move, which are harmless.
    struct stat there{};
    return before.touched != after.touched && before.attributes == after.attributes &&
           ::stat(path.c_str(), &there) == 0 && there.st_ino == now.st_ino && there.st_dev == now.st_dev;
}

} // namespace axiscope
