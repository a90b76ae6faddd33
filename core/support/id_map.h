#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace axiscope {

/// A table from ids to values that is copied in constant time: copies share every page that neither has changed.
/// An id that was never set holds `Value{}`.
template <class Id, class Value>
class IdMap {
public:
    const Value& operator[](Id id) const
    {
        static const Value absent{};
        const auto key = static_cast<uint64_t>(id);
        if (key >= capacity())
            return absent;
        const void* page = root_.get();
        for (unsigned level = height_; level > 0 && page != nullptr; --level)
            page = (*static_cast<const Branch*>(page))[digit(key, level)].get();
        return page == nullptr ? absent : (*static_cast<const Leaf*>(page))[digit(key, 0)];
    }

    /// The reference is valid until this table is next copied or edited.
    Value& edit(Id id)
    {
        const auto key = static_cast<uint64_t>(id);
        for (; key >= capacity(); ++height_) {
            if (root_ == nullptr)
                continue;
            auto taller = std::make_shared<Branch>();
            taller->front() = std::move(root_);
            root_ = std::move(taller);
        }
        Page* page = &root_;
        for (unsigned level = height_; level > 0; --level)
            page = &own<Branch>(*page)[digit(key, level)];
        return own<Leaf>(*page)[digit(key, 0)];
    }

    /// Visits the values that convert to true, by rising id.
    template <class Visitor>
    void forEach(const Visitor& visit) const
    {
        walk(root_.get(), height_, 0, visit);
    }

private:
    static constexpr unsigned bits = 5;
    static constexpr uint64_t width = 1U << bits;
    using Page = std::shared_ptr<void>;
    using Branch = std::array<Page, width>;
    using Leaf = std::array<Value, width>;

    static uint64_t digit(uint64_t key, unsigned level) { return (key >> (bits * level)) % width; }
    uint64_t capacity() const { return width << (bits * height_); }

    template <class Kind>
    static Kind& own(Page& page)
    {
        if (page == nullptr)
            page = std::make_shared<Kind>();
        else if (page.use_count() > 1)
            page = std::make_shared<Kind>(*static_cast<const Kind*>(page.get()));
        else // Another thread may just have let go of the page; its reads must come before our writes.
            std::atomic_thread_fence(std::memory_order_acquire);
        return *static_cast<Kind*>(page.get());
    }

    template <class Visitor>
    static void walk(const void* page, unsigned level, uint64_t prefix, const Visitor& visit)
    {
        for (uint64_t i = 0; page != nullptr && i < width; ++i) {
            if (level > 0)
                walk((*static_cast<const Branch*>(page))[i].get(), level - 1, prefix * width + i, visit);
            else if (const Value& value = (*static_cast<const Leaf*>(page))[i])
                visit(static_cast<Id>(prefix * width + i), value);
        }
    }

    Page root_;
    unsigned height_ = 0;
};

} // namespace axiscope
