#pragma once

#include "core/backends/plan/plan.h"

namespace axiscope::code {

/// A stretch of memory for a stretch of time.
struct Tenancy {
    int64_t bytes = 0;
    size_t from = 0;
    size_t until = 0;
    int64_t offset = 0;
};

/// A block of memory that grows as tenancies are added to it.
class Arena {
public:
    explicit Arena(const Machine& machine) : machine_(machine) {}

    /// The lowest offset at which it would overlap none that is alive with it.
    int64_t gapFor(const Tenancy& tenancy) const;
    void add(const Tenancy& tenancy);
    int64_t bytes() const { return bytes_; }

private:
    static constexpr size_t timesInPeriod = 32;

    Machine machine_;
    /// For each period, those that are alive in it.
    std::vector<std::vector<Tenancy>> periods_;
    int64_t bytes_ = 0;
};

/// Sequences in which to add them. No one sequence packs every network well.
std::vector<Dims> sequencesToTry(const std::vector<Tenancy>& tenancies);

/// Gives each buffer its lifetime and its offset, and the plan its arena's size.
void planMemory(Plan& plan, const Progress& progress);

} // namespace axiscope::code
