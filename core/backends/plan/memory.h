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
    /// The ends of the stretches that are taken, by their starts. Those that touch are one, so a search skips a whole
    /// stack of tenancies at once.
    using Stretches = std::map<int64_t, int64_t>;
    struct Period {
        /// Of tenancies that last through this period, but not through the longer one that it is half of.
        Stretches lasting;
        Stretches beginning;
    };

    Machine machine_;
    /// A segment tree: `periods_[k][i]` is the `i`th period of 2^k times. The last level has one period.
    std::vector<std::vector<Period>> periods_{std::vector<Period>(1)};
    int64_t bytes_ = 0;
};

/// Sequences in which to add them. No one sequence packs every network well.
std::vector<Dims> sequencesToTry(const std::vector<Tenancy>& tenancies);

/// Gives each buffer its lifetime and its offset, and the plan its arena's size.
void planMemory(Plan& plan, const Progress& progress);

} // namespace axiscope::code
